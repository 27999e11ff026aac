"""What the daemon does about a pool that wrongs its miners, and about one that only seems to."""

import hashlib
import json

import pytest

from assay_proxy.audit import evidence
from tests.proxy.scenes.audits import Solo
from tests.proxy.scenes.scene import route, urls
from tests.simulator import chains, nodes, pools
from tests.simulator.pools_v2 import V2Pool


@pytest.fixture
def solo(scene):
    return Solo(scene)


def evidence_in(scene, cause):
    return [json.loads(it.read_text()) for it in scene.folder.glob(f"**/evidence/{cause}-*")]


@pytest.mark.parametrize("kind", [pools.Pool, V2Pool])
@pytest.mark.parametrize("conduct", ["steal", "one satoshi"])
def test_with_no_other_pool_a_rig_gets_only_the_jobs_that_pay(scene, solo, kind, conduct):
    pool = solo.pool(kind=kind)
    pool.hashes = 16
    scene.serve(pool, pays=solo.address)
    rig = scene.rig()
    solo.next_job(pool, conduct)
    assert solo.causes() == ["payee"] and not scene.port_state()["ready"]
    solo.next_job(pool)
    assert [solo.pool_of(it) for it in rig.jobs] == [pool, pool]
    assert len(pool.clients) == 1 and solo.causes() == ["payee"]


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("key", ["pays", "user"])
def test_a_pool_that_stole_once_stays_left_until_the_operator_says(scene, solo, key, workers):
    thief, backup = solo.pool(), solo.pool()
    scene.serve(thief, backup, workers=workers, **{key: solo.address})
    rig = scene.rig()
    solo.next_job(thief, "steal")
    solo.next_job(thief)
    scene.pass_time(400)
    scene.upgrade()
    assert set(map(solo.pool_of, rig.jobs[1:])) == {backup} and not rig.is_closed
    solo.restart()
    rig = scene.rig()
    scene.pass_time(10)
    assert set(map(solo.pool_of, rig.jobs)) == {backup} and solo.causes() == ["payee"]
    problems = {it["kind"]: it["text"] for it in scene.api("status")["problems"]}
    assert f"pays {solo.address} nothing" in problems["payee"]

    scene.run(scene.machine.call("upstreams/switch", {"upstream": thief.url}))
    scene.pass_time(10)
    assert solo.pool_of(rig.jobs[-1]) is thief and solo.causes() == []
    solo.next_job(thief)
    solo.next_job(thief, "steal")
    assert solo.pool_of(rig.jobs[-1]) is backup and all(map(solo.pool_of, rig.jobs))


def test_that_the_login_was_paid_is_remembered_through_a_restart(scene, solo):
    pool = solo.pool()
    scene.serve(pool, user=f"{solo.address}.{{worker}}")
    scene.pass_time(6)
    scene.machine.kill()
    solo.next_job(pool, "steal")
    scene.machine.start()
    scene.pass_time(2)
    assert solo.causes() == ["payee"]
    assert scene.rig().jobs, "without `pays` and without another pool, mining goes on"


def test_a_pool_that_never_paid_the_login_is_described_and_not_accused(scene, solo):
    scene.serve(solo.pool("steal"), solo.pool(), user=solo.address)
    scene.pass_time(6)
    custodial, paying = solo.upstreams()
    assert custodial["active"] and solo.causes() == []
    assert "wrong for a solo pool" in custodial["job"]["description"]
    assert (paying["job"]["height"], paying["job"]["own_part"]) == (3, 0.98)


def test_each_wallet_on_an_unsplit_port_is_judged_by_its_own_address(scene, solo):
    thief, backup = solo.pool(), solo.pool()
    scene.serve(thief, backup, unsplit=True, user=None)
    scene.rig(f"{solo.address}.rig"), scene.rig(f"{nodes.new_address(scene.chance)}.rig")
    solo.next_job(thief)
    assert solo.causes() == []
    solo.next_job(thief, "steal")
    assert solo.causes() == ["payee"]
    assert solo.pool_of(scene.rig(f"{solo.address}.rig").jobs[0]) is backup


