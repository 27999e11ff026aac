"""The silent fault: every share passes, but is far harder than the miner is credited for."""

from math import log2

from assay_validator.diagnosis.evidence import bits_needed
from assay_validator.diagnosis.finding import Cause, Finding
from assay_validator.diagnosis.multipliers import (
    USUAL_FACTORS,
    harder_factors,
    shares_to_tell_apart,
)
from assay_validator.diagnosis.software import how_to_scale
from assay_validator.shares import Verdict

# The easiest of n shares is at most 1 + SPREAD / n times as hard as the miner's own difficulty.
SPREAD = 12
# A run this long whose easiest share is near no multiplier is not going to name one.
LONGEST_RUN = 48


def _excess(verdict: Verdict) -> float:
    """How many times harder an accepted share is than it had to be."""
    terms = verdict.share.terms
    if terms.easier and verdict.value > terms.target:
        terms = terms.easier
    return (int.from_bytes(terms.target) + 1) / (int.from_bytes(verdict.value) + 1)


def _factors(verdict: Verdict) -> tuple[float, ...]:
    job = verdict.share.job
    assert job is not None
    return harder_factors(job.algorithm)


def is_far_too_hard(verdict: Verdict) -> bool:
    return _excess(verdict) >= _factors(verdict)[0]


class ExcessDifficulty:
    """Follows a run of accepted shares that are all too hard, by a multiplier or more."""

    __slots__ = ("_least", "_needed_bits", "_values", "finding")

    def __init__(self, start: int, hypotheses: float) -> None:
        self._needed_bits = bits_needed(hypotheses, start)
        # One lucky share, sent again and again, is still one share.
        self._values: set[bytes] = set()
        self._least = 2.0**256
        self.finding: Finding | None = None

    def extend(self, verdict: Verdict, agent: str) -> bool:
        """False if this share ends the run, and with it any finding."""
        self._least = min(self._least, _excess(verdict))
        fitting = [factor for factor in _factors(verdict) if factor <= self._least]
        if not fitting:
            return False
        if len(self._values) < LONGEST_RUN:
            self._values.add(verdict.value)
        if self._is_proven(fitting):
            factor = fitting[-1]
            self.finding = Finding(
                verdict.share.submit.worker,
                Cause.MULTIPLIER,
                None,
                self.finding.shares + 1 if self.finding else len(self._values),
                f"The miner's shares all pass, but are {factor:g} times harder than asked: "
                f"it is credited with 1/{factor:g} of its work.",
                how_to_scale(factor, agent, harder=False),
            )
        return self.finding is not None or len(self._values) < LONGEST_RUN

    def _is_proven(self, fitting: list[float]) -> bool:
        """Whether the largest of the factors that fit is the miner's."""
        shares, factor = len(self._values), fitting[-1]
        return (
            shares * log2(min(factor, USUAL_FACTORS[0])) >= self._needed_bits
            and self._least < factor * (1 + SPREAD / shares)
            and all(shares >= shares_to_tell_apart(smaller, factor) for smaller in fitting[:-1])
        )
