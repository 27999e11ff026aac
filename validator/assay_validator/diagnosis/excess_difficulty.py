"""The silent fault: every share passes, but is far harder than the miner is credited for."""

from assay_validator.diagnosis.catalogue import MULTIPLIERS
from assay_validator.diagnosis.evidence import Run
from assay_validator.diagnosis.finding import Cause, Finding
from assay_validator.diagnosis.software import how_to_scale
from assay_validator.shares import Verdict

# The easiest of a few shares is this close to the difficulty that the miner works to.
CLOSE = 4
# A run this long whose easiest share is near no multiplier is not going to name one.
LONGEST_RUN = 32


def _excess(verdict: Verdict) -> int:
    """How many times harder an accepted share is than it had to be, rounded down."""
    terms = verdict.share.terms
    if terms.easier and verdict.value > terms.target:
        terms = terms.easier
    return (int.from_bytes(terms.target) + 1) // (int.from_bytes(verdict.value) + 1)


def is_far_too_hard(verdict: Verdict) -> bool:
    return _excess(verdict) >= MULTIPLIERS[0]


class ExcessDifficulty:
    """Follows a run of accepted shares that are all at least 256 times too hard."""

    __slots__ = ("_least", "_run", "finding")

    def __init__(self, start: int = 1) -> None:
        self._run = Run(start)
        self._least = 1 << 256
        self.finding: Finding | None = None

    def extend(self, verdict: Verdict, agent: str, hypotheses: int) -> bool:
        """False if this share ends the run, and with it any finding."""
        excess = _excess(verdict)
        if excess < MULTIPLIERS[0]:
            return False
        self._least = min(self._least, excess)
        if len(self._run) < LONGEST_RUN:
            self._run.extend(1 / MULTIPLIERS[0], int.from_bytes(verdict.value))
        factor = next((f for f in MULTIPLIERS if f <= self._least < CLOSE * f), None)
        if factor and self._run.is_convincing(hypotheses):
            self.finding = Finding(
                verdict.share.submit.worker,
                Cause.MULTIPLIER,
                None,
                self.finding.shares + 1 if self.finding else len(self._run),
                f"The miner's shares all pass, but are {factor} times harder than asked: "
                f"it is credited with 1/{factor} of its work.",
                how_to_scale(factor, agent, harder=False),
            )
        return self.finding is not None or len(self._run) < LONGEST_RUN
