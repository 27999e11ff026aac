"""The daemon as a process: start-up, signals and logs."""

import json
import socket
import subprocess
import sys

import pytest

from assay_proxy.app.logs import BURST
from tests.support.daemon import wait_for
from tests.support.programs import assay, free_port
from tests.support.wire import line


def test_a_reload_changes_pool_and_difficulty_and_drops_nobody(farm):
    old, new = farm.pool(1), farm.pool(2**-28)
    daemon = farm.serve(config=f'upstream = "{old.url}"\ndifficulty = 2e-10')
    miner = farm.miner()
    for bad, named in [
        (f'upstream = "{new.url}"\ndificulty = 1', "did you mean difficulty?"),
        ("upstream = [", "not valid TOML"),
        (f'upstream = "{new.url}"\nunsplit = true', "only a restart can change"),
    ]:
        daemon.reload(bad)
        assert named in daemon.log
        assert miner.accepts() and not new.sessions
    daemon.reload(f'upstream = "{new.url}"\ndifficulty = 1e-9')
    while miner.job.prevhash != new.job.prevhash:
        miner.next_job()
    assert miner.difficulty == 1e-9
    assert miner.accepts(miner.find(2**-28))
    assert wait_for(lambda: new.verdicts) == {"good": 1}


def test_sigterm_answers_and_forwards_what_is_in_flight(farm):
    pool = farm.pool()
    daemon = farm.serve(pools=[pool])
    miner = farm.miner()
    pool.answer_delay = 0.002
    submits = [[miner.worker, *miner.find()] for _ in range(200)]
    miner.sock.sendall(b"".join(line(id=4, method="mining.submit", params=p) for p in submits))
    assert daemon.stop() == 0
    assert all(miner.read_reply()["result"] for _ in submits)
    assert pool.verdicts == {"good": 200}


def test_json_logs_are_rate_limited(farm):
    pool = farm.pool()
    daemon = farm.serve(pools=[pool], env={"ASSAY_LOG_FORMAT": "JSON"})
    miner = farm.miner()
    for _ in range(10 * BURST):
        pool.broadcast("client.show_message", "hello\nthere")
    pool.push_job()
    miner.next_job()
    events = [json.loads(text)["event"] for text in daemon.log.splitlines()]
    assert BURST <= events.count("upstream says") < 2 * BURST


@pytest.mark.parametrize("flag", ["--listen", "--http"])
def test_a_port_in_use_is_a_plain_error(tmp_path, flag):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        flags = {"--listen": "127.0.0.1:0", "--http": "127.0.0.1:0", flag: address}
        result = assay(
            *("serve", "-a", "sha256d", "--upstream", address, "--user", "u"),
            *("--data-dir", tmp_path, *(word for pair in flags.items() for word in pair)),
        )
    assert result.returncode == 2
    assert f"cannot listen on {address}" in result.stderr and "Traceback" not in result.stderr


def test_the_daemon_does_not_import_opencl():
    check = (
        "import sys, assay_cli.main, assay_proxy.app.service\n"
        "import assay_kernels as k, assay_validator as v\n"
        "v.Validator(k.ALGORITHMS['sha256d'], 'cpu')\n"
        "assert 'pyopencl' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_a_reload_that_replaces_the_primary_does_not_go_by_way_of_the_backup(farm):
    old, new, backup = farm.pool(), farm.pool(), farm.pool()
    daemon = farm.serve(config=f'upstream = ["{old.url}", "{backup.url}"]')
    miner = farm.miner()
    wait_for(lambda: daemon.log.count("upstream is up") == 2)
    daemon.reload(f'upstream = ["{new.url}", "{backup.url}"]')
    assert miner.next_job().prevhash == new.job.prevhash


def test_a_miner_that_is_half_way_in_goes_with_its_port(farm):
    pool, kept = farm.pool(), free_port()
    common = f"""
        algorithm = "sha256d"
        user = "account"
        upstream = "{pool.url}"
        proxy_protocol_from = "127.0.0.1"
        [[port]]
        listen = "127.0.0.1:{kept}"
    """
    daemon = farm.serve(config=common + '[[port]]\nlisten = "127.0.0.1:{port}"', stratum=False)
    wait_for(lambda: daemon.log.count("upstream is up") == 2)
    late = farm.miner(None)
    # Once a later connection has been heard, the first has been accepted.
    with socket.create_connection(("127.0.0.1", daemon.port)) as later:
        later.sendall(b"not a PROXY header")
        wait_for(lambda: "bad-opening" in daemon.log)
    daemon.reload(common)
    wait_for(lambda: len(pool.sessions) == 1)
    late.sock.sendall(b"PROXY UNKNOWN\r\n")
    late.wait_until_closed()
