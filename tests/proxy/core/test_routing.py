"""Failover, seating and the operator's warnings."""

import asyncio

import pytest
from structlog.testing import capture_logs

from assay_proxy.routing.group import UpstreamGroup
from assay_proxy.upstream import pacing
from assay_proxy.upstream.source import UnpaidSourceError
from tests.proxy.core.simulation import Pool, Simulation
from tests.support.wire import ANY_HASH


def works_for(rig, pool):
    return rig.job.coinb1.startswith(pool.job.coinb1)


def warnings(logs, words):
    return [line for line in logs if line["log_level"] == "warning" and words in line["event"]]


@pytest.mark.parametrize("unsplit", [False, True])
async def test_a_pool_that_does_not_pay_gets_ever_less_of_the_time(unsplit):
    main, backup = Pool(), Pool(seed=1)
    port = Simulation(main, backup, unsplit=unsplit, difficulty=1, limits={"idle_seconds": 1e6})
    rig, seconds_on_main, trial = await port.mining_rig(), 0, 0
    rig.send(("extranonce.subscribe",))
    for _ in range(2000):
        await port.tick()
        trial = trial + 1 if works_for(rig, main) else 0
        seconds_on_main += bool(trial)
        if trial == 15:
            main.fail(UnpaidSourceError("the pool rejects every share"))
    assert 30 < seconds_on_main < 200
    assert not rig.is_closed


async def test_an_unsplit_miner_that_must_reconnect_stays_off_such_a_pool():
    main = Pool()
    port = Simulation(main, Pool(seed=1), unsplit=True, difficulty=1)
    rig, seconds_on_main, trial = await port.mining_rig(), 0, 0
    for _ in range(2000):
        await port.tick()
        if rig.is_closed:
            rig = await port.mining_rig()
        trial = trial + 1 if works_for(rig, main) else 0
        seconds_on_main += bool(trial)
        if trial == 15:
            main.fail(UnpaidSourceError("the pool rejects every share"))
    assert 30 < seconds_on_main < 200
    assert len(port.rigs) < 30


async def test_accepted_shares_clear_a_pool_s_record():
    main = Pool(ANY_HASH)
    port = Simulation(main, Pool(ANY_HASH, seed=1))
    rig = await port.mining_rig()
    main.fail(UnpaidSourceError("the pool rejects every share"))
    await port.tick(7)
    upstream = port.upstreams.configured[0]
    assert works_for(rig, main) and upstream.health.is_unpaid
    rig.send(rig.share(1))
    await port.settle()
    assert not upstream.health.is_unpaid


async def test_a_standby_whose_difficulty_has_decayed_connects_anew():
    main, backup = Pool(4096), Pool(4096, seed=1)
    port = Simulation(main, backup)
    rig = await port.mining_rig()
    for difficulty in (512, 64):
        backup.amend(difficulty)
        backup.difficulty = 4096
        await port.tick(2)
    main.is_up = False
    main.fail()
    assert works_for(rig, backup) and rig.difficulty == 4096
    assert (backup.links[0].restarts, port.upstreams.configured[1].failures) == (1, 0)


@pytest.mark.parametrize("unsplit", [False, True])
async def test_seating_asks_each_group_a_bounded_number_of_times(unsplit, monkeypatch):
    asked, take_slot = [], UpstreamGroup._take_slot
    monkeypatch.setattr(UpstreamGroup, "_take_slot", lambda *it: asked.append(0) or take_slot(*it))
    pool = Pool(extranonce2_size=2)
    port = Simulation(pool, unsplit=unsplit, limits={"upstream_connections": 200})
    with capture_logs() as logs:
        for number in range(300):
            port.connect().send(("subscribe",), ("authorize", f"rig{number}", "x"))
        await port.settle()
        pool.new_job()
    assert [bool(rig.job) for rig in port.rigs] == [True] * 200 + [False] * 100
    assert len(asked) < 4 * 300
    assert len(warnings(logs, "limits.upstream_connections")) == 1

    for rig in port.rigs[:100]:
        rig.miner.close()
    await port.settle()
    pool.new_job()
    assert all(rig.job for rig in port.rigs)
    assert len(pool.links) == 200


async def test_a_pool_below_the_minimum_is_warned_of_once():
    pool = Pool(1024)
    port = Simulation(pool, min_difficulty=512)
    rig = await port.mining_rig()
    with capture_logs() as logs:
        pool.difficulty = 8
        pool.new_job()
        pool.new_job()
    assert rig.difficulty == 8
    assert [line["difficulty"] for line in warnings(logs, "min_difficulty")] == [8]


@pytest.mark.parametrize(
    ("sizes", "wanted", "words", "expected"),
    [
        ((8, 4), None, "backup", {"backup": "stratum+tcp://pool:2", "extranonce2_size": 2}),
        ((8,), 5, "firmware", {"firmware": "NerdMiner"}),
        ((8,), 2, "firmware", {"firmware": "NiceHash"}),
        ((16,), 12, "firmware", {"firmware": "NerdMiner, cgminer, Whatsminer"}),
        ((8, 8), None, "", None),
        ((4,), None, "", None),
    ],
)
async def test_an_awkward_extranonce2_is_warned_of(sizes, wanted, words, expected):
    with capture_logs() as logs:
        port = Simulation(*(Pool(1, size) for size in sizes), extranonce2_size=wanted)
        await port.tick(2)
    found = warnings(logs, words)
    assert len(found) == bool(expected)
    assert all(expected.items() <= line.items() for line in found)


async def test_openings_are_bounded_and_go_singly_while_they_fail(monkeypatch):
    monkeypatch.setattr(pacing, "MOST_OPENING", 4)
    monkeypatch.setattr(pacing, "PROBE_SECONDS", 0)
    limit = pacing.OpeningLimit()
    turns = [asyncio.create_task(limit.enter()) for _ in range(20)]

    async def entered():
        for _ in range(5):
            await asyncio.sleep(0)
        return sum(turn.done() and not turn.cancelled() for turn in turns)

    assert await entered() == 4
    turns[4].cancel()
    for _ in range(4):
        limit.leave(reached=False)
    assert await entered() == 5
    limit.leave(reached=True)
    assert await entered() == 9
    for turn in turns:
        turn.cancel()
