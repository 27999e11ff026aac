"""What particular firmware and particular pools need."""

import pytest

from tests.proxy.scenes.scene import BITAXE, route
from tests.simulator import chains, pools, rigs
from tests.simulator.pools_ethash import EthProxyPool
from tests.simulator.pools_v2 import V2Pool
from tests.simulator.ports import Port, Route

AVALON = "cgminer/4.11.1"


def findings(scene):
    return " ".join(it["message"] for it in scene.api("findings")["findings"])


def hashing_rigs(scene, pool, kind, count, firmware=rigs.PLAIN):
    port = Port(scene, pool.chain, Route("default", [pool]))
    port.number = scene.number
    made = [kind(scene, port, f"farm.rig{n}", firmware, rate=4) for n in range(count)]
    for rig in made:
        rig.switch_on()
    return made


def test_behind_a_small_pool_each_rig_gets_the_least_that_it_can_use(scene):
    scene.serve(pool := scene.pool(size=4))
    agents = ["new/1", AVALON, AVALON, BITAXE, BITAXE, "NerdQAxe++/BM1370"]
    assert [scene.rig(agent=it).extranonce2_size for it in agents] == [4, 3, 3, 2, 2, 4]
    assert len(pool.clients) == 4


def test_behind_a_roomy_pool_they_all_share_one_connection(scene):
    scene.serve(pool := scene.pool(size=8))
    assert {scene.rig(agent=it).extranonce2_size for it in (AVALON, BITAXE, "new/1")} == {4}
    assert len(pool.clients) == 1


def test_a_rig_that_cannot_use_the_pool_gets_no_job_and_is_told_why(scene):
    scene.serve(scene.pool(size=2))
    avalon = scene.rig(agent=AVALON)
    assert avalon.is_closed and not avalon.jobs
    assert "has 2 bytes, and this miner needs 3 to 8" in avalon.last_error[1]
    assert "needs 3 to 8" in findings(scene)


def test_a_customer_whose_pool_has_no_room_for_a_prefix_connects_anew_only_once(scene):
    tight = scene.pool(size=4)
    scene.serve(scene.pool(size=8), route=[route("acme", tight)])
    assert scene.rig("acme.rig").is_closed
    assert scene.rig("acme.rig").works_for(tight)


def test_the_connection_that_no_rig_needs_hands_over_the_standby(scene):
    primary, backup = scene.pool(size=4), scene.pool(size=4)
    scene.serve(primary, backup)
    bitaxe = scene.rig(agent=BITAXE)
    scene.pass_time(3)
    assert (len(primary.clients), len(backup.clients)) == (1, 1)
    scene.upgrade()
    primary.stop()
    scene.pass_time(1)
    assert bitaxe.works_for(backup) and not bitaxe.is_closed


def test_a_rig_that_hangs_up_on_being_refused_rolling_is_named(scene):
    (pool := scene.pool()).mask = 0
    scene.serve(pool)
    avalon = scene.connect()
    avalon.send(("configure", ["version-rolling"], {"version-rolling.mask": "ffffffff"}))
    scene.settle()
    avalon.close()
    scene.pass_time(2)
    assert "hung up on being refused version rolling" in findings(scene)


def test_a_kaspa_share_under_the_wrong_job_is_paid_and_its_rig_is_named(scene):
    backend = pools.Backend(scene, chains.KASPA, interval=5)
    pool = pools.KaspaPool(scene, backend, hashes=64, extranonce1_size=1)
    scene.serve(pool, algorithm="kheavyhash", difficulty=pool.difficulty)
    confused = rigs.KaspaRig.firmware[1]._replace(names_wrong_jobs=True)
    hashing_rigs(scene, pool, rigs.KaspaRig, 1, confused)
    scene.pass_time(300)
    shares = [it for it in scene.evidence.shares if it.answered_at]
    assert len(shares) > 10 and all(it.is_accepted for it in shares)
    assert scene.paid_at(pool) == len(shares)
    assert "submits under another's id" in findings(scene)


@pytest.mark.parametrize("firmware", [rigs.PLAIN, rigs.FOLLOWING])
def test_a_farm_that_is_too_fast_for_one_connection_to_dcrpool_loses_no_share(scene, firmware):
    backend = pools.Backend(scene, chains.DECRED, interval=1e9)
    pool = pools.DecredPool(scene, backend, hashes=8, extranonce2_size=4)
    scene.serve(pool, algorithm="blake3-decred", multiplier=chains.DECRED_MULTIPLIER)
    farm = hashing_rigs(scene, pool, rigs.DecredRig, 30, firmware)
    scene.pass_time(60)
    for rig in farm:
        rig.switch_off()
    scene.pass_time(5)
    accepted = sum(it.is_accepted for it in scene.evidence.shares)
    assert accepted > 60 * 10 and not scene.evidence.breaches
    assert scene.paid_at(pool) >= accepted
    assert max(rig.connections for rig in farm) <= (1 if firmware is rigs.FOLLOWING else 3)


@pytest.mark.parametrize(("settings", "guesses"), [({}, 1), ({"dialect": "eth-proxy"}, 0)])
def test_a_pool_that_is_not_ready_is_not_asked_in_other_dialects_again(scene, settings, guesses):
    pool = scene.pool(kind=EthProxyPool, chain=chains.ETHASH, extranonce1_size=0)
    pool.ready_at = 200
    scene.serve(pool, algorithm="etchash", **settings)
    scene.pass_time(260)
    assert scene.rig().jobs
    assert pool.unknown_methods == guesses


def test_connections_that_waited_for_a_slow_name_do_not_all_guess_the_dialect(scene):
    pool = scene.pool(kind=EthProxyPool, chain=chains.ETHASH, extranonce1_size=0)
    scene.network.lookup_seconds[pool.host] = 5
    scene.serve(pool, algorithm="etchash", unsplit=True)
    rigs = [scene.rig(f"farm.rig{number}") for number in range(8)]
    scene.pass_time(20)
    assert all(rig.jobs for rig in rigs)
    assert pool.unknown_methods == 1


def test_a_v2_pool_that_allows_no_version_rolling_is_never_taken_to_be_down(scene):
    pool, backup = scene.pool(kind=V2Pool), scene.pool()
    pool.mask = 0
    scene.serve(pool, backup)
    assert scene.rig().works_for(pool) and not scene.machine.logged("upstream is down")
