"""How often a miner's shares miss, and whether it has recovered."""

from math import log
from typing import NamedTuple

# Rates are taken over this many of the latest bad shares that were examined.
RATE_WINDOW = 32
# A miner has recovered when its fault would let so many pass in a row once in 1,000 times.
FALSE_RECOVERY = 1e-3
FEWEST_FOR_RECOVERY = 5


class Totals(NamedTuple):
    passed: int = 0
    missed: int = 0
    luck: float = 0.0
    """How many of them would pass, on average, if they were all guesses."""


class PassRate:
    __slots__ = ("_luck", "_marks", "_passed", "missed", "missed_in_a_row", "passed_in_a_row")

    def __init__(self) -> None:
        self._passed = 0
        self.passed_in_a_row = 0
        self.missed = 0
        self.missed_in_a_row = 0
        self._luck = 0.0
        self._marks: tuple[Totals, ...] = (Totals(),)

    def add_passes(self, count: int, chance: float) -> None:
        """`chance` is that of a guess passing, on the same terms."""
        self._passed += count
        self.passed_in_a_row += count
        if count:
            self.missed_in_a_row = 0
        self._luck += count * chance

    def add_miss(self, chance: float) -> None:
        self.missed += 1
        self.missed_in_a_row += 1
        self.passed_in_a_row = 0
        self._luck += chance

    def mark(self) -> None:
        self._marks = (*self._marks[-RATE_WINDOW:], Totals(self._passed, self.missed, self._luck))

    def recent(self) -> Totals:
        return self._since(self._marks[0])

    def has_recovered(self) -> bool:
        if self.passed_in_a_row < FEWEST_FOR_RECOVERY:
            return False
        # From the second mark, so that a good past does not slow the recovery from a sudden fault.
        passed, missed, _ = self._since(self._marks[:2][-1])
        passed, missed = max(passed - self.passed_in_a_row, 0) + 1, missed + 1
        return self.passed_in_a_row * log(passed / (passed + missed)) <= log(FALSE_RECOVERY)

    def _since(self, mark: Totals) -> Totals:
        return Totals(self._passed - mark.passed, self.missed - mark.missed, self._luck - mark.luck)
