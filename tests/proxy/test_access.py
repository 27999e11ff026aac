"""Who gets in, by which road, and what gets a miner thrown out."""

import contextlib
import resource
import socket
import ssl
import struct

import pytest
import trustme

from tests.support.daemon import wait_for
from tests.support.miner import ScriptedMiner
from tests.support.programs import free_port
from tests.support.wire import line

PROXY_V1 = b"PROXY TCP4 192.0.2.7 192.0.2.1 4000 3333\r\n"
PROXY_V2 = b"\r\n\r\n\0\r\nQUIT\n\x21\x11" + struct.pack(
    ">H4B4BHH", 12, 192, 0, 2, 7, 192, 0, 2, 1, 4000, 3333
)


def connect(port, opening=b"", source="127.0.0.1"):
    sock = socket.create_connection(("127.0.0.1", port), 20, (source, 0))
    sock.sendall(opening)
    return sock


@pytest.fixture
def authority(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        tmp_path / "own.pem"
    )
    return authority


def test_tls_on_both_sides_behind_a_balancer(farm, authority):
    pools = []
    for issuer in (trustme.CA(), authority):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        issuer.issue_cert("127.0.0.1").configure_cert(context)
        pools.append(farm.pool(tls=context))
    config = 'ca_file = "ca.pem"\ntls_certificate = "own.pem"\nproxy_protocol_from = "127.0.0.1"'
    daemon = farm.serve(pools=pools, config=config)
    context = ssl.create_default_context(cadata=authority.cert_pem.bytes().decode())
    sock = context.wrap_socket(connect(daemon.port, PROXY_V2), server_hostname="127.0.0.1")
    assert farm.miner(sock=sock).accepts()
    wait_for(lambda: pools[1].good)
    assert "certificate verify failed" in daemon.log and not pools[0].requests
    with pytest.raises(ConnectionError):
        farm.miner(sock=connect(daemon.port, PROXY_V1))


def test_the_proxy_protocol_is_believed_only_from_listed_addresses(farm):
    config = 'proxy_protocol_from = ["127.0.0.1"]\nallow_addresses = ["192.0.2.0/24", "127.0.0.2"]'
    daemon = farm.serve(pools=[farm.pool()], config=config)
    for header in (PROXY_V1, PROXY_V2):
        assert farm.miner(sock=connect(daemon.port, header)).accepts()
    assert farm.miner(sock=connect(daemon.port, source="127.0.0.2")).accepts()
    for opening, source in [
        (PROXY_V1.replace(b"192.0.2.7", b"198.51.100.1"), "127.0.0.1"),
        (b"", "127.0.0.1"),
        (PROXY_V1, "127.0.0.3"),
    ]:
        with pytest.raises(ConnectionError):
            farm.miner(sock=connect(daemon.port, opening, source))
    assert daemon.metric("assay_disconnects_total", cause="not-allowed") == 2
    assert daemon.metric("assay_disconnects_total", cause="bad-opening") == 1


def test_ipv6_and_several_ports(farm):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    first, second, ports = farm.pool(), farm.pool(2**-30), (free_port(), free_port())
    config = f"""
        algorithm = "sha256d"
        user = "account"
        [[port]]
        listen = "127.0.0.1:{ports[0]}"
        upstream = "{first.url}"
        [[port]]
        listen = "[::1]:{ports[1]}"
        extranonce2_size = 6
        [[port.upstream]]
        url = "{second.url}"
        user = "other"
    """
    daemon = farm.serve(config=config, stratum=False)
    wait_for(lambda: daemon.log.count("upstream is up") == 2)
    with ScriptedMiner(ports[0]) as miner:
        assert miner.accepts()
    miner = farm.miner(sock=socket.create_connection(("::1", ports[1]), 20))
    assert miner.extranonce2_size == 6 and miner.accepts()
    wait_for(lambda: first.good == second.good == 1)
    assert second.shares[0].params[0] == "other"


