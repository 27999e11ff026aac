"""Finds the difficulty at which a miner sends one share in each interval.

Shares arrive at random, so their count is weighed as evidence: the difficulty moves only when
the rate is, beyond reasonable doubt, outside a band that is wider than the step between two
difficulties. A rate that is far off shows within a second, and one that is right stays put.
"""

from math import log, log2

from msgspec import Struct

# The band: rates up to this factor from the wanted one are left alone.
TOLERANCE = 1.5
# The log-likelihood ratio that counts as beyond doubt.
PROOF = 7.0
# Just after a search the difficulty is only a guess, and less is needed to better it.
LEARNING_INTERVALS = 12
LEARNING_PROOF = 1.0
# Intervals of history, after which the older half is forgotten.
MEMORY = 48
# Until its first share nothing is known of a miner, so silence lowers the difficulty steeply.
SEARCH_INTERVALS = 1.5
SEARCH_STEP = 64
# Later, only a silence that chance can hardly explain starts the search again.
SILENT_INTERVALS = 12


class Vardiff(Struct, gc=False):
    has_found: bool = False
    """Whether a share has come since the search began."""
    learning: float = LEARNING_INTERVALS
    work: float = 0.0
    intervals: float = 0.0
    silence: float = 0.0

    def restart(self) -> None:
        """Call when the miner has been given another difficulty."""
        self.work = 0.0
        self.intervals = 0.0
        self.silence = 0.0

    def advise(self, difficulty: float, work: float, intervals: float) -> float:
        """The difficulty to use, given that `intervals` have passed and brought `work`."""
        self.work += work
        self.intervals += intervals
        self.learning -= intervals
        self.silence = 0 if work else self.silence + intervals
        self.has_found = self.has_found or work > 0
        if self.silence >= (SILENT_INTERVALS if self.has_found else SEARCH_INTERVALS):
            self.has_found = False
            self.learning = LEARNING_INTERVALS
            return power_of_two(difficulty / SEARCH_STEP)
        shares, wanted = self.work / difficulty, self.intervals
        if wanted > MEMORY:
            self.work /= 2
            self.intervals /= 2
        if not wanted:
            return difficulty
        # Half a share stands for none, which has no logarithm and suggests no difficulty.
        shares = max(shares, min(0.5, wanted))
        nearest_tolerable = min(max(shares, wanted / TOLERANCE), wanted * TOLERANCE)
        evidence = shares * log(shares / nearest_tolerable) - (shares - nearest_tolerable)
        if evidence < (LEARNING_PROOF if self.learning > 0 and wanted >= 1 else PROOF):
            return difficulty
        return power_of_two(difficulty * shares / wanted)


def power_of_two(difficulty: float) -> float:
    """Some firmware truncates a difficulty, or keeps only its highest bit."""
    return 2.0 ** round(log2(min(max(difficulty, 1e-300), 1e300)))
