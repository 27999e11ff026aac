"""`assay serve --node` and `assay mine`, as processes, on a real Litecoin chain."""

import json
import subprocess
from contextlib import contextmanager

from tests.support import wire
from tests.support.daemon import Served, wait_for
from tests.support.litecoin import PASSWORD, network
from tests.support.miner import ScriptedMiner
from tests.support.pool import Pool
from tests.support.programs import ASSAY, assay, free_port

# On regtest. The node gives no template for this height until a peg-in is waiting.
MWEB_HEIGHT = 432
PROMPT = "failback_delay = 0"


def serve(folder, node, payout, *flags, **options):
    flags = ("--algorithm", "scrypt", "--node", node.url, "--payout", payout, *flags)
    return Served(folder, *flags, **options)


@contextmanager
def running(*command):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def assay_mine(url):
    flags = ("--url", url, "--user", "rig", "--device", "cpu", "--threads", "1")
    return running(*ASSAY, "mine", "--algorithm", "scrypt", *flags)


def mine_a_chain(tmp_path, start_miner):
    """Every block after the first comes from `start_miner(url)`, which gives a process."""
    with network(tmp_path) as node:
        payout = node.new_address()
        with serve(tmp_path, node, payout) as daemon, start_miner(daemon.url):
            wait_for(lambda: node("getblockcount") > 130, 120)
            segwit = [node("sendtoaddress", node.own_address, 1) for _ in range(5)]
            wait_for(lambda: node("getblockcount") == MWEB_HEIGHT - 1, 120)
            peg_in = node("sendtoaddress", node.new_address("mweb"), 1)
            wait_for(lambda: node("getblockcount") > MWEB_HEIGHT + 5, 120)
        assert PASSWORD not in daemon.log
        assert "refused a block" not in daemon.log

        wait_for(lambda: node.peer("getbestblockhash") == node("getbestblockhash"))
        blocks = [node.block_at(height) for height in range(2, node("getblockcount") + 1)]
        rewards = [block["tx"][0]["vout"][0] for block in blocks]
        assert all(reward["scriptPubKey"]["addresses"] == [payout] for reward in rewards)
        assert rewards[0]["value"] == 50
        mined = {each["txid"]: each for block in blocks for each in block["tx"]}
        assert all(mined[txid]["vin"][0]["txinwitness"] for txid in segwit)
        assert peg_in in mined
        assert all(("mweb" in block) == (block["height"] >= MWEB_HEIGHT) for block in blocks)
        assert node("listunspent", 100, 1000, [payout])
        return len(blocks)


def test_assay_mine_builds_a_chain_through_segwit_and_mweb(tmp_path):
    mined = mine_a_chain(tmp_path, assay_mine)
    report = json.loads(assay("ledger", "--data-dir", tmp_path / "data", "--json").stdout)
    assert report["workers"][0]["accepted"] >= mined


def test_a_node_is_the_solo_fallback_while_the_pool_is_down(tmp_path, node):
    with (
        Pool(2**-16, rules=wire.SCRYPT) as pool,
        serve(
            tmp_path, node, node.own_address, pools=[pool], config="failback_delay = 0"
        ) as daemon,
        ScriptedMiner(daemon.port, rules=wire.SCRYPT) as miner,
    ):
        height = node("getblockcount")
        assert miner.accepts()
        wait_for(lambda: pool.good == 1)

        pool.close()
        miner.read_until(lambda _: miner.job.nbits == "207fffff")
        assert miner.accepts(miner.find(at_least=2**-14))
        wait_for(lambda: node("getblockcount") == height + 1)

        with Pool(2**-16, rules=wire.SCRYPT, port=pool.port) as revived:
            miner.read_until(lambda _: miner.job.nbits == revived.nbits)
            assert miner.accepts()
            wait_for(lambda: revived.good == 1)


def test_a_block_outlives_a_kill_while_the_node_is_down(tmp_path):
    with network(tmp_path) as node:
        with (
            serve(tmp_path, node, node.own_address) as daemon,
            ScriptedMiner(daemon.port, rules=wire.SCRYPT) as miner,
        ):
            node.stop()
            miner.submit(miner.find(at_least=2**-14))
            (file,) = wait_for(lambda: list(daemon.data_dir.glob("blocks/*/pending/*.hex")))
            daemon.process.kill()
        node.start()
        with serve(tmp_path, node, node.own_address):
            wait_for(lambda: not file.exists(), 90)
        assert node("getbestblockhash") == file.stem


def test_a_bad_payout_address_stops_the_start(tmp_path, node):
    result = assay(
        *("serve", "--algorithm", "scrypt", "--listen", free_port(), "--http", 0),
        *("--node", node.url, "--payout", "nonsense", "--data-dir", tmp_path),
    )
    assert result.returncode == 2
    assert "payout address nonsense is not valid" in result.stderr
    assert PASSWORD not in result.stderr
