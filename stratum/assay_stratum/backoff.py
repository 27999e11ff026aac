"""Delays between attempts: doubling, and jittered so that a fleet does not return as one."""

from random import Random, SystemRandom

SYSTEM_RANDOM = SystemRandom()


class Backoff:
    def __init__(
        self, random: Random = SYSTEM_RANDOM, *, first: float = 0.25, longest: float = 15
    ) -> None:
        self._random = random
        self._first = first
        self._longest = longest
        self._next = first

    def after(self, lasted: float) -> float:
        """The delay after an attempt that held for `lasted` seconds."""
        if lasted > self._longest:
            self._next = self._first
        delay, self._next = self._next, min(2 * self._next, self._longest)
        return delay * self._random.uniform(0.75, 1)
