"""Divides an upstream's extranonce2 among miners.

    upstream extranonce2 = salt || prefix || the miner's extranonce2

A miner is told only its prefix, as extranonce1. The upstream's extranonce1 and the salt are
folded into coinb1, so neither a change of pool nor a new salt disturbs it.

On a chain with no coinbase there is nothing to fold into, and so no salt. The upstream's
extranonce1 is passed through, ahead of the prefix.
"""

from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count

from msgspec import Struct

from assay_proxy.jobs.prefixes import Prefixes
from assay_proxy.upstream.connection import TIGHT_EXTRANONCE2
from assay_stratum.job import Work

# Every known firmware takes this size too, and rented hashrate needs it.
ROOMY_EXTRANONCE2 = 4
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
    def extending(cls, work: Work, longest_extranonce1: int) -> "ExtranonceLayout":
        """For a chain with no coinbase. Where there is no room, the one miner has it whole."""
        room = min(longest_extranonce1 - len(work.extranonce1), work.extranonce2_size)
        size = max(min(room, LONGEST_PREFIX), 0)
        return cls(size, work.extranonce2_size - size, work.extranonce1)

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
        if self.folds(work):
            return self.salt_size(work) >= 0
        return self.passed_through == work.extranonce1 and self.salt_size(work) == 0

    def folds(self, work: Work) -> bool:
        """Whether the upstream's extranonce1 goes into coinb1."""
        return self.prefix_size > 0 and work.job.has_coinbase


class ExtranonceSlot(Struct, frozen=True, array_like=True, gc=False):
    """One miner's part of the search space."""

    extranonce1: bytes
    extranonce2_size: int
    last_job: int = 0
    """The serial number of the last job that any holder of this slot was sent."""

    @property
    def layout(self) -> ExtranonceLayout:
        """That in which its extranonce1 is a prefix, so that it can be taken to any pool."""
        return ExtranonceLayout(len(self.extranonce1), self.extranonce2_size)


class ExtranonceAllocator:
    """The slots of one upstream connection."""

    def __init__(self, layout: ExtranonceLayout, prefixes: Prefixes | None = None) -> None:
        self.layout = layout
        self._prefixes = prefixes or Prefixes()
        self._held: set[bytes] = set()
        self._vacant: OrderedDict[bytes, ExtranonceSlot] = OrderedDict()

    def take(self, has_unseen_work: Callable[[int], bool]) -> ExtranonceSlot | None:
        """A vacated slot is given out again only once its new holder would not repeat the last."""
        layout, oldest = self.layout, next(iter(self._vacant.values()), None)
        if oldest and has_unseen_work(oldest.last_job):
            return self.claim(oldest)
        slots, start = layout.slots, layout.passed_through
        while len(self._held) + len(self._vacant) < self._prefixes.capacity(slots, start):
            extranonce1 = start + self._prefixes.take(slots, start).to_bytes(layout.prefix_size)
            if extranonce1 not in self._held and extranonce1 not in self._vacant:
                self._held.add(extranonce1)
                return ExtranonceSlot(extranonce1, layout.extranonce2_size)
        if oldest:
            self._vacant.move_to_end(oldest.extranonce1)
        return None

    def is_free(self, slot: ExtranonceSlot) -> bool:
        return slot.layout == self.layout and slot.extranonce1 not in self._held

    def last_job_of(self, slot: ExtranonceSlot) -> int:
        vacated = self._vacant.get(slot.extranonce1)
        return vacated.last_job if vacated else 0

    def claim(self, slot: ExtranonceSlot) -> ExtranonceSlot:
        """Take the very slot that a miner has been told. It comes back as it was left here."""
        self._held.add(slot.extranonce1)
        unused = ExtranonceSlot(slot.extranonce1, slot.extranonce2_size)
        return self._vacant.pop(slot.extranonce1, unused)

    def vacate(self, slot: ExtranonceSlot) -> None:
        self._held.discard(slot.extranonce1)
        self._vacant[slot.extranonce1] = slot


class PortSlots:
    """Slots for miners whose route is not yet known.

    Two miners with one prefix cannot share an upstream connection, so no prefix is given twice
    until all have been given once.
    """

    def __init__(self, layout: ExtranonceLayout, held: Iterable[ExtranonceSlot]) -> None:
        self.layout = layout
        self._numbers = count()
        self._passed_over = Counter(slot.extranonce1 for slot in held if slot.layout == layout)
        self._returned: deque[bytes] = deque()

    def take(self) -> ExtranonceSlot:
        layout = self.layout
        while not self._returned:
            prefix = (next(self._numbers) % layout.slots).to_bytes(layout.prefix_size)
            if self._passed_over[prefix]:
                self._passed_over[prefix] -= 1
            else:
                self._returned.append(prefix)
        return ExtranonceSlot(self._returned.popleft(), layout.extranonce2_size)

    def give_back(self, slot: ExtranonceSlot) -> None:
        if slot.layout == self.layout:
            self._returned.append(slot.extranonce1)
