import asyncio

import pytest

from assay_stratum.watchdog import Timeouts
from tests.miner.running import EASY, mining, more, until
from tests.support.pool import Pool


async def test_the_backup_is_used_only_while_the_primary_is_down():
    with Pool(EASY) as primary, Pool(EASY, extranonce2_size=2) as backup:
        async with mining(primary, backup, return_after=0) as miner:
            await until(lambda: primary.good)
            assert not backup.requests
            primary.close()
            await until(lambda: backup.good)
            with Pool(EASY, port=primary.port) as revived:
                await until(lambda: revived.good and not backup.sessions)
    assert primary.bad == backup.bad == revived.bad == 0
    assert f"mining on {backup.url}" in miner.news


async def test_a_flapping_primary_does_not_take_the_miner_from_a_steady_backup():
    with Pool(EASY) as primary, Pool(EASY) as backup:
        primary.close()
        async with mining(primary, backup, return_after=100) as miner:
            await until(lambda: backup.good)
            with Pool(EASY, port=primary.port) as flapping:
                await until(lambda: miner.pools.connections[0].work)
                await asyncio.sleep(0.3)
                assert not flapping.shares
                backup.close()
                await until(lambda: flapping.good)
    assert backup.bad == flapping.bad == 0


async def test_dead_and_mute_pools_are_passed_over_in_order():
    with Pool() as dead, Pool() as mute, Pool(EASY) as third, Pool() as fourth:
        dead.close()
        mute.silent = True
        async with mining(dead, mute, third, fourth, timeouts=Timeouts(handshake=1.5)) as miner:
            await until(lambda: third.good)
    assert not fourth.requests
    assert any(line.startswith(f"{dead.url}: cannot connect") for line in miner.news)


async def test_a_lone_pool_is_reconnected_to_under_its_new_extranonce():
    with Pool(EASY) as pool:
        async with mining(pool):
            await until(lambda: pool.good)
            pool.drop_clients()
            await until(lambda: pool.requests.count("mining.authorize") == 2)
            await more(20, lambda: pool.good)
    assert pool.bad == 0


@pytest.mark.parametrize("fault", ["refusal", "silence"])
async def test_a_primary_that_gives_jobs_but_takes_no_share_is_left(fault):
    with Pool(EASY) as primary, Pool(EASY) as backup:
        timeouts = Timeouts(answer=0.3)
        async with mining(primary, backup, timeouts=timeouts, return_after=100) as miner:
            await until(lambda: primary.good)
            if fault == "refusal":
                primary.refusal = {"result": None, "error": [24, "Account suspended", None]}
            else:
                primary.ignores_submits = True
            await until(lambda: backup.good)
    cause = "Account suspended" if fault == "refusal" else "answered no share"
    assert any(line.startswith(f"{primary.url}: ") and cause in line for line in miner.news)
