"""What it means when a pool rejects shares that Assay found good."""

from collections import deque
from math import comb
from typing import NamedTuple

from assay_kernels import Algorithm
from assay_stratum import dialect_of
from assay_validator.diagnosis.evidence import FALSE_FINDING
from assay_validator.diagnosis.finding import Cause, Finding
from assay_validator.diagnosis.multipliers import harder_factors
from assay_validator.diagnosis.pool_words import MISSED, meaning_of
from assay_validator.diagnosis.symptoms import in_the_pools_words

# A finding becomes possible when most of the latest answers, and at least a few, are rejections.
ANSWERS_KEPT = 64
FEWEST_REJECTIONS = 3
# It ends after this many acceptances in a row.
SETTLED_AFTER = 8
# A pool whose difficulty is off by less than this has more likely changed it without saying so.
LEAST_MULTIPLIER = 16


class UpstreamAnswer(NamedTuple):
    accepted: bool
    excess: float
    """The share's difficulty over the one that the pool asked for."""
    rolled: bool
    """Whether its version differs from its job's."""
    code: int | None = None
    text: str = ""


class UpstreamRejects:
    """Give it the pool's answers to shares that met its difficulty and were not late."""

    def __init__(
        self,
        algorithm: Algorithm,
        pool: str = "The pool",
        worker: str = "",
        accepted: int = 0,
        *,
        is_only_the_miners: bool = False,
    ) -> None:
        """`accepted` counts the good answers that came before.

        `is_only_the_miners` says that nobody has named `algorithm` as the pool's.
        """
        self._is_only_the_miners = is_only_the_miners
        self._accepted_before = accepted
        self._algorithm = algorithm
        self._pool = pool
        self._worker = worker
        self._answers: deque[UpstreamAnswer] = deque(maxlen=ANSWERS_KEPT)
        self._rejections = 0
        self._accepted_in_a_row = 0
        self.finding: Finding | None = None

    def hear(self, answer: UpstreamAnswer) -> None:
        if answer.accepted:
            self._answers.append(answer)
            self._accepted_in_a_row += 1
            if self.finding and self._accepted_in_a_row >= SETTLED_AFTER:
                self.finding = None
                self._rejections = 0
                self._accepted_before = SETTLED_AFTER
                self._answers.clear()
        else:
            self._answers.append(answer)
            self._rejections += 1
            self._accepted_in_a_row = 0
            self.finding = self._weigh(answer) or self.finding

    def _weigh(self, latest: UpstreamAnswer) -> Finding | None:
        good = [answer for answer in self._answers if answer.accepted]
        bad = [answer for answer in self._answers if not answer.accepted]
        if len(bad) < FEWEST_REJECTIONS or not (meaning := self._meaning(good, bad, latest)):
            return None
        cause, points_to, fix = meaning
        message = (
            f"{self._pool} rejected {len(bad)} of the last {len(self._answers)} shares that are "
            f'good as {self._algorithm.name}, saying "{latest.text}". {points_to}'
        ).rstrip()
        return Finding(self._worker, cause, None, self._rejections, message, fix)

    def _meaning(
        self, good: list[UpstreamAnswer], bad: list[UpstreamAnswer], latest: UpstreamAnswer
    ) -> tuple[Cause, str, str] | None:
        earlier = min(self._accepted_before, ANSWERS_KEPT - len(self._answers))
        mostly_bad = len(bad) > len(good) + earlier
        # Luck would sort the answers by some property of the shares only this rarely.
        sorted_by_design = comb(len(good) + len(bad), len(bad)) * FALSE_FINDING >= 1
        if good and (mostly_bad or sorted_by_design):
            if all(each.rolled for each in bad) and not any(each.rolled for each in good):
                return _ROLLING
            easiest = min(each.excess for each in good)
            if easiest > max(each.excess for each in bad):
                return self._harder_than_asked(easiest)
        if not mostly_bad:
            return None
        meaning = meaning_of(latest.code, latest.text)
        if symptom := in_the_pools_words(meaning, latest.text, self._algorithm.layout):
            return symptom.cause, "", symptom.fix
        if good or earlier or meaning is not MISSED:
            return _UNKNOWN
        if all(each.rolled for each in bad):
            return _ALGORITHM_OR_ROLLING
        if self._algorithm.multiplier < 2 or dialect_of(self._algorithm).sets_target:
            return _ALGORITHM
        cause = Cause.ALGORITHM if self._is_only_the_miners else Cause.UNKNOWN
        return cause, *_ALGORITHM_OR_MULTIPLIER

    def _harder_than_asked(self, easiest: float) -> tuple[Cause, str, str]:
        factors = harder_factors(self._algorithm)
        least, *others = (factor for factor in factors if factor >= LEAST_MULTIPLIER)
        if easiest < least / 2:
            return _DIFFICULTY
        return (
            Cause.MULTIPLIER,
            f"It accepts only those that are over {least // 2:g} times harder than it asks for.",
            f"Divide the multiplier for this pool by {least:g}, or by "
            f"{' or '.join(f'{factor:g}' for factor in others)} if that is not enough.",
        )


_ROLLING = (
    Cause.VERSION_ROLLING,
    "It rejects only those whose version was rolled.",
    'Set the upstream\'s version_bits to the other of "bip310" and "xor", or stop rolling.',
)
_DIFFICULTY = (
    Cause.DIFFICULTY,
    "It accepts only the harder ones, so it applies a higher difficulty than it announced.",
    "Ask the pool for a fixed difficulty, or report this to its operator.",
)
_ALGORITHM = (
    Cause.ALGORITHM,
    "That points to a pool that runs another algorithm.",
    "Look up which algorithm the pool runs on that port, and set that one.",
)
_ALGORITHM_OR_MULTIPLIER = (
    "That points to a pool that runs another algorithm, or has a smaller multiplier.",
    "Look up the algorithm and multiplier that the pool has on that port, and set those.",
)
_ALGORITHM_OR_ROLLING = (
    Cause.UNKNOWN,
    "That points to a pool that runs another algorithm, or reads version_bits in another way.",
    "Look up which algorithm the pool runs on that port; if it is this one, stop version rolling.",
)
_UNKNOWN = (
    Cause.UNKNOWN,
    "That points to a rule of the pool's own, or to a fault in it.",
    "Ask the pool's operator what those words mean.",
)
