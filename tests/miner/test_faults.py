"""Each fault's shares fail at an honest pool, and pass once the test makes the same mistake."""

import pytest

from assay_kernels import ALGORITHMS, HashFunction
from assay_miner.faults import CORRUPT_ONE_IN, FaultError, fault_named
from tests.miner.running import EASY, mining, rules_of, until
from tests.support import wire
from tests.support.pool import Pool

ENOUGH = 12


async def shares_of(pool, fault, algorithm="sha256d", change=None, count=ENOUGH):
    """The shares for the pool's last job, which follows `change` if there is one."""
    async with mining(pool, algorithm=algorithm, fault=fault):
        await until(lambda: pool.shares)
        pool.first_job, pool.first_extranonce1 = pool.job, pool.sessions[0].extranonce1
        if change:
            change()
            pool.push_job()
        latest = lambda: [share for share in pool.shares if share.params[1] == pool.job.id]  # noqa: E731
        await until(lambda: len(latest()) >= count)
        pool.extranonce1 = pool.sessions[0].extranonce1
    return latest()


def header(pool, share, rules=wire.SHA256D, **changes):
    _, _, extranonce2, ntime, nonce, *_ = share.params
    fields = {"job": pool.job, "extranonce": pool.extranonce1 + extranonce2}
    return wire.header(**fields | {"ntime": ntime, "nonce": nonce} | changes, rules=rules)


def check(shares, header_of, difficulty=EASY, rules=wire.SHA256D):
    assert sum(share.verdict == "low difficulty" for share in shares) > len(shares) / 2
    for share in shares:
        assert wire.value(header_of(share), rules) <= wire.target(difficulty, rules)


def words_reversed(data):
    return b"".join(data[start : start + 4][::-1] for start in range(0, len(data), 4))


@pytest.mark.parametrize(
    ("fault", "start", "end", "reorder"),
    [
        ("version-order", 0, 4, words_reversed),
        ("prevhash-order", 4, 36, words_reversed),
        ("prevhash-reversed", 4, 36, reversed),
        ("root-order", 36, 68, words_reversed),
        ("root-reversed", 36, 68, reversed),
        ("ntime-order", 68, 72, words_reversed),
        ("nonce-order", 76, 80, words_reversed),
    ],
)
async def test_byte_order(fault, start, end, reorder):
    def misordered(share):
        right = header(pool, share)
        return right[:start] + bytes(reorder(right[start:end])) + right[end:]

    with Pool(EASY) as pool:
        check(await shares_of(pool, fault), misordered)


@pytest.mark.parametrize(
    ("fault", "extranonce"),
    [
        ("extranonce2-order", lambda pool, own: pool.extranonce1 + bytes.fromhex(own)[::-1].hex()),
        ("old-extranonce", lambda pool, own: pool.first_extranonce1 + own),
        ("no-extranonce", lambda _, own: own),
    ],
)
async def test_extranonce(fault, extranonce):
    with Pool(EASY) as pool:
        shares = await shares_of(pool, fault, change=lambda: pool.set_extranonce(4))
    check(shares, lambda share: header(pool, share, extranonce=extranonce(pool, share.params[2])))


async def test_wrong_job():
    with Pool(EASY) as pool:
        shares = await shares_of(pool, "wrong-job", change=lambda: None)
    check(shares, lambda share: header(pool, share, job=pool.first_job))


@pytest.mark.parametrize(
    ("fault", "sent", "hashed"),
    [
        ("version-unsent", [], 0x20006000),
        ("version-or", ["00004000"], 0x20006000),
        ("version-xor", ["00006000"], 0x20004000),
    ],
)
async def test_version_rolling(fault, sent, hashed):
    with Pool(EASY, version="20002000") as pool:
        shares = await shares_of(pool, fault)
    assert all(share.params[5:] == sent for share in shares)
    check(shares, lambda share: header(pool, share, version=hashed))


@pytest.mark.parametrize(
    ("algorithm", "fault", "rules"),
    [
        ("blakecoin", "algorithm-sha256d", wire.SHA256D),
        ("sha256d", "algorithm-scrypt", wire.SCRYPT),
        ("sha256d", "coinbase-hash", wire.Rules(wire.sha256d, wire.sha256)),
        ("blakecoin", "coinbase-hash", rules_of("vanilla")),
        ("blake", "rounds-8", rules_of("vanilla")),
        ("blakecoin", "rounds-1", rules_of("blakecoin", HashFunction("blake256", 1))),
        ("blakecoin", "Rounds-16", rules_of("blakecoin", HashFunction("blake256", 16))),
        ("quark", "sha3-padding", rules_of("quark", *ALGORITHMS["quark"].lookalikes)),
        ("whirlpoolx", "no-fold", rules_of("whirlpoolx", HashFunction("whirlpoolx", 1))),
    ],
)
async def test_algorithm(algorithm, fault, rules):
    difficulty = 2**-24 * rules.multiplier
    with Pool(difficulty, rules=rules_of(algorithm)) as pool:
        shares = await shares_of(pool, fault, algorithm)
    check(shares, lambda share: header(pool, share, rules), difficulty, rules)


@pytest.mark.parametrize(
    ("fault", "told", "mined"),
    [
        ("multiplier-256", 2**-12, 2**-20),
        ("multiplier-65536", 2**-4, 2**-20),
        ("too-hard", 2**-28, 2**-20),
        ("old-difficulty", 2**-10, 2**-20),
        ("truncated-difficulty", 0.5, 2**-32),
    ],
)
async def test_difficulty(fault, told, mined):
    with Pool(EASY if fault == "old-difficulty" else told) as pool:
        shares = await shares_of(pool, fault, change=lambda: pool.set_difficulty(told), count=40)
    worst = max(wire.value(header(pool, share)) for share in shares)
    assert wire.target(2 * mined) < worst <= 1.001 * wire.target(mined)


@pytest.mark.parametrize(("fault", "spoiled"), [("hardware", 1 / CORRUPT_ONE_IN), ("garbage", 1)])
async def test_corruption(fault, spoiled):
    with Pool(2**-22) as pool:
        await shares_of(pool, fault, count=600)
    assert pool.bad / len(pool.shares) == pytest.approx(spoiled, abs=0.08)


@pytest.mark.parametrize(
    ("algorithm", "name"),
    [
        ("sha256d", "rounds-8"),
        ("blake", "rounds-14"),
        ("sia", "version-or"),
        ("quark", "typo"),
        ("kheavyhash", "ntime-ahead"),
        ("blake3-decred", "coinbase-cut"),
        ("etchash", "algorithm-kawpow"),
        ("sha256d", "wrong-epoch"),
    ],
)
def test_a_fault_that_cannot_be_made_is_refused_with_those_that_can(algorithm, name):
    with pytest.raises(FaultError, match=r"choose from .*nonce-order"):
        fault_named(name, ALGORITHMS[algorithm])
