"""Whatever a miner sends, its credit is at most its work, and an honest miner's equals it."""

import random
from math import sqrt

import pytest

from assay_kernels import ShareHasher
from tests.support import wire
from tests.support.wire import ANY_HASH

# One hash in 4, and one in 32.
SOFT, HARD = 2.0**-30, 2.0**-27
HASHES_A_STEP = 250
STEPS = 100
RANGE = {"min_difficulty": SOFT, "max_difficulty": HARD}
NO_BUDGET = {"errors_to_slow": 50_000, "diagnosis_cpu": 0}


class Hasher:
    """Finds shares, and counts the work that took."""

    def __init__(self, scene):
        self.scene, self.hashes = scene, 0

    def search(self, rig, difficulty):
        """Each find is (whether it is hard, coinbase, extranonce2, nonce)."""
        job, extranonce1, _ = rig.jobs[-1]
        extranonce2 = self.hashes // HASHES_A_STEP
        coinbase = f"{extranonce1}{extranonce2:0{2 * rig.extranonce2_size}x}"
        start = wire.header(job, coinbase, job.ntime, "00000000")[:76]
        self.hashes += HASHES_A_STEP
        target, hard = wire.target(difficulty), wire.target(HARD)
        values = [wire.value(start + n.to_bytes(4, "little")) for n in range(HASHES_A_STEP)]
        return [
            (value <= hard, job.coinb1 + extranonce1, extranonce2, nonce)
            for nonce, value in enumerate(values)
            if value <= target
        ]

    def credit_over_work(self):
        return self.scene.port_state()["work"] * 2**32 / self.hashes

    @property
    def chance(self):
        """Four standard deviations, if every share were a hard one."""
        return 4 * sqrt(32 / self.hashes)


def disturb(scene, pool, rig, chance):
    """Returns the rig, which may be a new connection."""
    wish = chance.choice([SOFT, HARD])
    match chance.randrange(8):
        case 0 | 1 | 2:
            rig.send(("authorize", f"farm.rig{chance.randrange(3)}", f"d={wish}"))
        case 3:
            rig.send(("suggest_difficulty", chance.choice([wish, 1e-300])))
        case 4:
            scene.settle()
            rig.close()
            rig = scene.rig(password=f"d={wish}")
        case 5:
            pool.backend.push(clean=False, repeat=True)
        case 6:
            pool.backend.push(clean=False)
    scene.pass_time(1)
    return rig


