"""Divides an upstream's extranonce2 among miners.

    upstream extranonce2 = salt || prefix || the miner's extranonce2

A miner is told only its prefix, as extranonce1. The upstream's extranonce1 and the salt are
folded into coinb1, so neither a change of pool nor a new salt disturbs it.
"""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from msgspec import Struct

from assay_stratum.job import Work

# The sizes that every known firmware takes. Rented hashrate needs the larger.
ROOMY_EXTRANONCE2 = 4
TIGHT_EXTRANONCE2 = 2
# Enough for 65,536 miners; a longer prefix would only fit fewer pools.
LONGEST_PREFIX = 2


@dataclass(frozen=True, slots=True)
class ExtranonceLayout:
    prefix_size: int
    extranonce2_size: int
    passed_through: bytes = b""
    """With no prefix, the one miner gets the upstream's extranonce1: some abort on an empty one."""

    @classmethod
    def plan(
        cls, work: Work, wanted: int | None, other_sizes: Iterable[int] = ()
    ) -> "ExtranonceLayout":
        """A layout that fits `work`, and if it can, the extranonce2 sizes of the other pools."""
        least = wanted or TIGHT_EXTRANONCE2
        if work.extranonce2_size <= least:
            return cls.whole(work.extranonce1, work.extranonce2_size)
        room = min([work.extranonce2_size, *(size for size in other_sizes if size > least)])
        size = wanted or (ROOMY_EXTRANONCE2 if room >= ROOMY_EXTRANONCE2 + 2 else least)
        # One of the spare bytes is kept for the salt, unless it is the only one.
        return cls(min(max(room - size - 1, 1), LONGEST_PREFIX), size)

    @classmethod
    def whole(cls, extranonce1: bytes, extranonce2_size: int) -> "ExtranonceLayout":
        return cls(0, extranonce2_size, extranonce1)

    @property
    def slots(self) -> int:
        return 1 << 8 * self.prefix_size

    @property
    def miner_bytes(self) -> int:
        """The size of a miner's extranonce1 and extranonce2 together."""
        return len(self.passed_through) + self.prefix_size + self.extranonce2_size

    def salt_size(self, work: Work) -> int:
        return work.extranonce2_size - self.prefix_size - self.extranonce2_size

    def fits(self, work: Work) -> bool:
        if self.prefix_size:
            return self.salt_size(work) >= 0
        return self == ExtranonceLayout.whole(work.extranonce1, work.extranonce2_size)


class ExtranonceSlot(Struct, frozen=True, array_like=True, gc=False):
    """One miner's part of the search space."""

    extranonce1: bytes
    extranonce2_size: int
    last_job: int = 0
    """The serial number of the last job that any holder of this slot was sent."""


class ExtranonceAllocator:
    def __init__(self, layout: ExtranonceLayout) -> None:
        self.layout = layout
        self._made = 0
        self._vacant: deque[ExtranonceSlot] = deque()

    def take(self, has_unseen_work: Callable[[int], bool]) -> ExtranonceSlot | None:
        """A vacated slot is given out again only once its new holder would not repeat the last."""
        layout = self.layout
        if self._vacant and has_unseen_work(self._vacant[0].last_job):
            return self._vacant.popleft()
        if self._made == layout.slots:
            self._vacant.rotate(-1)
            return None
        prefix = self._made.to_bytes(layout.prefix_size)
        self._made += 1
        return ExtranonceSlot(layout.passed_through + prefix, layout.extranonce2_size)

    def vacate(self, slot: ExtranonceSlot) -> None:
        self._vacant.append(slot)
