"""Routes and splits."""

import random
from collections import Counter

import pytest

from tests.proxy.scenes.scene import BITAXE, route
from tests.support.wire import ANY_HASH


def pools_of(scene, size=8):
    return [scene.pool(ANY_HASH, size) for _ in range(3)]


@pytest.mark.parametrize("order", [1, -1])
def test_the_first_route_that_matches_takes_the_miner(scene, order):
    own, acme, other = pools_of(scene)
    scene.serve(own, route=[route("acme", acme), route("a", other) | {"workers": "a*"}])
    for name, pool in {"acme.1": acme, "ACME.2": acme, "abc.1": other, "farm.1": own}.items():
        rig = scene.connect(name)
        rig.send(*[("subscribe", "rig/1"), ("authorize", name, "x")][::order])
        scene.settle()
        assert rig.works_for(pool) and len(rig.jobs) == 1


def test_a_login_is_refused_with_the_reason(scene):
    _, acme, beta = pools_of(scene)
    scene.serve(route=[route("acme", acme), route("beta", beta)])
    stranger, rig = scene.rig("zeta.1"), scene.rig("acme.1")
    rig.send(("authorize", "acme.2", "x"), ("authorize", "beta.1", "x"))
    scene.settle()
    assert "no route takes this login" in stranger.last_error[1] and stranger.job is None
    assert rig.replies[-2]["result"] is True
    assert "another route" in rig.last_error[1]


def test_one_customers_dead_pool_touches_no_other(scene):
    own, *others = pools_of(scene)
    scene.serve(own, route=[route("acme", others[0]), route("beta", others[1], own)], grace=5)
    acme, beta, farm = map(scene.rig, ("acme.1", "beta.1", "farm.1"))
    for pool in others:
        pool.stop()
    scene.pass_time(7)
    late = scene.rig("acme.2")
    assert [rig.is_closed for rig in (acme, late, beta, farm)] == [True, True, False, False]
    assert beta.works_for(own) and len(farm.jobs) == 1
    assert [each["on_backup"] for each in scene.port_state()["routes"]] == [False, True, False]


def test_a_reload_moves_miners_by_a_clean_job_and_keeps_their_late_shares(scene):
    own, acme, _ = pools_of(scene)
    scene.serve(own)
    mover, stayer = map(scene.rig, ("acme.1", "farm.1"))
    first_job = mover.job
    scene.reload(own, route=[route("acme", acme)])
    assert mover.works_for(acme) and mover.job.clean and stayer.works_for(own)
    mover.send(mover.share(1, first_job), mover.share(2))
    scene.settle()
    assert [scene.paid_at(pool) for pool in (own, acme)] == [1, 1]
    scene.reload(route=[route("acme", acme)])
    assert [rig.is_closed for rig in (mover, stayer)] == [False, True]
    scene.pass_time(40)
    assert own.clients == []


def test_more_miners_than_prefixes_never_share_a_search_space(scene):
    own, acme, beta = pools = pools_of(scene, 4)
    scene.serve(own, route=[route("acme", acme), route("beta", beta)])
    rigs = [scene.connect(f"{'acme' if n % 3 else 'beta'}.{n}") for n in range(900)]
    for rig in rigs:
        rig.send(("subscribe", BITAXE), ("authorize", rig.name, "x"))
    scene.pass_time(3)
    for rig in rigs:
        rig.send(rig.share(7))
    scene.settle()
    assert list(map(scene.paid_at, pools)) == [0, 600, 300]
    assert [len(pool.clients) for pool in pools] == [1, 3, 2]


@pytest.mark.parametrize(("seed", "size"), [(0, 8), (2, 4), (3, 3)])
def test_a_split_loses_no_share_and_repeats_no_work(scene, seed, size):
    """Each rig restarts its search at every job, and its shares take a second to arrive."""
    chance = random.Random(seed)
    own, acme, beta = pools = pools_of(scene, size)
    split = {"default": 0.1, "beta": 0.3}
    scene.serve(own, route=[route("acme", acme, split=split), route("beta", beta)])
    rigs = [scene.rig(f"acme.{n}", agent=BITAXE) for n in range(7)]
    searched, on_the_way, sent = Counter(), [], 0
    for second in range(900):
        for rig, share in on_the_way:
            rig.send(share)
        sent += len(on_the_way)
        scene.settle()
        if second % 100 == 99:
            rigs.pop(chance.randrange(len(rigs))).close()
            rigs.append(scene.rig(f"acme.{second}", agent=BITAXE))
        on_the_way = []
        for rig in rigs:
            if chance.random() < 0.5:
                searched[rig, rig.job.id] += 1
                on_the_way.append((rig, rig.share(searched[rig, rig.job.id])))
        for pool in pools if second % 10 == 0 else ():
            pool.backend.push(clean=False)
        scene.pass_time(0.8)
    counts = list(map(scene.paid_at, pools))
    assert sum(counts) == sent == scene.port_state()["shares"]["accepted"]
    assert [count / sent for count in counts] == pytest.approx([0.1, 0.6, 0.3], abs=0.02)
    assert not any(rig.is_closed for rig in rigs)


def test_a_miner_cannot_claim_the_jobs_of_a_group_that_it_has_left(scene):
    """The next holder of its slot is credited for those."""
    own, beta, _ = pools_of(scene)
    scene.serve(own)
    witness, rig = map(scene.rig, ("farm.1", "beta.1"))
    scene.reload(own, route=[route("beta", beta)])
    own.backend.push(clean=False)
    scene.settle()
    rig.send(rig.share(1, witness.job))
    scene.settle()
    assert rig.last_error[0] == 21
