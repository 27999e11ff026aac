"""A pool on a real Litecoin chain, and what its tests ask of it."""

import json
from decimal import Decimal

from tests.support import wire
from tests.support.daemon import Served, wait_for
from tests.support.miner import ScriptedMiner
from tests.support.programs import assay

# On regtest, a scrypt share of this difficulty is a block.
BLOCK = 2**-14


def serve(folder, node, payout, *flags, **options):
    flags = ("--algorithm", "scrypt", "--node", node.url, "--payout", payout, *flags)
    return Served(folder, *flags, **options)


def join(daemon, login, password="x"):
    return ScriptedMiner(daemon.port, login, password, rules=wire.SCRYPT)


def refusal(daemon, login, password="x"):
    with join(daemon, None) as miner:
        miner.call("mining.subscribe", "bitaxe/BM1370/v2.9.0")
        return miner.call("mining.authorize", login, password)["error"][1]


def catch_up(miner, node):
    tip = bytes.fromhex(node("getbestblockhash"))
    prevhash = b"".join(tip[at : at + 4] for at in range(28, -1, -4)).hex()
    while miner.job.prevhash != prevhash:
        miner.next_job()


def win(miner, node):
    """Returns the block, as the node has it."""
    catch_up(miner, node)
    height = node("getblockcount") + 1
    assert miner.accepts(miner.find(at_least=BLOCK))
    wait_for(lambda: node("getblockcount") == height)
    return node.block_at(height)


def payments(block):
    """In satoshis, by address."""
    return {
        script.get("address") or script["addresses"][0]: int(Decimal(str(output["value"])) * 10**8)
        for output in block["tx"][0]["vout"]
        if output["value"] and (script := output["scriptPubKey"])
    }


def report(daemon, *flags):
    result = assay("ledger", "--data-dir", daemon.data_dir, "--json", *flags)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def states(daemon):
    return {block["id"]: block["state"] for block in daemon.api("blocks")["blocks"]}
