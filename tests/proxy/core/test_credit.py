"""Whatever a miner sends, its credit is at most its work, and an honest miner's equals it."""

import random
from math import sqrt

import pytest
from structlog.testing import capture_logs

from tests.proxy.core.simulation import Pool, Simulation
from tests.support import wire
from tests.support.wire import ANY_HASH

# One hash in 4, and one in 32.
SOFT, HARD = 2.0**-30, 2.0**-27
HASHES_A_STEP = 250
STEPS = 120


class Hasher:
    """Finds shares, and counts the work that took."""

    def __init__(self, port):
        self.port, self.hashes = port, 0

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
        assert set(self.port.times_accepted.values()) == {1}, "a share was credited twice"
        assert self.port.stats.work == pytest.approx(sum(self.port.credit.values()))
        return self.port.stats.work * 2**32 / self.hashes

    @property
    def chance(self):
        """Four standard deviations, if every share were a hard one."""
        return 4 * sqrt(32 / self.hashes)


async def disturb(port, rig, chance):
    """Returns the rig, which may be a new connection."""
    (pool,) = port.pools
    wish = chance.choice([SOFT, HARD])
    match chance.randrange(8):
        case 0 | 1 | 2:
            rig.send(("authorize", f"rig{chance.randrange(3)}", f"d={wish}"))
        case 3:
            rig.send(("suggest_difficulty", chance.choice([wish, 1e-300])))
        case 4:
            await port.settle()
            rig.miner.close()
            await port.settle()
            rig = await port.mining_rig(password=f"d={wish}")
        case 5:
            pool.new_job(clean=False, repeat=True)
        case 6:
            pool.new_job(clean=False)
    await port.tick()
    return rig


@pytest.mark.parametrize("extranonce2_size", [8, 3])
@pytest.mark.parametrize("seed", range(3))
async def test_a_cheat_gains_nothing(seed, extranonce2_size):
    """It offers easy shares at once, and saves hard ones for when they might be worth more."""
    chance = random.Random(seed)
    port = Simulation(
        Pool(1, extranonce2_size),
        min_difficulty=SOFT,
        max_difficulty=HARD,
        limits={"errors_to_slow": 50_000},
    )
    rig, hasher = await port.mining_rig(password=f"d={SOFT}"), Hasher(port)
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
        rig = await disturb(port, rig, chance)
    assert 0.5 < hasher.credit_over_work() < 1 + hasher.chance


@pytest.mark.parametrize("extranonce2_size", [8, 3])
@pytest.mark.parametrize("lags", [False, True], ids=["prompt", "lagging"])
async def test_an_honest_miner_is_credited_its_work(extranonce2_size, lags):
    """Lagging firmware goes on with the old difficulty for a while, if that was lower."""
    chance = random.Random(5)
    port = Simulation(Pool(1, extranonce2_size), min_difficulty=SOFT, max_difficulty=HARD)
    rig, hasher = await port.mining_rig(password=f"d={SOFT}"), Hasher(port)
    before = None
    for _ in range(STEPS):
        if rig is not before:
            last = rig.difficulty
        used = min(last, rig.difficulty) if lags and len(rig.jobs) > 1 else rig.difficulty
        for _, _, extranonce2, nonce in hasher.search(rig, used):
            rig.send(rig.share(nonce, None, extranonce2))
        before, last = rig, rig.difficulty
        rig = await disturb(port, rig, chance)
    assert abs(hasher.credit_over_work() - 1) < hasher.chance
    assert not any(port.stats.rejected.values())


async def test_a_job_that_was_made_for_another_miner_earns_nothing_until_it_is_sent():
    port = Simulation(Pool(1), min_difficulty=ANY_HASH)
    rig, other = [await port.mining_rig(password=f"d={ANY_HASH}") for _ in range(2)]
    other.send(("authorize", "rig", f"d={HARD}"))
    await port.tick()
    rig.send(rig.share(0, other.job))
    await port.settle()
    assert rig.replies[-1]["error"][0] == 21


@pytest.mark.parametrize("follows_jobs", [True, False])
async def test_a_full_memory_of_duplicates_retires_the_work(follows_jobs):
    port = Simulation(Pool(), difficulty=ANY_HASH, limits={"remembered_shares": 5})
    rig = await port.mining_rig()
    first = rig.job
    sent = []
    for nonce in range(40):
        sent.append(rig.share(nonce, None if follows_jobs else first))
        rig.send(sent[-1])
        await port.settle()
    rig.send(*sent)
    await port.settle()
    assert port.stats.accepted == len(port.times_accepted) == (40 if follows_jobs else 10)


async def test_a_stale_block_goes_upstream_once():
    pool = Pool(nbits="2100ffff")
    port = Simulation(pool)
    rig = await port.mining_rig()
    late = rig.share(1)
    pool.new_job()
    for _ in range(20):
        rig.send(late, late)
        await port.settle()
    assert len(pool.headers) == 1


async def test_errors_outlast_a_reconnect():
    port = Simulation(Pool(), limits={"errors_to_close": 500, "errors_to_slow": 10_000})
    for _ in range(3):
        rig = await port.mining_rig()
        rig.send(*(rig.share(nonce) for nonce in range(200)))
        await port.settle()
        rig.miner.close()
        await port.settle()
    assert port.context.disconnects.by_cause["errors"] == 1
    elsewhere = await port.mining_rig(address="192.0.2.2")
    assert not elsewhere.is_closed


async def test_a_batch_whose_hashing_fails_is_answered(monkeypatch):
    port = Simulation(Pool(), difficulty=ANY_HASH)
    rig = await port.mining_rig()
    with monkeypatch.context() as patch, capture_logs() as logs:
        patch.setattr(port.validator.hasher, "hash_shares", lambda *_: 1 / 0)
        rig.send(rig.share(1), ("ping",))
        await port.settle()
    rig.send(rig.share(1))
    await port.settle()
    assert [reply["result"] for reply in rig.replies[-3:]] == [None, "pong", True]
    assert [line["log_level"] for line in logs] == ["error"]
