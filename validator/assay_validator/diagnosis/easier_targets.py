"""Hypotheses about a miner that does the right work, to a lower difficulty than the pool's."""

from collections.abc import Callable, Iterator
from itertools import pairwise

from assay_kernels import Algorithm
from assay_stratum import dialect_of
from assay_validator.diagnosis.finding import Cause
from assay_validator.diagnosis.hypothesis import EasierTarget, Words
from assay_validator.diagnosis.multipliers import (
    USUAL_FACTORS,
    easier_factors,
    shares_to_tell_apart,
)
from assay_validator.diagnosis.rejected_share import RejectedShare
from assay_validator.diagnosis.software import how_to_scale, software_of

# A shortfall that is no multiplier is rounded up to one of these, or to a half or a quarter of
# a multiplier.
_SHORTFALLS = (16, 64, 4096)
_FEWEST_FOR_SHORTFALL = 5


def easier_targets(algorithm: Algorithm) -> Iterator[EasierTarget]:
    factors = easier_factors(algorithm)
    next_up = dict(pairwise(factors))
    yield _works_to("an earlier difficulty", _follow_the_pool, lambda e: _lower(e)[0])
    yield _works_to("an earlier difficulty", _follow_the_pool, lambda e: min(_lower(e)))
    shortfalls: set[float] = {*_SHORTFALLS}
    for factor in factors:
        if factor in USUAL_FACTORS or factor not in next_up:
            yield _multiplier(factor, fewest_shares=1)
        else:
            yield _multiplier(factor, shares_to_tell_apart(factor, next_up[factor]))
            shortfalls |= {factor / 2, factor / 4}
    if not dialect_of(algorithm).sets_target:
        yield _works_to("a truncated difficulty", _avoid_fractions, lambda e: e.difficulty // 1)
        yield _works_to("the default difficulty", _follow_the_pool, lambda _: 1)
    for shortfall in sorted(each for each in shortfalls if each > 1 and each not in factors):
        yield _falls_short(shortfall, next(factor for factor in factors if factor > shortfall))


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


def _multiplier(factor: float, fewest_shares: int) -> EasierTarget:
    return EasierTarget(
        Cause.MULTIPLIER,
        f"does real work, but to a difficulty {factor:g} times too low",
        lambda share: how_to_scale(factor, share.history.agent, harder=True),
        lambda share: share.difficulty / factor,
        fewest_shares=fewest_shares,
    )


def _falls_short(factor: float, next_multiplier: float) -> EasierTarget:
    """Keeps any other shortfall from being taken for the next multiplier up, which it fits too."""
    return EasierTarget(
        Cause.DIFFICULTY,
        f"does real work, but to a difficulty of its own, up to {factor:g} times too low",
        _follow_the_pool,
        lambda share: share.difficulty / factor,
        fewest_shares=max(shares_to_tell_apart(factor, next_multiplier), _FEWEST_FOR_SHORTFALL),
    )


def _follow_the_pool(share: RejectedShare) -> str:
    method = (
        "mining.set_target" if dialect_of(share.algorithm).sets_target else "mining.set_difficulty"
    )
    return (
        f"The miner must follow {method}. Remove any difficulty or factor set in it. "
        f"{software_of(share.history.agent).set_difficulty}"
    )


def _avoid_fractions(share: RejectedShare) -> str:
    software = software_of(share.history.agent)
    return f"{software.set_difficulty} {software.update}"
