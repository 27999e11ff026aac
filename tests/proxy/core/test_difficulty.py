"""The limits on a miner's difficulty, and fresh work for one that is running out."""

import pytest

from tests.proxy.core.simulation import Pool, Simulation


async def submit_each_second(port, rig, shares, seconds):
    for second in range(seconds):
        rig.send(*(rig.share(second * shares + nonce) for nonce in range(shares)))
        await port.tick()


@pytest.mark.parametrize(
    ("agent", "has_worked", "stays_whole"),
    [("rig/1", True, True), ("bmminer/2.0.0", False, True), ("cpuminer/2.5", False, False)],
)
async def test_silence_takes_no_miner_below_1_that_has_worked_there(agent, has_worked, stays_whole):
    port = Simulation(Pool(2**20))
    rig = await port.mining_rig(agent=agent)
    await submit_each_second(port, rig, 1, seconds=int(has_worked))
    await port.tick(300)
    assert rig.difficulty == (1 if stays_whole else 2**-22)


@pytest.mark.parametrize(("worked_at", "expected"), [(65536, 1), (2, 0.25)])
async def test_a_pool_s_fraction_is_kept_from_an_asic_alone(worked_at, expected):
    pool = Pool(worked_at)
    port = Simulation(pool)
    rig = await port.mining_rig()
    await submit_each_second(port, rig, 1, 1)
    pool.difficulty = 0.25
    pool.new_job()
    assert rig.difficulty == expected


async def test_a_hint_gives_way_to_a_flood_and_cannot_be_renewed():
    port = Simulation(Pool())
    rig = await port.mining_rig(password="d=0.001")
    await submit_each_second(port, rig, 20, 10)
    assert rig.difficulty == 0.001
    await submit_each_second(port, rig, 700, 2)
    assert rig.difficulty == 2**-4
    rig.send(("authorize", "rig", "d=0.001"))
    await port.tick(2)
    assert rig.difficulty == 2**-4


async def test_an_operator_s_fixed_difficulty_stays_through_a_flood():
    port = Simulation(Pool(), difficulty=1e-12)
    rig = await port.mining_rig()
    await submit_each_second(port, rig, 700, 3)
    assert [difficulty for _, _, difficulty in rig.jobs] == [1e-12]


@pytest.mark.parametrize("extranonce2_size", [4, 3, 2])
async def test_two_bytes_of_extranonce2_do_not_run_out(extranonce2_size):
    """A share of 8,192 each second is 35 TH/s, which searches all of a job in 8 s."""
    port = Simulation(Pool(2**20, extranonce2_size), difficulty=8192)
    rig = await port.mining_rig()
    assert rig.extranonce2_size == 2
    for _ in range(4):
        before = len(rig.jobs)
        await submit_each_second(port, rig, 1, 6)
        assert len(rig.jobs) > before
    assert len({(job.coinb1, job.ntime) for job, _, _ in rig.jobs}) == len(rig.jobs)


async def test_a_miner_with_room_is_sent_no_extra_jobs():
    port = Simulation(Pool(2**20), difficulty=8192)
    rig = await port.mining_rig()
    await submit_each_second(port, rig, 1, 30)
    assert len(rig.jobs) == 1
