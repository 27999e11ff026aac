"""Two nodes behind deploy/haproxy.cfg, with nats-server and a collector. All are real."""

import random
import re
import socket
import subprocess
import time
from pathlib import Path
from urllib.parse import quote

import pytest

from assay_proxy.ledger import Ledger
from tests.proxy.ledger.helpers import accepted, rows_in
from tests.proxy.ledger.load import KILLS, Load
from tests.proxy.ledger.servers import Program, collector, nats_server
from tests.support import litecoin, programs, wire
from tests.support.daemon import Served, wait_for
from tests.support.miner import ScriptedMiner

CONFIG = Path(__file__).parents[3] / "deploy" / "haproxy.cfg"
# Miners come from this address of the loopback network, and HAProxy from 127.0.0.1.
MINERS = "127.0.0.2"

NODE = """
http = "127.0.0.1:{http_port}"
nats = "{nats}"
data_dir = "{data_dir}"
[[port]]
listen = "127.0.0.1:{port}"
algorithm = "sha256d"
difficulty = {difficulty}
user = "account"
upstream = ["{pool}"]
proxy_protocol_from = ["127.0.0.1"]
allow_addresses = ["{allowed}"]
"""


def node(data_dir, pool, nats, allowed="127.0.0.1"):
    port, http_port, difficulty = programs.free_port(), programs.free_port(), wire.ANY_HASH
    config = data_dir.with_suffix(".toml")
    config.write_text(NODE.format_map(locals() | {"pool": pool.url}))
    program = Program(
        data_dir.with_suffix(".log"), *programs.ASSAY, "serve", "--config", config, port=port
    )
    program.http_port, program.data_dir = http_port, data_dir
    return program


def haproxy(directory, nodes):
    """The shipped file, with addresses on loopback and limits that any machine allows."""
    port, text = programs.free_port(), CONFIG.read_text()
    addresses = (f"127.0.0.1:{each.port} port {each.http_port}" for each in nodes)
    text, servers = re.subn(r"[\d.]+:3333 port 3380", lambda _: next(addresses), text)
    assert servers == text.count("\n    server ") == len(nodes)
    text = re.sub(r"bind \S+", f"bind 127.0.0.1:{port}", text)
    config = directory / "haproxy.cfg"
    config.write_text(re.sub(r"maxconn \d+", "maxconn 200", text))
    return Program(directory / "haproxy.log", programs.require("haproxy"), "-f", config, port=port)


def test_the_shipped_file_is_valid():
    check = subprocess.run([programs.require("haproxy"), "-c", "-f", CONFIG], capture_output=True)
    assert (check.returncode, check.stderr) == (0, b"")


def test_a_node_without_a_pool_keeps_its_miners_through_its_grace(farm, tmp_path):
    pool = farm.pool()
    broker = farm.enter_context(nats_server(tmp_path))
    nodes = [farm.enter_context(node(tmp_path / name, pool, broker.url)) for name in "ab"]
    balancer = farm.enter_context(haproxy(tmp_path, nodes))
    with ScriptedMiner(balancer.port) as miner:
        pool.close()
        wait_for(lambda: "has no server available" in balancer.log.read_text())
        revived = farm.pool(port=pool.port)
        miner.read_until(lambda _: miner.job.prevhash == revived.job.prevhash)
        assert miner.accepts()


@pytest.mark.timeout(120 + 30 * KILLS)
def test_every_acknowledged_share_is_collected_once(farm, tmp_path):
    pool, chance, total = farm.pool(2**-24), random.Random(8), tmp_path / "all"
    Ledger(total).close()
    broker = farm.enter_context(nats_server(tmp_path))
    nodes = [farm.enter_context(node(tmp_path / name, pool, broker.url)) for name in "ab"]
    collecting = farm.enter_context(collector(total, broker.url))
    balancer = farm.enter_context(haproxy(tmp_path, nodes))
    with Load(balancer.port) as load:
        wait_for(lambda: all(accepted(each.data_dir) for each in nodes) and accepted(total))
        for turn in range(KILLS // 2):
            for victim in (nodes[turn % 2], broker, collecting):
                time.sleep(chance.random())
                victim.kill()
                load.wait_for_more()
                victim.start()

    def all_arrived():
        counted = sum(sum(accepted(each.data_dir).values()) for each in nodes)
        return sum(accepted(total).values()) >= counted

    wait_for(all_arrived, 60)
    wait_for(lambda: not any(rows_in(each.data_dir, "outbox") for each in nodes))
    unanswered = load.check(accepted(total))
    assert accepted(total) == accepted(nodes[0].data_dir) | accepted(nodes[1].data_dir)
    assert pool.good
    assert not pool.bad
    for each in (*nodes, collecting):
        assert "Traceback" not in each.log.read_text()
    print(f"{load.total} acknowledged, {unanswered} more counted but not answered")


def test_haproxy_passes_on_addresses_and_avoids_a_node_without_work(farm, tmp_path):
    broker = farm.enter_context(nats_server(tmp_path))
    pools = [farm.pool(), farm.pool()]
    pools[1].silent = True
    nodes = [
        farm.enter_context(node(tmp_path / name, pool, broker.url, allowed=MINERS))
        for name, pool in zip("ab", pools, strict=True)
    ]
    balancer = farm.enter_context(haproxy(tmp_path, nodes))
    wait_for(lambda: re.search(r"node2 is DOWN.*503", balancer.log.read_text()))

    def connect():
        return socket.create_connection(("127.0.0.1", balancer.port), 20, (MINERS, 0))

    for _ in range(4):
        assert farm.enter_context(ScriptedMiner(None, sock=connect())).accepts()
    with pytest.raises(ConnectionError):
        ScriptedMiner(balancer.port)
    assert accepted(nodes[0].data_dir) == {"farm.rig": 4}


def test_two_pool_nodes_with_the_same_settings_give_out_different_work(farm, tmp_path):
    coin = farm.enter_context(litecoin.network(tmp_path))
    url = coin.url.replace(litecoin.PASSWORD, quote(litecoin.PASSWORD, safe=""))
    flags = "--algorithm", "scrypt", "--node", url, "--payout", coin.own_address
    ports = [farm.enter_context(Served(tmp_path / name, *flags)).port for name in "ab"]
    miners = [farm.enter_context(ScriptedMiner(port)) for port in ports for _ in range(3)]
    assert len({miner.job.prevhash for miner in miners}) == 1
    fixed = [miner.job.coinb1 + miner.extranonce1 for miner in miners]
    assert len({len(start) for start in fixed}) == 1
    assert len(set(fixed)) == len(miners)
