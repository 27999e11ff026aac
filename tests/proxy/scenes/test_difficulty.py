"""The limits on a miner's difficulty, and fresh work for one that is running out."""

import pytest

from tests.proxy.scenes.scene import BITAXE

MANY_ERRORS = {"errors_to_slow": 1e6, "errors_to_close": 1e7}


def submit_each_second(scene, rig, shares, seconds):
    for second in range(seconds):
        rig.send(*(rig.share(second * shares + nonce) for nonce in range(shares)))
        scene.pass_time(1)


@pytest.mark.parametrize(
    ("agent", "has_worked", "stays_whole"),
    [("rig/1", True, True), ("bmminer/2.0.0", False, True), ("cpuminer/2.5", False, False)],
)
def test_silence_takes_no_miner_below_1_that_has_worked_there(
    scene, agent, has_worked, stays_whole
):
    scene.serve(scene.pool(2**20))
    rig = scene.rig(agent=agent)
    submit_each_second(scene, rig, 1, seconds=int(has_worked))
    scene.pass_time(300)
    assert rig.difficulty == (1 if stays_whole else 2**-22)


@pytest.mark.parametrize("size", [8, 3])
@pytest.mark.parametrize(("worked_at", "expected"), [(65536, 1), (2, 0.25)])
def test_a_pool_s_fraction_is_kept_from_an_asic_alone(scene, size, worked_at, expected):
    scene.serve(pool := scene.pool(worked_at, size))
    rig = scene.rig()
    submit_each_second(scene, rig, 1, 2)
    pool.change_difficulty(2**30)
    pool.backend.push()
    scene.settle()
    assert rig.difficulty == expected


def test_a_hint_gives_way_to_a_flood_and_cannot_be_renewed(scene):
    scene.serve(scene.pool(), limits=MANY_ERRORS)
    rig = scene.rig(password="d=0.001")
    submit_each_second(scene, rig, 20, 10)
    assert rig.difficulty == 0.001
    submit_each_second(scene, rig, 700, 2)
    scene.pass_time(1)
    assert rig.difficulty == 2**-4
    rig.send(("authorize", rig.name, "d=0.001"))
    scene.pass_time(2)
    assert rig.difficulty == 2**-4


def test_an_operator_s_fixed_difficulty_stays_through_a_flood(scene):
    scene.serve(scene.pool(), difficulty=1e-12)
    rig = scene.rig()
    submit_each_second(scene, rig, 700, 3)
    assert [given.difficulty for given in rig.jobs] == [1e-12]


@pytest.mark.parametrize("size", [4, 3, 2])
def test_two_bytes_of_extranonce2_do_not_run_out(scene, size):
    """A share of 8,192 each second is 35 TH/s, which searches all of a job in 8 s."""
    scene.serve(scene.pool(2**20, size), difficulty=8192)
    rig = scene.rig(agent=BITAXE)
    assert rig.extranonce2_size == 2
    for _ in range(4):
        before = len(rig.jobs)
        submit_each_second(scene, rig, 1, 6)
        assert len(rig.jobs) > before
    assert len({(it.job.coinb1, it.job.ntime) for it in rig.jobs}) == len(rig.jobs)


def test_a_miner_with_room_is_sent_no_extra_jobs(scene):
    scene.serve(scene.pool(2**20), difficulty=8192)
    rig = scene.rig()
    submit_each_second(scene, rig, 1, 30)
    assert len(rig.jobs) == 1


def test_with_no_salt_a_hint_above_the_opening_price_waits_for_work_that_nobody_has_seen(scene):
    scene.serve(pool := scene.pool(1024, 3), start_difficulty=8)
    rig = scene.rig(password="d=512")
    scene.pass_time(3)
    pool.backend.push()
    scene.settle()
    assert [given.difficulty for given in rig.jobs] == [8, 512]


def test_with_no_salt_an_easier_pool_is_followed_at_once_on_a_later_time(scene):
    scene.serve(pool := scene.pool(1024, 3))
    rig = scene.rig()
    pool.change_difficulty(2**32)
    scene.pass_time(2)
    first, second = rig.jobs
    assert second.difficulty == 1
    assert int(second.job.ntime, 16) == int(first.job.ntime, 16) + 60
