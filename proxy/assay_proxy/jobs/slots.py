"""A slot is one miner's part of a search space. It remembers what its holders were given."""

from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import count

from msgspec import Struct

from assay_proxy.jobs.extranonce import ExtranonceLayout
from assay_stratum.dialects.bitcoin import Extranonce

# A miner may hear of work a little before this process does, so a price stands only after this.
NOTICE_SECONDS = 1.0
PRICES_KEPT = 16
OPENING_PRICE = 0.0
"""Among a slot's prices, this stands for whichever a job opens with."""
# By then the pools have moved on, so a prefix that was given back is as good as new.
REST_SECONDS = 120


class Slot(Struct, gc=False):
    extranonce1: bytes
    last_job: int = 0
    """The serial of the last job that any holder was sent."""
    prices: tuple[tuple[float, float], ...] = ()
    """Its standing prices, the newest first, each after the time from which it stands."""

    def price_at(self, time: float) -> float | None:
        """None if it has been forgotten."""
        for since, price in self.prices:
            if since <= time:
                return price
        return OPENING_PRICE if len(self.prices) < PRICES_KEPT else None

    def stand_at(self, price: float, clock: Callable[[], float]) -> None:
        if price != (self.prices[0][1] if self.prices else OPENING_PRICE):
            self.prices = ((clock() + NOTICE_SECONDS, price), *self.prices[: PRICES_KEPT - 1])

    def vacated(self, clock: Callable[[], float]) -> "Slot":
        """As its next holder is to get it. The last holder keeps this one, for its late shares."""
        slot = Slot(self.extranonce1, self.last_job, self.prices)
        slot.stand_at(OPENING_PRICE, clock)
        return slot


_UNUSED = Slot(b"")


class Slots:
    """Those of one layout, on one connection."""

    def __init__(self, number: int, layout: ExtranonceLayout, clock: Callable[[], float]) -> None:
        self.id = number
        self.layout = layout
        self.held: dict[bytes, Slot] = {}
        self.vacant: OrderedDict[bytes, Slot] = OrderedDict()
        self._clock = clock
        self._capacity = layout.slots
        self._numbers: Iterator[int] = count()

    def take(
        self, is_fresh: Callable[[Slot], bool], has_job: Callable[[Slot], bool]
    ) -> Slot | None:
        """The work in hand is new to a slot that `is_fresh`. For others, `has_job` makes it so.

        That uses up salts, so it comes last. A rig that keeps reconnecting then takes none.
        """
        oldest = next(iter(self.vacant.values())) if self.vacant else None
        if oldest and is_fresh(oldest):
            return self.claim(oldest.extranonce1)
        if len(self.held) + len(self.vacant) < self._capacity:
            return self._take_unused() if is_fresh(_UNUSED) or has_job(_UNUSED) else None
        if oldest and has_job(oldest):
            return self.claim(oldest.extranonce1)
        if oldest:
            self.vacant.move_to_end(oldest.extranonce1)
        return None

    def peek(self, extranonce1: bytes) -> Slot:
        return self.vacant.get(extranonce1) or Slot(extranonce1)

    def claim(self, extranonce1: bytes) -> Slot:
        return self.hold(self.peek(extranonce1))

    def hold(self, slot: Slot) -> Slot:
        self.vacant.pop(slot.extranonce1, None)
        self.held[slot.extranonce1] = slot
        return slot

    def vacate(self, slot: Slot) -> None:
        if self.held.pop(slot.extranonce1, None):
            self.vacant[slot.extranonce1] = slot.vacated(self._clock)

    def give_up(self, slot: Slot) -> bool:
        """The pool has had this slot's shares from someone else. False if no other would help."""
        return False

    def _take_unused(self) -> Slot:
        start, size = self.layout.passed_through or b"", self.layout.prefix_size
        while True:
            extranonce1 = start + (next(self._numbers) % (1 << 8 * size)).to_bytes(size)
            if extranonce1 not in self.held and extranonce1 not in self.vacant:
                slot = self.held[extranonce1] = Slot(extranonce1)
                return slot


class PortPrefixes:
    """For miners whose route is not yet known, in a search space that travels.

    Two miners with one prefix cannot share an upstream connection, so no prefix is given to a
    second miner until all are taken.
    """

    def __init__(
        self, layout: ExtranonceLayout, held: Iterable[Extranonce], clock: Callable[[], float]
    ) -> None:
        self.layout = layout
        self._clock = clock
        self._next = 0
        self._passed_over = Counter(it[0] for it in held if ExtranonceLayout.folding(it) == layout)
        self._returned: deque[tuple[float, bytes]] = deque()

    def take(self) -> Extranonce:
        layout, returned = self.layout, self._returned
        while True:
            is_exhausted = self._next >= layout.slots
            if returned and (is_exhausted or self._clock() - returned[0][0] > REST_SECONDS):
                return returned.popleft()[1], layout.extranonce2_size
            prefix = (self._next % layout.slots).to_bytes(layout.prefix_size)
            self._next += 1
            if not self._passed_over[prefix]:
                return prefix, layout.extranonce2_size
            self._passed_over[prefix] -= 1

    def give_back(self, extranonce: Extranonce) -> None:
        if ExtranonceLayout.folding(extranonce) == self.layout:
            self._returned.append((self._clock(), extranonce[0]))
