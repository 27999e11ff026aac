"""`assay serve --node` and `assay mine`, as processes, on a real Litecoin chain."""

import json
import signal
import subprocess
from contextlib import contextmanager

from tests.proxy.node.pools import serve
from tests.support import wire
from tests.support.daemon import wait_for
from tests.support.litecoin import PASSWORD, network
from tests.support.miner import ScriptedMiner
from tests.support.pool import Pool
from tests.support.programs import ASSAY, assay, free_port

# On regtest. The node gives no template for this height until a peg-in is waiting.
MWEB_HEIGHT = 432
PROMPT = "failback_delay = 0"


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


def skip_to(height, node, miner):
    """The node makes the dull stretches itself, which is quicker."""
    miner.send_signal(signal.SIGSTOP)
    node("generatetoaddress", max(height - node("getblockcount"), 0), node.own_address)
    miner.send_signal(signal.SIGCONT)


def mine_a_chain(tmp_path, start_miner):
    """Returns the heights that the miner won. `start_miner(url)` gives its process."""
    with network(tmp_path) as node:
        payout = node.new_address()
        with serve(tmp_path, node, payout) as daemon, start_miner(daemon.url) as miner:
            wait_for(lambda: node("getblockcount") >= 17, 90)
            skip_to(124, node, miner)
            segwit = [node("sendtoaddress", node.own_address, 1) for _ in range(5)]
            # The node keeps a template for a few seconds, but never past a block.
            wait_for(lambda: node("getblockcount") >= 128 and not node("getrawmempool"), 90)
            skip_to(MWEB_HEIGHT - 4, node, miner)
            wait_for(lambda: node("getblockcount") == MWEB_HEIGHT - 1, 90)
            peg_in = node("sendtoaddress", node.new_address("mweb"), 1)
            wait_for(lambda: node("getblockcount") >= MWEB_HEIGHT + 2, 90)
        assert PASSWORD not in daemon.log
        assert "refused a block" not in daemon.log
        wait_for(lambda: node.peer("getbestblockhash") == node("getbestblockhash"))
        chain = map(node.block_at, range(1, node("getblockcount") + 1))
        won = {block["height"]: block for block in chain if paid_by(block) == [payout]}
        spendable = node("listunspent", 101, 1000, [payout])

    assert {2, 16, 17, 127, 128, MWEB_HEIGHT - 1, MWEB_HEIGHT, MWEB_HEIGHT + 1} <= set(won)
    assert all(("mweb" in block) == (height >= MWEB_HEIGHT) for height, block in won.items())
    mined = {each["txid"]: each for block in won.values() for each in block["tx"]}
    assert all(mined[txid]["vin"][0]["txinwitness"] for txid in segwit)
    assert peg_in in mined
    assert won[2]["tx"][0]["vout"][0]["value"] == 50
    assert sum(coin["amount"] for coin in spendable) >= 500
    return list(won)


def paid_by(block):
    return block["tx"][0]["vout"][0]["scriptPubKey"]["addresses"]


def test_assay_mine_wins_blocks_past_each_change_of_form(tmp_path):
    heights = mine_a_chain(tmp_path, assay_mine)
    report = json.loads(assay("ledger", "--data-dir", tmp_path / "data", "--json").stdout)
    assert report["workers"][0]["accepted"] >= len(heights)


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
    report = assay("ledger", "--data-dir", tmp_path / "data", "--blocks", "--json")
    (block,) = json.loads(report.stdout)["blocks"]
    assert (block["accepted"], block["worker"]) == (True, miner.worker)


def test_a_bad_payout_address_stops_the_start(tmp_path, node):
    result = assay(
        *("serve", "--algorithm", "scrypt", "--listen", free_port(), "--http", 0),
        *("--node", node.url, "--payout", "nonsense", "--data-dir", tmp_path),
    )
    assert result.returncode == 2
    assert "payout address nonsense is not valid" in result.stderr
    assert PASSWORD not in result.stderr
