"""Failover, seating and the operator's warnings."""

import pytest

from assay_proxy.routing.group import UpstreamGroup
from tests.support.wire import ANY_HASH


@pytest.mark.parametrize(("unsplit", "follows"), [(False, False), (True, True), (True, False)])
def test_a_pool_that_does_not_pay_gets_ever_less_of_the_time(scene, unsplit, follows):
    main, backup = scene.pool(ANY_HASH), scene.pool(ANY_HASH)
    main.rejected_part = 1
    scene.serve(main, backup, unsplit=unsplit)
    rigs, seconds_on_main = [scene.rig(follows=follows)], 0
    for second in range(2000):
        if rigs[-1].is_closed:
            rigs.append(scene.rig())
        seconds_on_main += rigs[-1].works_for(main)
        rigs[-1].send(rigs[-1].share(second))
        scene.pass_time(1)
    assert 30 < seconds_on_main < 400
    assert len(rigs) == 1 or (unsplit and not follows and len(rigs) < 30)


def test_accepted_shares_clear_a_pool_s_record(scene):
    main = scene.pool(ANY_HASH)
    main.rejected_part = 1
    scene.serve(main, scene.pool(ANY_HASH))
    rig, nonces = scene.rig(), iter(range(1000))
    while rig.works_for(main):
        rig.send(rig.share(next(nonces)))
        scene.pass_time(1)
    main.rejected_part = 0
    assert scene.run(scene.wait_for(lambda: rig.works_for(main), 120))
    assert "rejects every share" in scene.api("upstreams")["upstreams"][0]["error"]
    rig.send(rig.share(next(nonces)))
    scene.settle()
    assert scene.api("upstreams")["upstreams"][0]["error"] is None


def test_a_standby_whose_difficulty_has_decayed_connects_anew(scene):
    main, backup = scene.pool(4096), scene.pool(4096)
    scene.serve(main, backup)
    rig, (first,) = scene.rig(), backup.clients
    for difficulty in (512, 64):
        assert backup.clients == [first]
        backup.change_difficulty(difficulty * 2**32)
        backup.hashes = 4096 * 2**32
        scene.pass_time(3)
    main.stop()
    scene.settle()
    assert rig.works_for(backup) and rig.difficulty == 4096
    assert scene.api("upstreams")["upstreams"][1]["failures"] == 0


@pytest.mark.parametrize("unsplit", [False, True])
def test_seating_asks_each_group_a_bounded_number_of_times(scene, unsplit, monkeypatch):
    asked, admit = [], UpstreamGroup.admit
    monkeypatch.setattr(UpstreamGroup, "admit", lambda *it: asked.append(0) or admit(*it))
    scene.serve(pool := scene.pool(1, 2), unsplit=unsplit, limits={"upstream_connections": 200})
    rigs = [scene.connect(f"farm.rig{number}") for number in range(300)]
    for rig in rigs:
        rig.send(("subscribe",), ("authorize", rig.name, "x"))
    scene.pass_time(3)
    pool.backend.push()
    scene.settle()
    assert sum(bool(rig.job) for rig in rigs) == 200
    assert len(asked) < 4 * 300
    assert len(scene.machine.logged("limits.upstream_connections")) == 1

    for rig in [rig for rig in rigs if rig.job][:100]:
        rig.close()
    scene.pass_time(3)
    pool.backend.push()
    scene.settle()
    assert all(rig.job for rig in rigs)
    assert len(pool.clients) == 200


def test_a_pool_below_the_minimum_is_warned_of_once(scene):
    scene.serve(pool := scene.pool(1024), min_difficulty=512)
    rig = scene.rig()
    pool.change_difficulty(8 * 2**32)
    pool.backend.push()
    pool.backend.push()
    scene.settle()
    assert rig.difficulty == 8
    assert [line["difficulty"] for line in scene.machine.logged("min_difficulty")] == [8]
