"""When a run of shares that fit a hypothesis can no longer be put down to luck.

A hash that the miner never tried is a random number, so a wrong hypothesis fits a share with a
chance that its target gives exactly, and fits a run of different shares with the product of
those chances. Any hypothesis may begin a run at any share, so `FALSE_FINDING` is divided among the
hypotheses by their weights, and a run that begins at a worker's n-th share gets 1 / (n (n + 1)) of
its hypothesis's part. Those fractions add up to 1: the bound holds however long a worker is
watched. Leaving a hypothesis untried on some shares only gives luck fewer runs to begin.
"""

from math import log2
from typing import NamedTuple

FALSE_FINDING = 1e-6
# A test that luck passes more often than this is not worth its hash.
WEAKEST_TEST = 0.5
# A solution or a mix that is right for some header is no luck, whatever the target. This is far
# more than the real chance.
LUCKY_PROOF = 2.0**-100


class Fit(NamedTuple):
    chance: float
    """That a share would fit if the hypothesis were wrong."""
    value: int | None
    """The proof of work that the hypothesis found, or None if the share does not fit."""


def chance_of(target: int) -> float:
    return (target + 1) * 2.0**-256


def bits_needed(hypotheses: float, start: int) -> float:
    """How unlikely evidence that begins at the `start`-th share must be, as a power of two."""
    return log2(hypotheses * start * (start + 1) / FALSE_FINDING)


class Run:
    """The latest shares, all of which fit one hypothesis."""

    __slots__ = ("_values", "bits", "start")

    def __init__(self, start: int) -> None:
        self.start = start
        self.bits = 0.0
        self._values: set[int] = set()

    def __len__(self) -> int:
        return len(self._values)

    def extend(self, chance: float, value: int) -> None:
        # One lucky share, sent again and again, is still one share.
        if value not in self._values:
            self._values.add(value)
            self.bits -= log2(chance)

    def is_convincing(self, hypotheses: float) -> bool:
        return self.bits >= bits_needed(hypotheses, self.start)


def bits_above_luck(passed: int, missed: int, expected: float) -> float:
    """How unlikely it is that so many guesses pass, if fewer are expected (Chernoff's bound)."""
    if passed <= expected:
        return 0.0
    outcomes = ((passed, max(expected, chance_of(0))), (missed, passed + missed - expected))
    return sum(count * log2(count / average) for count, average in outcomes if count)
