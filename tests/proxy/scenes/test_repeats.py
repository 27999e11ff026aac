"""No search space is given twice, where that takes a rare turn of events."""

import pytest

from tests.proxy.scenes.scene import urls
from tests.simulator import chains, pools
from tests.simulator.pools_ethash import EthereumStratumPool
from tests.simulator.ports import Port, Route
from tests.simulator.rigs import KaspaRig
from tests.support.wire import ANY_HASH

KASPA = {"kind": pools.KaspaPool, "chain": chains.KASPA}
ETHASH = {"kind": EthereumStratumPool, "chain": chains.ETHASH}


def spaces(*rigs):
    """What each job let a rig search. A job's id and its clean flag are no part of that."""
    return [(str(it.job[1:-1] or it.job[1:]), it.extranonce1) for rig in rigs for it in rig.jobs]


def assert_no_repeats(*rigs):
    assert len(set(spaces(*rigs))) == len(spaces(*rigs))


@pytest.mark.parametrize("size", [8, 4, 3])
@pytest.mark.parametrize("has_routes", [False, True])
def test_a_rig_that_keeps_reconnecting_keeps_nobody_from_new_work(scene, size, has_routes):
    pool = scene.pool(1, size)
    routes = (
        [{"name": "acme", "workers": "acme.*", "upstream": urls(pool), "user": "acme"}]
        if has_routes
        else None
    )
    scene.serve(pool, route=routes)
    rigs = []
    for _ in range(600):
        rigs.append(scene.rig())
        rigs[-1].close()
    assert all(rig.job for rig in rigs)
    assert_no_repeats(*rigs)


@pytest.mark.parametrize("size", [8, 4, 3, 2])
def test_a_pool_may_repeat_itself_for_longer_than_the_salts_last(scene, size):
    scene.serve(pool := scene.pool(ANY_HASH, size))
    rig = scene.rig()
    for nonce in range(200):
        pool.backend.push(repeat=True)
        scene.pass_time(1)
        rig.send(rig.share(nonce))
        scene.settle()
    assert_no_repeats(rig)
    assert scene.paid_at(pool) == 200
    assert len(rig.jobs) > 240 / 30, "a miner that hears nothing for a minute leaves"


@pytest.mark.parametrize("size", [8, 3, 2])
def test_a_return_to_a_pool_that_has_not_moved_on_is_new_work(scene, size):
    main, backup = scene.pool(1, size), scene.pool(1, size)
    main.reuses_extranonces = True
    scene.serve(main, backup, failback_delay=1, difficulty=1)
    rig = scene.rig(follows=True)
    main.hang_up()
    scene.pass_time(10)
    assert [it.job.coinb1[:40] for it in rig.jobs] == [
        pool.backend.job.content[:20].hex() for pool in (main, backup, main)
    ]
    assert_no_repeats(rig)


@pytest.mark.parametrize(("prefix_size", "has_room"), [(2, True), (3, False)])
def test_with_no_coinbase_such_a_return_takes_a_new_prefix_or_the_next_job(
    scene, prefix_size, has_room
):
    main, backup = (scene.pool(1, **ETHASH, extranonce1_size=prefix_size) for _ in range(2))
    main.reuses_extranonces = True
    scene.serve(main, backup, algorithm="etchash", failback_delay=1)
    rig = scene.rig(follows=True)
    main.hang_up()
    scene.pass_time(10)
    assert len(rig.jobs) == 2 + has_room
    main.backend.push()
    scene.settle()
    assert rig.job[2] == main.backend.job.tip.hex()
    assert_no_repeats(rig)


def test_an_unsplit_rig_that_is_given_its_old_extranonce_gets_a_later_time(scene):
    pool = scene.pool(1)
    pool.reuses_extranonces = True
    scene.serve(pool, unsplit=True)
    (first := scene.rig()).close()
    scene.pass_time(1)
    second = scene.rig()
    assert first.extranonce1 == second.extranonce1 and second.job
    assert_no_repeats(first, second)


@pytest.mark.parametrize("unsplit", [False, True])
@pytest.mark.parametrize("event", ["upgrade", "crash"])
def test_where_the_pool_gives_no_prefix_the_count_outlasts_the_process(scene, event, unsplit):
    pool = scene.pool(1, **KASPA, extranonce1_size=0)
    scene.serve(pool, algorithm="kheavyhash", unsplit=unsplit)
    rigs = [scene.rig() for _ in range(5)]
    if event == "upgrade":
        scene.upgrade()
    else:
        scene.machine.kill()
        scene.serve(pool, algorithm="kheavyhash", unsplit=unsplit)
    rigs += [scene.rig() for _ in range(5)]
    first = int(rigs[0].extranonce1, 16)
    assert [(int(rig.extranonce1, 16) - first) % 65536 for rig in rigs] == list(range(10))


def test_two_machines_that_meet_on_a_pool_without_prefixes_part_at_the_first_duplicates(scene):
    pool = scene.pool(16 / 2**32, **KASPA, extranonce1_size=0)
    rigs = []
    for machine in (scene.machine, scene.add_machine()):
        port = Port(scene, chains.KASPA, Route("default", [pool], "farm"))
        scene.number = port.number
        # Both draw the same first prefix, which by chance they would seldom do.
        machine.chance.seed(1)
        scene.serve(pool, machine=machine, algorithm="kheavyhash")
        rigs += [KaspaRig(scene, port, "farm.rig", KaspaRig.firmware[n]) for n in range(3)]
    for rig in rigs:
        rig.switch_on()
    scene.pass_time(1)
    assert len({rig.extranonce1 for rig in rigs}) == 3
    scene.pass_time(60)
    assert len({rig.extranonce1 for rig in rigs}) == 6
    assert all(rig.work for rig in rigs)