class PayingEachLogin(pools.Pool):
    """Its jobs are its backend's, but pay the address of the connection's login."""

    def _send(self, client, message):
        if message.get("method") == "mining.notify":
            login = client.logins[0].partition(".")[0]
            usual, own = (nodes.script_of(it) or bytes(25) for it in (self.backend.payee, login))
            params = [*message["params"]]
            params[3] = params[3].replace(usual.hex(), own.hex())
            message = message | {"params": params}
        super()._send(client, message)


def test_a_rig_with_another_wallet_than_pays_costs_the_others_nothing(scene, solo):
    pool = solo.pool(kind=PayingEachLogin)
    scene.serve(pool, solo.pool(), user="{login}", pays=solo.address)
    own = scene.rig(f"{solo.address}.rig")
    assert solo.causes() == []
    stranger = scene.rig(f"{nodes.new_address(scene.chance)}.rig")
    solo.next_job(pool)
    assert solo.causes() == ["payee"] and not solo.upstreams()[0]["distrusted"]
    assert set(map(solo.pool_of, own.jobs)) == {pool}
    assert all(nodes.script_of(solo.address).hex() in it.job.coinb2 for it in stranger.jobs)


def test_a_coinbase_that_cannot_be_read_is_mined_until_pays_is_set(scene, solo):
    pool = scene.pool()
    scene.serve(pool, user=solo.address, audit_node=solo.node.url)
    rig = scene.rig()
    assert rig.works_for(pool) and solo.causes() == []
    scene.reload(pool, pays=solo.address)
    pool.backend.push()
    scene.pass_time(2)
    assert not rig.works_for(pool) and solo.causes() == ["payee"]


def test_a_route_inherits_the_node_but_not_the_address(scene, solo):
    own, acme, other_coin = solo.pool(), solo.pool("other chain"), solo.pool("other chain")
    acme.backend.payee = nodes.new_address(scene.chance)
    acme.backend.push()
    routes = [route("acme", acme), route("coin", other_coin, audit_node="")]
    scene.serve(own, route=routes, pays=solo.address, audit_node=solo.node.url)
    scene.pass_time(40)
    assert [(it["route"], it["cause"]) for it in scene.api("findings")["findings"]] == [
        ("acme", "chain")
    ]


def test_a_pool_on_an_old_tip_is_left_until_it_catches_up(scene, solo):
    stuck, backup = solo.pool("old tip"), solo.pool()
    scene.serve(stuck, backup, audit_node=solo.node.url)
    rig = scene.rig()
    solo.add_block()
    scene.pass_time(12)
    assert solo.pool_of(rig.jobs[-1]) is stuck and solo.causes() == []
    scene.pass_time(6)
    assert solo.pool_of(rig.jobs[-1]) is backup and solo.causes() == ["old-tip"]
    stuck.backend.conduct = None
    stuck.backend.follow()
    scene.pass_time(2)
    assert solo.pool_of(rig.jobs[-1]) is stuck and solo.causes() == []


def test_a_node_that_is_down_is_a_problem_of_its_own_and_accuses_nobody(scene, solo):
    solo.node.stop()
    scene.serve(solo.pool("other chain"), audit_node=solo.node.url)
    scene.pass_time(60)
    (problem,) = scene.api("status")["problems"]
    assert problem["kind"] == "audit-node" and "secret" not in problem["text"]
    assert solo.causes() == []


