"""How often a miner's shares miss, and whether it has recovered."""

from collections import deque
from math import log

# Rates are taken over this many of the latest bad shares that were examined.
RATE_WINDOW = 32
# A miner has recovered when its fault would let so many pass in a row once in 1,000 times.
FALSE_RECOVERY = 1e-3
FEWEST_FOR_RECOVERY = 5


class Tally:
    def __init__(self, passed: int) -> None:
        self.passed, self.missed = passed, 0
        self.passed_in_a_row = 0
        self._marks = deque([(0, 0)], RATE_WINDOW)

    def add_pass(self) -> None:
        self.passed += 1
        self.passed_in_a_row += 1

    def add_miss(self) -> None:
        self.missed += 1
        self.passed_in_a_row = 0

    def mark(self) -> None:
        self._marks.append((self.passed, self.missed))

    def recent(self) -> tuple[int, int]:
        """Shares passed and missed within the window."""
        passed, missed = self._marks[0]
        return self.passed - passed, self.missed - missed

    def has_recovered(self) -> bool:
        if self.passed_in_a_row < FEWEST_FOR_RECOVERY:
            return False
        # From the second mark, so that a good past does not slow the recovery from a sudden fault.
        passed, missed = self._marks[min(1, len(self._marks) - 1)]
        passed = max(self.passed - self.passed_in_a_row - passed, 0) + 1
        missed = self.missed - missed + 1
        return self.passed_in_a_row * log(passed / (passed + missed)) <= log(FALSE_RECOVERY)
