"""Other people's miners and dcrpool, with the daemon. test_recorded_peers.py needs none of them."""

import subprocess

import pytest

from tests.support import chain_peers as peers
from tests.support.chain_miners import DecredMiner
from tests.support.daemon import wait_for
from tests.support.programs import ASSAY, peer
from tests.support.transcripts import Relay


def wait_for_shares(pool, count):
    """Those on the pool's latest job."""
    wait_for(lambda: sum(it.params[1] == pool.job_id for it in pool.shares) >= count, 90)


def start_miner(farm, miner):
    """Returns the relay between it and the daemon."""
    relay = farm.enter_context(Relay(farm.daemon.port))
    farm.enter_context(miner(farm.folder, relay.port))
    return relay


def assert_one_connection_with_no_reject(relay):
    (transcript,) = relay.transcripts
    assert {answer["result"] for answer in transcript.answers} == {True}


@pytest.mark.parametrize(
    ("prefix", "config"), [("", ""), ("a1", ""), ("a1b2", ""), ("", "unsplit = true")]
)
def test_kaspa_miner_mines_with_no_reject(farm, prefix, config):
    peer("kaspa-miner")
    pool = farm.enter_context(peers.kaspa_pool(prefix))
    farm.serve_for(pool, config=config)
    relay = start_miner(farm, peers.kaspa_miner)
    wait_for_shares(pool, 5)
    pool.push_job()
    wait_for_shares(pool, 5)
    assert_one_connection_with_no_reject(relay)
    assert pool.bad == 0


def test_kaspa_miner_connects_anew_for_a_backups_prefix(farm):
    peer("kaspa-miner")
    first, backup = (farm.enter_context(peers.kaspa_pool(prefix)) for prefix in ("a1", "b2"))
    farm.serve_for(first, backup)
    relay = start_miner(farm, peers.kaspa_miner)
    wait_for_shares(first, 3)
    first.close()
    wait_for_shares(backup, 3)
    prefixes = [transcript.params("mining.set_extranonce") for transcript in relay.transcripts]
    assert prefixes == [[["a100", 6]], [["b201", 6]]]
    assert backup.bad == 0


def test_nheqminer_mines_with_no_reject_and_follows_a_job_that_is_not_clean(farm):
    peer("nheqminer")
    pool = farm.enter_context(peers.zcash_pool())
    farm.serve_for(pool)
    relay = start_miner(farm, peers.nheqminer)
    wait_for_shares(pool, 3)
    with_another_merkle_root = pool.content[:36] + bytes(32) + pool.content[68:]
    pool.push_job(with_another_merkle_root, clean=False)
    wait_for_shares(pool, 3)
    assert_one_connection_with_no_reject(relay)
    assert pool.bad == 0


@pytest.fixture
def dcrpool(farm):
    """The relay between it and the daemon."""
    pool = farm.enter_context(peers.dcrpool(farm.folder))
    relay = farm.enter_context(Relay(pool.port))
    farm.serve(*peers.SIMNET_FLAGS, pools=[relay])
    return relay


def assert_accepts(dcrpool, count):
    """It refuses a second block at one height too, but then gives no error."""
    wait_for(lambda: sum(it["result"] or bool(it["error"]) for it in dcrpool.answers) >= count, 90)
    assert [answer["error"] for answer in dcrpool.answers if answer["error"]] == []


def test_dcrpool_accepts_its_own_miners_shares(farm, dcrpool):
    start_miner(farm, peers.dcrpool_miner)
    assert_accepts(dcrpool, 5)


def test_dcrpool_accepts_shares_from_a_divided_extranonce(farm, dcrpool):
    for number in range(2):
        miner = farm.miner_of(DecredMiner, f"farm.rig{number}")
        miner.target = 2**255 // miner.difficulty
        assert miner.accepts()
        miner.next_job()
    assert_accepts(dcrpool, 2)
    (transcript,) = dcrpool.transcripts
    assert [params[2][:2] for params in transcript.params("mining.submit")] == ["00", "01"]


def test_dcrpool_accepts_the_shares_of_assays_miner(farm, dcrpool):
    # dcrpool takes five requests a second, so the miner is made to keep only its hardest shares.
    flags = ("--algorithm", "blake3-decred", "--multiplier", peers.SIMNET_MULTIPLIER / 2**14)
    command = [*ASSAY, "mine", *flags, "--url", farm.daemon.url, "--user", peers.WORKER]
    command += ["--device", "cpu", "--threads", 1]
    miner = farm.enter_context(subprocess.Popen(list(map(str, command))))
    farm.callback(miner.kill)
    assert_accepts(dcrpool, 3)
