"""Routes and splits on a whole port, without sockets."""

import random
from collections import Counter

import pytest

from assay_proxy.config.settings import RouteSettings
from tests.proxy.core.simulation import Pool, Simulation, upstreams
from tests.support.wire import ANY_HASH


def route(name, *pools, **settings):
    return RouteSettings(name=name, workers=(f"{name}.*",), upstream=upstreams(*pools), **settings)


def pools(count, **options):
    return [Pool(ANY_HASH, seed=seed, **options) for seed in range(count)]


def pool_of(port, rig):
    (index,) = [n for n, pool in enumerate(port.pools) if pool.job.prevhash == rig.job.prevhash]
    return index


async def farm(*routes, count=3, options=None, **settings):
    port = Simulation(
        *pools(count, **options or {}),
        **{"upstream": upstreams(0), "route": routes, "difficulty": ANY_HASH, **settings},
    )
    await port.settle()
    return port


@pytest.mark.parametrize("order", [1, -1])
async def test_the_first_route_that_matches_takes_the_miner(order):
    port = await farm(route("acme", 1), route("a*", 2))
    for name, pool in {"acme.1": 1, "ACME.2": 1, "abc.1": 2, "zeta.1": 0}.items():
        rig = port.connect(name)
        rig.send(*[("subscribe", "rig/1"), ("authorize", name, "x")][::order])
        await port.settle()
        assert (pool_of(port, rig), len(rig.jobs)) == (pool, 1)


async def test_a_login_is_refused_with_the_reason():
    port = await farm(route("acme", 1), route("beta", 2), upstream=())
    stranger = port.connect("zeta.1")
    stranger.send(("subscribe", "rig/1"), ("authorize", "zeta.1", "x"))
    rig = await port.mining_rig("acme.1")
    rig.send(("authorize", "acme.2", "x"), ("authorize", "beta.1", "x"))
    assert (stranger.replies[-1]["error"][1], stranger.job) == ("no route takes this login", None)
    assert rig.replies[-2]["result"] is True
    assert "another route" in rig.replies[-1]["error"][1]


async def test_one_customers_dead_pool_touches_no_other():
    port = await farm(route("acme", 1), route("beta", 2, 0), grace=5)
    acme, beta, own = [await port.mining_rig(name) for name in ("acme.1", "beta.1", "own")]
    for pool in port.pools[1:]:
        pool.is_up = False
        pool.fail()
    await port.tick(7)
    late = port.connect("acme.2")
    late.send(("subscribe", "rig/1"), ("authorize", "acme.2", "x"))
    assert [rig.is_closed for rig in (acme, late, beta, own)] == [True, True, False, False]
    assert (pool_of(port, beta), len(own.jobs)) == (0, 1)
    assert [each.is_on_backup for each in port.routes.configured] == [False, True, False]


async def test_a_reload_moves_miners_by_a_clean_job_and_keeps_their_late_shares():
    port = await farm()
    rigs = [await port.mining_rig(name) for name in ("acme.1", "beta.1")]
    first_job = rigs[0].job
    port.reload(route=(route("acme", 1),))
    await port.tick(2)
    assert [pool_of(port, rig) for rig in rigs] == [1, 0]
    assert rigs[0].job.clean
    rigs[0].send(rigs[0].share(1, first_job), rigs[0].share(2))
    await port.settle()
    assert [len(pool.headers) for pool in port.pools] == [1, 1, 0]
    port.reload(route=())
    await port.tick(40)
    assert [pool_of(port, rig) for rig in rigs] == [0, 0]
    assert port.pools[1].links == []
    port.reload(route=(route("acme", 1),), upstream=())
    await port.tick(2)
    assert [rig.is_closed for rig in rigs] == [False, True]


async def test_more_miners_than_prefixes_never_share_a_search_space():
    port = await farm(route("acme", 1), route("beta", 2), options={"extranonce2_size": 4})
    rigs = [port.connect(f"{'acme' if n % 3 else 'beta'}.{n}") for n in range(900)]
    for rig in rigs:
        rig.send(("subscribe", "rig/1"), ("authorize", rig.name, "x"))
    await port.settle()
    for rig in rigs:
        rig.send(rig.share(7))
    await port.settle()
    assert [len(set(pool.headers)) for pool in port.pools] == [0, 600, 300]
    assert [len(pool.links) for pool in port.pools] == [1, 3, 2]


async def test_a_pool_that_leaves_no_room_for_a_prefix_is_named():
    port = Simulation(*pools(1), upstream=upstreams(0), route=(route("acme", 0),))
    port.pools[0].extranonce2_size = 2
    with pytest.raises(Exception, match="has 2 bytes, and miners need 3"):
        await port.settle()


@pytest.mark.parametrize(("seed", "extranonce2_size"), [(0, 8), (1, 8), (2, 4), (3, 3)])
async def test_a_split_loses_no_share_and_repeats_no_work(seed, extranonce2_size):
    """Each rig restarts its search at every job, and its shares take a second to arrive."""
    chance = random.Random(seed)
    port = await farm(
        route("acme", 1, split={"default": 0.1, "beta": 0.3}),
        route("beta", 2),
        options={"extranonce2_size": extranonce2_size},
    )
    rigs = [await port.mining_rig(f"acme.{n}") for n in range(7)]
    searched, on_the_way, sent = Counter(), [], 0
    for second in range(900):
        for rig, share in on_the_way:
            rig.send(share)
        sent += len(on_the_way)
        await port.settle()
        if second % 100 == 99:
            rigs.pop(chance.randrange(len(rigs))).close()
            rigs.append(port.connect(f"acme.{second}"))
            rigs[-1].send(("subscribe", "rig/1"), ("authorize", rigs[-1].name, "x"))
        on_the_way = []
        for rig in rigs:
            if rig.job and chance.random() < 0.5:
                searched[rig, rig.job.id] += 1
                on_the_way.append((rig, rig.share(searched[rig, rig.job.id])))
        if second % 10 == 0:
            for pool in port.pools:
                pool.new_job(clean=False)
        await port.tick()
    counts = [len(set(pool.headers)) for pool in port.pools]
    assert sum(counts) == sent == port.stats.accepted
    assert [count / sent for count in counts] == pytest.approx([0.1, 0.6, 0.3], abs=0.02)
    assert not any(rig.is_closed for rig in rigs)


async def test_a_miner_cannot_claim_the_jobs_of_a_group_that_it_has_left():
    """The next holder of its slot is credited for those, perhaps at another difficulty."""
    port = await farm(route("acme", 1))
    witness, rig = await port.mining_rig("own"), await port.mining_rig("beta.1")
    port.reload(route=(route("beta", 1),))
    await port.tick(2)
    for pool in port.pools:
        pool.new_job(clean=False)
    rig.send(rig.share(1, witness.job))
    await port.settle()
    assert rig.replies[-1]["error"][0] == 21
