"""What real peers said to the daemon, said again. They must be told what they were told then.

After a deliberate change of those lines, try it on the peers: see tests/support/chain_peers.py.
"""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.chain_peers import RECORDED_SHARES, SIMNET_FLAGS, kaspa_pool, zcash_pool
from tests.support.daemon import wait_for
from tests.support.transcripts import TO_MINER, TO_POOL, load, play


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
