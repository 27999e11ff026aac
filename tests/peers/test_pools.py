"""Real pools behind the daemon. test_pools_recorded.py needs none of them."""

import pytest

from tests.peers.pools import POOLS, assert_accepted, mine_two_blocks, serve, started
from tests.proxy.conftest import Farm
from tests.support.daemon import wait_for
from tests.support.wire import line

pytestmark = pytest.mark.parametrize("pool", POOLS.values(), ids=POOLS)


@pytest.fixture
def process(pool, tmp_path):
    with started(pool, tmp_path) as process:
        yield process


@pytest.fixture
def farm(process, tmp_path):
    with Farm(tmp_path) as farm:
        yield farm
        # Shown only if the test has failed.
        print(farm.daemon.log)


def test_the_pool_accepts_every_miners_shares_on_two_blocks(process, farm, pool):
    mine_two_blocks(farm, pool, process.port, process.node)


def test_the_pool_accepts_a_burst_that_fills_several_reads(process, farm, pool):
    relay, (miner, *_) = serve(farm, pool, process.port)
    burst = []
    while len(b"".join(burst)) < 12_000:
        burst.append(line(id=1000 + len(burst), method=miner.submit_method, params=miner.find()))
    miner.sock.sendall(b"".join(burst))
    assert_accepted(farm, relay, len(burst))


def test_the_pool_accepts_the_first_share_under_a_rigs_own_name(process, farm, pool):
    relay, (miner, *_) = serve(farm, pool, process.port, name="{worker}")
    assert miner.accepts()
    # core-pool renames its job at each login, so it takes the share only at the second try.
    wait_for(lambda: any(it["result"] for it in relay.answers))
