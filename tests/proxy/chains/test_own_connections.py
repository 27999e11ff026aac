"""A port on which some miners share connections, and others need one of their own."""

from concurrent.futures import ThreadPoolExecutor

from tests.support import chain_miners as miners
from tests.support import chain_pools as pools
from tests.support.daemon import wait_for

GOMINER = "decred-gominer/2.1.0"
# This prefix leaves no room for Assay's, so one miner fills a shared connection.
NO_ROOM = 5


def test_a_connection_of_ones_own_is_not_counted_as_room_for_others(farm):
    pool = farm.pool_of(pools.DecredPool, prefix_size=NO_ROOM)
    farm.serve_for(pool)
    rigs = [farm.miner_of(miners.DecredMiner, agent=agent) for agent in ("a", GOMINER, "b", "c")]
    assert [rig.prefix for rig in rigs] == [session.prefix for session in pool.sessions]


def test_a_higher_limit_lets_in_a_miner_that_waits_for_its_own(farm):
    pool = farm.pool_of(pools.DecredPool)
    daemon = farm.serve_for(pool, config="limits.upstream_connections = 1")
    with ThreadPoolExecutor() as executor:
        waiting = executor.submit(farm.miner_of, miners.DecredMiner, agent=GOMINER)
        wait_for(lambda: "raise limits.upstream_connections" in daemon.log)
        daemon.reload("limits.upstream_connections = 2")
        assert waiting.result().accepts()


def test_a_connection_stays_ones_own_through_an_upgrade(farm):
    first, backup = (farm.pool_of(pools.DecredPool) for _ in range(2))
    daemon = farm.serve_for(first, backup)
    miner = farm.miner_of(miners.DecredMiner, agent=GOMINER, follows=True)
    daemon.upgrade()
    assert miner.accepts()
    wait_for(lambda: first.good == 1)
    first.close()
    miner.next_job()
    assert miner.prefix in [session.prefix for session in backup.sessions]
    assert miner.accepts()
    wait_for(lambda: backup.good == 1)
