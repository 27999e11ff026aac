"""What real peers said to the daemon, said again. They must be told what they were told then.

After a deliberate change of those lines, try it on the peers: see tests/support/chain_peers.py.
"""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.chain_miners import KaspaMiner
from tests.support.chain_peers import RECORDED_SHARES, SIMNET_FLAGS, kaspa_pool, zcash_pool
from tests.support.chain_pools import KaspaPool
from tests.support.daemon import wait_for
from tests.support.transcripts import TO_MINER, TO_POOL, load, play

KASPA_MINER = "kaspa-miner/0.2.1-GPU-0.7"


def connect(farm):
    return farm.enter_context(socket.create_connection(("127.0.0.1", farm.daemon.port)))


def results(transcript):
    return [answer["result"] for answer in transcript.answers]


@pytest.mark.parametrize(
    ("miner", "start_pool"), [("kaspa-miner", kaspa_pool), ("nheqminer", zcash_pool)]
)
def test_a_miners_shares_are_accepted_and_reach_the_pool(farm, miner, start_pool):
    (transcript,) = load(miner)
    pool = farm.enter_context(start_pool())
    farm.serve_for(pool)

    expected, heard = play(transcript, connect(farm), TO_POOL)
    assert heard == expected
    assert results(transcript) == [True] * RECORDED_SHARES
    wait_for(lambda: len(pool.shares) == len(transcript.params("mining.submit")))
    assert pool.bad == 0


def test_kaspa_miner_is_given_a_prefix_even_where_the_pool_has_none(farm):
    pool = farm.pool_of(KaspaPool, prefix_size=0)
    farm.serve_for(pool, config="unsplit = true")
    miner = farm.miner_of(KaspaMiner, agent=KASPA_MINER)
    other = farm.miner_of(KaspaMiner, agent=KASPA_MINER)
    assert miner.pushed("mining.set_extranonce") == [[miner.prefix, 6]]
    assert miner.prefix != other.prefix
    assert miner.accepts()
    wait_for(lambda: pool.good == 1)


def test_kaspa_miner_is_not_told_a_second_prefix(farm):
    first, backup = (farm.enter_context(kaspa_pool(prefix)) for prefix in ("a1", "b2"))
    farm.serve_for(first, backup)
    miner = farm.miner_of(KaspaMiner, agent=KASPA_MINER)
    first.close()
    miner.wait_until_closed()
    assert miner.pushed("mining.set_extranonce") == [["a100", 6]]


def test_dcrpool_is_sent_the_shares_that_it_accepted_from_its_miner(farm):
    (miner,) = load("dcrpool-miner")
    shared, dedicated = load("dcrpool")
    listener = farm.enter_context(socket.create_server(("127.0.0.1", 0)))
    listener.settimeout(20)
    url = f"stratum+tcp://127.0.0.1:{listener.getsockname()[1]}"
    daemon = farm.serve(*SIMNET_FLAGS, "--upstream", url)

    def play_pool(transcript):
        return play(transcript, farm.enter_context(listener.accept()[0]), TO_MINER)

    outcomes = [play_pool(shared)]
    with ThreadPoolExecutor() as threads:
        pool_side = threads.submit(play_pool, dedicated)
        outcomes += [play(miner, connect(farm), TO_POOL), pool_side.result()]
    for expected, heard in outcomes:
        assert heard == expected
    assert results(miner) == results(dedicated) == [True] * RECORDED_SHARES
    wait_for(lambda: daemon.log.count("block accepted") == RECORDED_SHARES)
