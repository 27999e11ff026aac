"""Remembers the shares that were accepted, by 64 bits of each one's hash.

Among ten million shares, a new one is mistaken for a duplicate less than once in 10**12.
"""

import secrets

from msgspec import Struct

from assay_validator import _fingerprints

# For each job's transactions. 10,000 miners at a share in 10 s take over an hour to reach it.
REMEMBERED_SHARES = 5_000_000

_SLOT_SIZE = 8
_FIRST_SLOTS = 16
# A table is doubled before it is fuller than this, since a crowded one is slow to search.
_HIGHEST_LOAD = 0.7
# A miner that knew this could choose shares that all fall into one slot.
_KEY = secrets.randbits(64)


class SeenState(Struct):
    key: int
    count: int
    table: bytearray


class SeenShares:
    """It never forgets. At `limit` shares it is crowded, and at twice as many it is full."""

    __slots__ = ("__weakref__", "_key", "_room", "_table", "count", "limit")

    def __init__(self, limit: int = REMEMBERED_SHARES) -> None:
        self.limit = limit
        self.count = 0
        self._table = bytearray()
        self._room = 0
        self._key = _KEY

    @property
    def is_crowded(self) -> bool:
        return self.count >= self.limit

    @property
    def is_full(self) -> bool:
        return self.count >= 2 * self.limit

    def add(self, values: list[bytes]) -> list[int]:
        """Returns the indexes of the values that had been seen before."""
        if self.count + len(values) > self._room:
            self._grow(self.count + len(values))
        repeats = _fingerprints.add(self._table, self._key, values)
        self.count += len(values) - len(repeats)
        return repeats

    def save(self) -> SeenState:
        return SeenState(self._key, self.count, self._table)

    @classmethod
    def resumed(cls, saved: SeenState, limit: int) -> "SeenShares":
        seen = cls(limit)
        seen.count = saved.count
        seen._key = saved.key
        seen._table = saved.table
        seen._room = int(len(saved.table) // _SLOT_SIZE * _HIGHEST_LOAD)
        return seen

    def _grow(self, count: int) -> None:
        slots = max(len(self._table) // _SLOT_SIZE, _FIRST_SLOTS)
        while slots * _HIGHEST_LOAD < count:
            slots *= 2
        larger = bytearray(slots * _SLOT_SIZE)
        _fingerprints.move(self._table, larger)
        self._table = larger
        self._room = int(slots * _HIGHEST_LOAD)


class RecentShares(SeenShares):
    """For a reader of records, which has no work to retire: it knows at least the last `limit`."""

    __slots__ = ("_newer", "_older")

    def __init__(self, limit: int) -> None:
        super().__init__(limit)
        self._older = self._newer = SeenShares(limit)

    def add(self, values: list[bytes]) -> list[int]:
        if self._newer.count >= self.limit:
            self._older = self._newer
            self._newer = SeenShares(self.limit)
        if self._newer is not self._older:
            self._newer.add(values)
        return self._older.add(values)

    def save_both(self) -> tuple[SeenState, SeenState]:
        return self._older.save(), self._newer.save()

    def resume_both(self, older: SeenState, newer: SeenState) -> None:
        self._older = SeenShares.resumed(older, self.limit)
        self._newer = SeenShares.resumed(newer, self.limit)
