"""A moving average of work."""

from math import exp

from msgspec import Struct

# The average's time constant, in seconds.
HASHRATE_SECONDS = 120


class WorkRate(Struct, gc=False):
    """It is right from the first sample on."""

    work: float = 0.0
    seconds: float = 0.0

    def add(self, work: float, elapsed: float) -> None:
        fade = exp(-elapsed / HASHRATE_SECONDS)
        self.seconds = self.seconds * fade + elapsed
        if work or self.work:
            self.work = self.work * fade + work

    @property
    def per_second(self) -> float:
        return self.work / self.seconds if self.seconds else 0.0
