"""Every hypothesis. Where two fit the same shares equally well, the earlier is named."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

from assay_kernels import ALGORITHMS, Algorithm
from assay_kernels.layouts import CoinbaseHash
from assay_stratum.job import swap_words
from assay_validator.diagnosis.finding import Cause
from assay_validator.diagnosis.hypothesis import EasierTarget, Hypothesis, OtherHash, Words
from assay_validator.diagnosis.rejected_share import RejectedShare
from assay_validator.diagnosis.software import how_to_replace, how_to_run, how_to_scale, software_of
from assay_validator.diagnosis.unsent_bits import AnyVersion, likely_versions
from assay_validator.diagnosis.unsent_work import UNSENT_WORK

MULTIPLIERS = (256, 65536)
"""The factors by which real software disagrees about what a difficulty means."""

Headers = Callable[[RejectedShare], Iterable[bytes]]


@lru_cache(maxsize=64)
def catalogue(algorithm: Algorithm) -> tuple[Hypothesis, ...]:
    hashing = (*_other_algorithms(algorithm), *_byte_orders(algorithm))
    return (*hashing, *_OTHER_WORK, *_EASIER, *UNSENT_WORK)


def _other_algorithms(own: Algorithm) -> Iterator[Hypothesis]:
    tried: set[object] = set()
    for other, claim in _impostors(own):
        # A miner that can read the pool's jobs at all builds the pool's kind of header.
        coinbase_hash = other.coinbase_hash if other.layout is own.layout else own.coinbase_hash
        way = (other.hash, coinbase_hash, other.digest_order)
        if way in tried or way == (own.hash, own.coinbase_hash, own.digest_order):
            continue
        tried.add(way)
        # A variant that no pool runs is a flaw in the miner, which no option puts right.
        is_flawed = other.name not in ALGORITHMS and other.hash in (own.hash, *own.lookalikes)
        # It may have been told to scale its difficulty as the pool does.
        for multiplier in sorted({other.multiplier, max(other.multiplier, own.multiplier)}):
            yield OtherHash(
                Cause.ALGORITHM,
                claim,
                _for_the_agent(how_to_replace if is_flawed else how_to_run),
                _with_coinbase_hash(coinbase_hash),
                function=other.hash,
                digest_order=other.digest_order,
                multiplier=multiplier,
                miner_algorithm=other.name or None,
            )


def _for_the_agent(fix: Callable[[Algorithm, str], str]) -> Words:
    return lambda share: fix(share.algorithm, share.history.agent)


def _and_update(fix: str) -> Words:
    return lambda share: f"{fix} {software_of(share.history.agent).update}"


def _with_coinbase_hash(function: CoinbaseHash) -> Headers:
    return lambda share: [share.with_coinbase_hash(function)]


def _impostors(own: Algorithm) -> Iterator[tuple[Algorithm, str]]:
    """What may be run in place of `own`: the supported algorithms first, so they are named."""
    for other in ALGORITHMS.values():
        difference = (
            f"{other.coinbase_hash.value} of the coinbase"
            if other.hash == own.hash
            else other.hash.description
        )
        aside = "" if difference == other.name else f" ({difference})"
        yield other, f"is hashing {other.name}{aside}, not {own.name}"
    single_or_double = (CoinbaseHash.SHA256, CoinbaseHash.SHA256D)
    for coinbase_hash in single_or_double if own.coinbase_hash in single_or_double else ():
        claim = (
            f"hashes the coinbase with {coinbase_hash.value}, "
            f"but {own.name} takes {own.coinbase_hash.value}"
        )
        yield replace(own, name="", coinbase_hash=coinbase_hash), claim
    for other in (own, *ALGORITHMS.values()):
        for function in other.lookalikes:
            claim = f"is hashing {function.description}, not {own.name} ({own.hash.description})"
            yield replace(other, name=function.label, hash=function), claim


def _reverse(data: bytes) -> bytes:
    return data[::-1]


def _reverse_words(data: bytes) -> bytes:
    return swap_words(data)[::-1]


def _reordered(*names: str, by: Callable[[bytes], bytes] = _reverse) -> Headers:
    return lambda share: [share.with_fields(**{n: by(share.field(n)) for n in names})]


def _byte_order(what: str, headers: Headers, how: str = "reversed") -> OtherHash:
    return OtherHash(
        Cause.BYTE_ORDER,
        f"has the {what} in the wrong byte order ({how})",
        _and_update(f"The order of the {what} is a bug in the miner, or in a proxy before it."),
        headers,
    )


def _byte_orders(own: Algorithm) -> Iterator[Hypothesis]:
    yield _byte_order("nonce", _reordered("nonce"))
    yield _byte_order("ntime", _reordered("time"))
    yield _byte_order("version", _reordered("version"))
    yield _byte_order("nbits", _reordered("bits"))
    yield _byte_order("ntime and nonce", _reordered("time", "nonce"))
    yield _byte_order("version, ntime and nbits", _reordered("version", "time", "bits"))
    yield _byte_order(
        "version, ntime, nbits and nonce", _reordered("version", "time", "bits", "nonce")
    )
    for what, name in (("prevhash", "previous"), ("merkle root", "root")):
        yield _byte_order(what, _reordered(name))
        yield _byte_order(what, _reordered(name, by=swap_words), "each 4-byte word reversed")
        yield _byte_order(what, _reordered(name, by=_reverse_words), "words in reverse order")
    yield _byte_order("header", lambda e: [swap_words(e.header)], "each 4-byte word reversed")
    yield _byte_order("merkle branches", lambda e: [e.with_branches(map(_reverse, e.job.branches))])
    yield _byte_order(
        "extranonce2", lambda e: [e.with_extranonce(e.extranonce1 + e.extranonce2[::-1])]
    )
    yield _byte_order(
        "extranonce1", lambda e: [e.with_extranonce(e.extranonce1[::-1] + e.extranonce2)]
    )
    yield replace(
        _byte_order("digest", lambda e: [e.header], "compared from the wrong end"),
        digest_order="big" if own.digest_order == "little" else "little",
    )


def _version(combine: Callable[[int, int], int]) -> Headers:
    return lambda e: [] if e.bits is None else e.with_versions([combine(e.job.version, e.bits)])


def _other_jobs(share: RejectedShare) -> Iterator[bytes]:
    for job in share.history.jobs:
        if job != share.job:
            yield from share.on_job(job)


_UNSENT = (
    Cause.VERSION_ROLLING,
    "rolls the version but does not send the bits that it hashed",
    "Turn version rolling (AsicBoost) off in the miner, or have it and any proxy before it "
    "send version_bits as the submit's sixth parameter.",
)
_COMBINE_AS_BIP_310 = (
    "The miner must hash (version & ~mask) | version_bits, as BIP 310 says. "
    "Or keep the job's own version bits out of the mask, so that every way agrees."
)

_OTHER_WORK = (
    OtherHash(
        Cause.EXTRANONCE,
        "still uses an earlier extranonce1",
        "Restart the miner. It must take the new extranonce1 after each reconnect and each "
        "mining.set_extranonce.",
        lambda e: [e.with_extranonce(old + e.extranonce2) for old in e.history.extranonces],
    ),
    OtherHash(
        Cause.EXTRANONCE,
        "leaves extranonce1 out of the coinbase",
        "The coinbase must be coinb1, extranonce1, extranonce2, coinb2. Correct the miner, or "
        "the proxy before it.",
        lambda e: [e.with_extranonce(e.extranonce2)],
    ),
    OtherHash(
        Cause.EXTRANONCE,
        "hashes zeros in place of extranonce1",
        _and_update("The miner must take extranonce1 from the reply to mining.subscribe."),
        lambda e: [e.with_extranonce(bytes(len(e.extranonce1)) + e.extranonce2)],
    ),
    OtherHash(
        Cause.WRONG_JOB,
        "works on one job and submits under another's id",
        _and_update("The miner, and any proxy before it, must keep each job's id with its work."),
        _other_jobs,
    ),
    OtherHash(
        Cause.VERSION_ROLLING,
        "combines version_bits with the job's version by OR",
        _COMBINE_AS_BIP_310,
        _version(int.__or__),
    ),
    OtherHash(
        Cause.VERSION_ROLLING,
        "combines version_bits with the job's version by XOR",
        _COMBINE_AS_BIP_310,
        _version(int.__xor__),
    ),
    OtherHash(
        Cause.VERSION_ROLLING,
        "sends version_bits that it did not hash",
        _COMBINE_AS_BIP_310,
        _version(lambda version, _: version),
    ),
    OtherHash(*_UNSENT, likely_versions),
    # After `likely_versions`, which may only use what this found in earlier shares.
    AnyVersion(*_UNSENT, is_search=True),
)


def _lower(share: RejectedShare) -> list[float]:
    return [old for old in share.history.difficulties if old < share.difficulty] or [0]


def _works_to(what: str, fix: Words, difficulty: Callable[[RejectedShare], float]) -> EasierTarget:
    return EasierTarget(
        Cause.DIFFICULTY,
        lambda e: f"works to {what} ({difficulty(e):.6g}), not to {e.difficulty:.6g}",
        fix,
        difficulty,
        # A share or two at the old value is usual just after a change.
        fewest_shares=3,
    )


def _multiplier(factor: int) -> EasierTarget:
    return EasierTarget(
        Cause.MULTIPLIER,
        f"does real work, but to a difficulty {factor} times too low",
        lambda share: how_to_scale(factor, share.history.agent, harder=True),
        lambda share: share.difficulty / factor,
    )


def _falls_short(factor: int, fewest_shares: int) -> EasierTarget:
    """Keeps any other shortfall from being taken for the next multiplier up, which it fits too.

    `fewest_shares` is how many of that multiplier's shares fit this but once in a million times.
    """
    return EasierTarget(
        Cause.DIFFICULTY,
        f"does real work, but to a difficulty of its own, up to {factor} times too low",
        _follow_the_pool,
        lambda share: share.difficulty / factor,
        fewest_shares=fewest_shares,
    )


def _follow_the_pool(share: RejectedShare) -> str:
    return (
        "The miner must follow mining.set_difficulty. Remove any difficulty or factor set in it. "
        f"{software_of(share.history.agent).set_difficulty}"
    )


def _avoid_fractions(share: RejectedShare) -> str:
    software = software_of(share.history.agent)
    return f"{software.set_difficulty} {software.update}"


_EASIER = (
    _works_to("an earlier difficulty", _follow_the_pool, lambda e: _lower(e)[0]),
    _works_to("an earlier difficulty", _follow_the_pool, lambda e: min(_lower(e))),
    *map(_multiplier, MULTIPLIERS),
    _works_to(
        "a truncated difficulty",
        _avoid_fractions,
        lambda share: share.difficulty // 1,
    ),
    _works_to("the default difficulty", _follow_the_pool, lambda _: 1),
    _falls_short(16, fewest_shares=5),
    _falls_short(64, fewest_shares=10),
    _falls_short(4096, fewest_shares=5),
)