def test_workers_and_passwords(farm):
    config = 'allow_workers = ["farm.*"]\nminer_password = "sesame"'
    daemon = farm.serve("--password", "hunter2", pools=[farm.pool()], config=config)
    miner = farm.miner(None)
    for login in [("farm.1", "wrong"), ("farm.1", None), ("other.1", "sesame")]:
        assert miner.call("mining.authorize", *login)["error"][0] == 24
    assert farm.miner("farm.1", "sesame,d=1").accepts()
    shown = daemon.log + daemon.get("/metrics") + daemon.get("/api/v1/status")
    assert "sesame" not in shown and "hunter2" not in shown


def test_long_lines_names_and_nesting(shared_farm):
    miner = shared_farm.miner()
    assert "256 characters" in miner.call("mining.authorize", "w" * 257, "x")["error"][1]
    miner.sock.sendall(b'{"id":1,"params":' + b"[" * 5000 + b"\n")
    assert "nested" in miner.read_reply()["error"][1]
    miner.send("mining.submit", miner.worker, *miner.find())
    miner.sock.sendall(b"x" * 20_000)
    assert miner.read_reply()["result"] is True
    assert "longer than 16384 bytes" in miner.read_reply()["error"][1]
    miner.wait_until_closed()


def test_slow_handshakes_idle_miners_and_too_many_connections(farm):
    config = "[limits]\nhandshake_seconds = 1\nidle_seconds = 2\nconnections_per_address = 2"
    daemon = farm.serve(pools=[farm.pool()], config=config)
    wait_for(lambda: "upstream is up" in daemon.log and not daemon.metric("assay_connections"))
    mute, idle = farm.miner(None), farm.miner()
    with pytest.raises(ConnectionError):
        farm.miner()
    mute.wait_until_closed()
    idle.wait_until_closed()
    for cause in ("too-many", "handshake-timeout", "idle"):
        assert daemon.metric("assay_disconnects_total", cause=cause) == 1
    assert farm.miner().accepts()


def test_errors_bring_a_timed_ban_but_not_on_an_address_that_mines(farm):
    config = (
        "[limits]\nerrors_to_slow = 50\nerrors_to_close = 200\ncloses_to_ban = 2\nban_seconds = 3"
    )
    daemon = farm.serve(pools=[farm.pool()], config=config)

    def arrive(source, worker="farm.rig"):
        return farm.miner(worker, sock=connect(daemon.port, source=source))

    def is_let_in(source):
        with contextlib.suppress(ConnectionError):
            return arrive(source).accepts()

    assert is_let_in("127.0.0.2")
    for source in ["127.0.0.2", "127.0.0.3"] * 2:
        abuser = arrive(source, None)
        abuser.sock.sendall(b"junk\n" * 20)
        abuser.wait_until_closed()
    assert not is_let_in("127.0.0.3")
    assert is_let_in("127.0.0.2")
    wait_for(lambda: is_let_in("127.0.0.3"))


def test_a_miner_that_does_not_read_is_dropped_and_delays_nobody(farm):
    config = "[limits]\nwrite_buffer_bytes = 1000"
    daemon = farm.serve(pools=[farm.pool()], config=config)
    deaf, other = farm.miner(), farm.miner()
    deaf.sock.settimeout(1)
    with contextlib.suppress(OSError):
        for _ in range(4000):
            deaf.sock.sendall(line(id="x" * 10_000, method="mining.ping"))
    assert other.accepts()
    wait_for(lambda: daemon.metric("assay_disconnects_total", cause="not-reading"))


def test_the_descriptor_limit_is_raised_and_reaching_it_is_survived(farm):
    def lower_limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 160))

    pool = farm.pool()
    daemon = farm.serve(pools=[pool], preexec_fn=lower_limit)
    first, crowd = farm.miner(), [connect(daemon.port) for _ in range(200)]
    wait_for(lambda: daemon.metric("assay_disconnects_total", cause="too-many") >= 100)
    assert daemon.metric("assay_connections") > 64
    pool.drop_clients()
    first.next_job()
    assert first.accepts()
    for sock in crowd:
        sock.close()
    wait_for(lambda: daemon.metric("assay_connections") == 1)
    assert farm.miner().accepts()
