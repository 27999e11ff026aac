"""Matches a V2 pool's answers with shares. It refuses them singly, and accepts them in batches."""

from itertools import islice, takewhile
from typing import Generic, TypeVar

Share = TypeVar("Share")

_WRAP = 2**32


class Acknowledgements(Generic[Share]):
    def __init__(self) -> None:
        self._open: dict[int, Share] = {}
        """By a count that, unlike the sequence number, never wraps."""
        self._sent = 0
        self._covered = -1
        """The last share of the latest batch."""
        self._unplaced = 0
        """How many that batch accepted, while it is not known which."""

    def __len__(self) -> int:
        return len(self._open)

    def add(self, share: Share) -> int:
        """Returns its sequence number."""
        self._open[self._sent] = share
        self._sent += 1
        return (self._sent - 1) % _WRAP

    def refuse(self, sequence_number: int) -> tuple[Share | None, list[Share]]:
        """The share, and those which this shows to have been accepted."""
        return self._open.pop(self._count_of(sequence_number), None), self._place()

    def accept(self, last_sequence_number: int, count: int) -> tuple[list[Share], list[Share]]:
        """The shares that were accepted, and those that the pool has passed over."""
        earlier = self._take(self._batch()) if self._unplaced else []
        accepted, passed_over = earlier[: self._unplaced], earlier[self._unplaced :]
        self._covered = self._count_of(last_sequence_number)
        self._unplaced = count
        return accepted + self._place(), passed_over

    def abandon(self, keep: int) -> tuple[list[Share], list[Share]]:
        """Settle all but the newest `keep`, and return them as `accept` does."""
        given_up = self._take(list(islice(self._open, max(len(self._open) - keep, 0))))
        count, self._unplaced = self._unplaced, 0
        return given_up[:count], given_up[count:]

    def _place(self) -> list[Share]:
        """A batch that counts fewer shares than it covers may yet be explained by a refusal."""
        if not self._unplaced or len(batch := self._batch()) > self._unplaced:
            return []
        self._unplaced = 0
        return self._take(batch)

    def _batch(self) -> list[int]:
        return list(takewhile(self._covered.__ge__, self._open))

    def _take(self, counts: list[int]) -> list[Share]:
        return [self._open.pop(count) for count in counts]

    def _count_of(self, sequence_number: int) -> int:
        latest = self._sent - 1
        return latest - (latest - sequence_number) % _WRAP