@pytest.mark.parametrize("size", [8, 4, 3])
@pytest.mark.parametrize("seed", range(2))
def test_a_cheat_gains_nothing(scene, seed, size):
    """It offers easy shares at once, and saves hard ones for when they might be worth more."""
    chance = random.Random(seed)
    scene.serve(pool := scene.pool(1, size), **RANGE, limits=NO_BUDGET)
    rig, hasher = scene.rig(password=f"d={SOFT}"), Hasher(scene)
    saved, known_jobs = [], {}
    for _ in range(STEPS):
        saved += hasher.search(rig, SOFT)
        for job, extranonce1, _ in rig.jobs:
            known_jobs.setdefault(job.coinb1 + extranonce1, {})[job.id] = job
        is_hard_now = rig.difficulty == HARD
        offered = [find for find in saved if is_hard_now or not find[0]]
        saved = [find for find in saved if find[0] and not is_hard_now]
        for _, coinbase, extranonce2, nonce in offered + chance.sample(offered, len(offered) // 9):
            jobs = list(known_jobs[coinbase].values())
            rig.send(*(rig.share(nonce, job, extranonce2) for job in (jobs[-1], jobs[0])))
        rig = disturb(scene, pool, rig, chance)
    assert 0.3 < hasher.credit_over_work() < 1 + hasher.chance


@pytest.mark.parametrize("size", [8, 4, 3])
@pytest.mark.parametrize("lags", [False, True], ids=["prompt", "lagging"])
def test_an_honest_miner_is_credited_its_work(scene, size, lags):
    """Lagging firmware goes on with the old difficulty for a while, if that was lower."""
    chance = random.Random(5)
    scene.serve(pool := scene.pool(1, size), **RANGE)
    rig, hasher = scene.rig(password=f"d={SOFT}"), Hasher(scene)
    before = None
    for _ in range(STEPS):
        if rig is not before:
            last = rig.difficulty
        used = min(last, rig.difficulty) if lags and len(rig.jobs) > 1 else rig.difficulty
        for _, _, extranonce2, nonce in hasher.search(rig, used):
            rig.send(rig.share(nonce, None, extranonce2))
        before, last = rig, rig.difficulty
        rig = disturb(scene, pool, rig, chance)
    assert abs(hasher.credit_over_work() - 1) < hasher.chance
    shares = scene.port_state()["shares"]
    assert sum(shares.values()) == shares["accepted"]


def price_of(scene, rig):
    """What one share that meets any price here earns."""
    job, before = rig.job, scene.port_state()["work"]
    start = wire.header(job, rig.extranonce1 + "00" * rig.extranonce2_size, job.ntime, "00" * 4)[
        :76
    ]
    values = (wire.value(start + nonce.to_bytes(4, "little")) for nonce in range(10_000))
    rig.send(rig.share(next(n for n, it in enumerate(values) if it <= wire.target(HARD))))
    scene.settle()
    return pytest.approx(scene.port_state()["work"] - before)


def test_a_hint_between_two_rungs_is_priced_at_the_higher_until_the_next_job(scene):
    scene.serve(pool := scene.pool(1), **RANGE)
    rig = scene.rig(password=f"d={3 * SOFT}")
    assert (rig.difficulty, price_of(scene, rig)) == (3 * SOFT, 4 * SOFT)
    scene.pass_time(3)
    pool.backend.push()
    scene.settle()
    assert (rig.difficulty, price_of(scene, rig)) == (3 * SOFT, 3 * SOFT)


@pytest.mark.parametrize("upgrades", [False, True])
def test_a_hint_that_comes_after_a_standby_s_job_does_not_price_it(scene, upgrades):
    main, backup = scene.pool(1, 3), scene.pool(1, 3)
    scene.serve(main, backup, **RANGE, start_difficulty=SOFT)
    rig = scene.rig(password=f"d={HARD}")
    scene.pass_time(5)
    if upgrades:
        # The standby connects anew, and is given what it had.
        backup.reuses_extranonces = True
        scene.upgrade()
        scene.pass_time(2)
    main.stop()
    scene.settle()
    assert rig.works_for(backup)
    assert (rig.difficulty, price_of(scene, rig)) == (SOFT, SOFT)


def test_a_job_that_was_made_for_another_miner_earns_nothing_until_it_is_sent(scene):
    scene.serve(scene.pool(1), min_difficulty=ANY_HASH)
    rig, other = [scene.rig(password=f"d={ANY_HASH}") for _ in range(2)]
    other.send(("authorize", other.name, f"d={HARD}"))
    scene.pass_time(1)
    rig.send(rig.share(0, other.job))
    scene.settle()
    assert rig.last_error[0] == 21


@pytest.mark.parametrize("follows_jobs", [True, False])
def test_a_full_memory_of_duplicates_retires_the_work(scene, follows_jobs):
    scene.serve(scene.pool(), difficulty=ANY_HASH, limits={"remembered_shares": 5})
    rig = scene.rig()
    first, sent = rig.job, []
    for nonce in range(40):
        sent.append(rig.share(nonce, None if follows_jobs else first))
        rig.send(sent[-1])
        scene.settle()
    rig.send(*sent)
    scene.settle()
    assert scene.port_state()["shares"]["accepted"] == (40 if follows_jobs else 10)


def test_a_stale_block_goes_upstream_once(scene):
    pool = scene.pool()
    pool.nbits = 0x2100FFFF
    scene.serve(pool)
    rig = scene.rig()
    late = rig.share(1)
    pool.backend.push()
    for _ in range(20):
        scene.settle()
        rig.send(late, late)
    assert sum(scene.api("upstreams")["upstreams"][0]["shares"].values()) == 1


def test_errors_outlast_a_reconnect(scene):
    scene.serve(scene.pool(), limits={"errors_to_close": 500, "errors_to_slow": 10_000})
    for is_last in (False, False, True):
        rig = scene.rig()
        rig.send(*(rig.share(nonce) for nonce in range(200)))
        scene.settle()
        assert rig.is_closed == is_last
        rig.close()
        scene.settle()
    assert not scene.rig(address="192.0.2.2").is_closed


def test_a_batch_whose_hashing_fails_is_answered(scene, monkeypatch):
    scene.serve(scene.pool(), difficulty=ANY_HASH)
    rig = scene.rig()
    with monkeypatch.context() as patch:
        patch.setattr(ShareHasher, "hash_shares", lambda *_: 1 / 0)
        rig.send(rig.share(1), ("ping",))
        scene.settle()
    rig.send(rig.share(1))
    scene.settle()
    assert [reply["result"] for reply in rig.replies[-3:]] == [None, "pong", True]
    assert "ZeroDivisionError" in scene.evidence.breaches.pop("crash").text


def test_a_share_that_is_being_hashed_when_its_pool_hangs_up_goes_to_no_later_connection(scene):
    scene.serve(pool := scene.pool(ANY_HASH), algorithm="slow")
    rig = scene.rig()
    rig.send(*map(rig.share, range(100)))
    scene.pass_time(0.1)
    pool.hang_up()
    scene.pass_time(5)
    told = sum(reply["result"] is True for reply in rig.replies[2:])
    shares = scene.api("upstreams")["upstreams"][0]["shares"]
    assert (shares["accepted"] + shares["unanswered"], shares["rejected"]) == (told, 0)
    assert shares["unanswered"]