def test_refused_shares_can_be_hashed_again_and_their_files_are_bounded(scene, solo, monkeypatch):
    monkeypatch.setattr(evidence, "MOST_FILES", 2)
    theirs = [solo.pool() for _ in range(3)]
    routes = [route(f"c{n}", pool, password="hush-hush") for n, pool in enumerate(theirs)]
    scene.serve(route=routes)
    for number, pool in enumerate(theirs):
        rig, pool.rejected_part = scene.rig(f"c{number}.rig"), 0.5
        rig.send(*(rig.share(nonce) for nonce in range(40)))
        scene.pass_time(8)
    assert solo.causes().count("refused-share") == 3
    files = evidence_in(scene, "refused-share")
    assert {it["pool"] for it in files} == {it.url for it in theirs[1:]}
    assert "hush-hush" not in str(files) and all(len(it["shares"]) == 5 for it in files)
    for share in (share for it in files for share in it["shares"]):
        value = hashlib.sha256(hashlib.sha256(bytes.fromhex(share["header"])).digest()).digest()
        assert value[::-1].hex() == share["hash"] <= share["target"]
        assert scene.evidence.at_pools[int(share["hash"], 16)].verdict == share["answer"]


@pytest.mark.parametrize("mistake", [{"multiplier": 64}, {"algorithm": "blake2s"}])
@pytest.mark.parametrize("shares", [6, 200])
def test_shares_that_our_own_setting_loses_accuse_nobody(scene, solo, mistake, shares):
    pool = solo.pool()
    pool.hashes = 64
    scene.serve(pool, difficulty=1e-12, **mistake)
    rig = scene.rig()
    rig.send(*(rig.share(nonce) for nonce in range(shares * (64 if "algorithm" in mistake else 1))))
    scene.pass_time(8)
    assert solo.upstreams()[0]["shares"]["rejected"] >= 3 and solo.causes()
    assert "refused-share" not in solo.causes()
    solo.restart()
    assert "refused-share" not in solo.causes()


def test_shares_that_are_refused_just_before_a_new_block_accuse_nobody(scene, solo):
    pool = solo.pool()
    scene.serve(pool)
    rig, pool.rejected_part = scene.rig(), 1.0
    rig.send(*(rig.share(nonce) for nonce in range(6)))
    scene.pass_time(2)
    solo.add_block()
    scene.pass_time(20)
    assert "refused-share" not in solo.causes() and not evidence_in(scene, "refused-share")


def test_a_pool_cannot_hide_its_refusals_by_voiding_its_jobs_often(scene, solo):
    pool = solo.pool()
    scene.serve(pool)
    rig, pool.rejected_part = scene.rig(), 0.3
    for _ in range(10):
        rig.send(*(rig.share(nonce) for nonce in range(5)))
        scene.settle()
        solo.next_job(pool)
    assert solo.causes() == ["refused-share"]


@pytest.mark.parametrize("is_stale", [True, False])
def test_where_no_job_is_called_void_a_stale_share_proves_nothing(scene, solo, is_stale):
    pool = scene.pool(kind=pools.KaspaPool, chain=chains.KASPA, size=0, extranonce1_size=2)
    pool.hashes = 1
    scene.serve(pool, algorithm="kheavyhash")
    rig, pool.rejected_part = scene.rig(), 0.5
    if is_stale:
        pool.clients[0].jobs.clear()
    nonces = (rig.extranonce1 + f"{number:016x}"[len(rig.extranonce1) :] for number in range(30))
    rig.send(*(("submit", rig.name, rig.job[0], nonce) for nonce in nonces))
    scene.pass_time(8)
    assert solo.upstreams()[0]["shares"]["rejected"] > 5
    assert ("refused-share" in solo.causes()) != is_stale
    shares = [share for it in evidence_in(scene, "refused-share") for share in it["shares"]]
    values = [chains.KASPA.value(bytes.fromhex(it["header"])) for it in shares]
    assert values == [int(it["hash"], 16) for it in shares] and bool(shares) != is_stale


@pytest.mark.parametrize(
    ("event", "is_accused", "is_saved"),
    [
        ("nothing", True, True),
        ("a rival", False, False),
        ("a hang", False, True),
        ("a stop", False, True),
    ],
)
def test_a_block_that_does_not_appear(scene, event, is_accused, is_saved):
    solo = Solo(scene, every_share_wins=True)
    pool = solo.pool("swallow", empty_part=1)
    scene.serve(pool, audit_node=solo.node.url)
    rig, pool.is_hung = scene.rig(), event == "a hang"
    rig.send(rig.share(1))
    scene.pass_time(2)
    {"a rival": solo.add_block, "a stop": solo.restart}.get(event, list)()
    scene.pass_time(20)
    (file,) = evidence_in(scene, "missing-block")
    assert ("missing-block" in solo.causes()) == is_accused != ("accuses nobody" in file["claim"])
    assert (solo.chain.tip.header.hex() == file["shares"][0]["header"]) == is_saved


def test_a_block_that_crosses_a_new_job_on_its_way_accuses_nobody_and_is_saved(scene):
    """A pool that merge-mines voids its jobs whenever another of its chains has a block."""
    solo = Solo(scene, every_share_wins=True)
    pool = solo.pool(empty_part=1)
    scene.serve(pool, audit_node=solo.node.url)
    rig, judge = scene.rig(), pool._judge
    pool._judge = lambda *share: pool.backend.push(clean=True) or judge(*share)
    rig.send(rig.share(1))
    scene.pass_time(20)
    (file,) = evidence_in(scene, "missing-block")
    assert solo.causes() == [] and "accuses nobody" in file["claim"]
    assert solo.chain.tip.header.hex() == file["shares"][0]["header"]


def test_a_block_that_is_lost_with_its_connection_accuses_nobody_and_is_saved(scene):
    """The pool is back on the same parent before the audit next looks."""
    solo = Solo(scene, every_share_wins=True)
    pool = solo.pool(empty_part=1)
    scene.serve(pool, audit_node=solo.node.url)
    rig, pool.loses_blocks = scene.rig(), True
    scene.pass_time(60.1)
    rig.send(rig.share(1))
    scene.pass_time(0.6)
    assert pool.clients and len(rig.jobs) > 1
    scene.pass_time(2)
    assert solo.chain.tip.height == 3
    scene.pass_time(20)
    assert solo.causes() == []


def test_a_block_for_the_last_job_of_a_pool_that_is_down_goes_to_the_node(scene):
    solo = Solo(scene, every_share_wins=True)
    pool = solo.pool(empty_part=1)
    scene.serve(pool, audit_node=solo.node.url)
    rig = scene.rig()
    pool.stop()
    scene.pass_time(1)
    rig.send(rig.share(1))
    scene.pass_time(20)
    (file,) = evidence_in(scene, "missing-block")
    assert solo.causes() == [] and "accuses nobody" in file["claim"]
    assert solo.chain.tip.header.hex() == file["shares"][0]["header"]


def test_a_block_is_not_called_missing_if_only_another_pool_has_seen_its_rival(scene):
    solo = Solo(scene, every_share_wins=True)
    scene.serve(solo.pool("old tip"), solo.pool(), audit_node=solo.node.url)
    rig = scene.rig()
    solo.node.fall_behind()
    for _ in range(2):
        solo.add_block()
        scene.settle()
    rig.send(rig.share(1))
    scene.pass_time(25)
    (file,) = evidence_in(scene, "missing-block")
    assert solo.causes() == [] and "accuses nobody" in file["claim"]


def test_a_block_that_the_pool_publishes_leaves_no_trace(scene):
    solo = Solo(scene, every_share_wins=True)
    scene.serve(upstream=urls(solo.pool(empty_part=1)), audit_node=solo.node.url)
    rig = scene.rig()
    rig.send(rig.share(1))
    scene.pass_time(30)
    assert solo.chain.tip.height == 3 and not scene.machine.logged("pool's block")
    assert solo.causes() == [] == evidence_in(scene, "missing-block")
