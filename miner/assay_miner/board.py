"""Where the event loop and the scanning threads meet: work goes one way, finds the other."""

import threading
from collections import deque
from collections.abc import Callable, Sequence

from assay_miner.assignment import Assignment, Find, Stretch
from assay_miner.search import Search

# Finds not yet submitted at which scanning pauses: the pool sets the pace, and memory stays flat.
MOST_WAITING = 256
# Jobs whose finds are still submitted. A find is seconds old at most, and jobs come slower.
MOST_LIVE_JOBS = 32


class Board:
    def __init__(self, on_finds: Callable[[], object]) -> None:
        self._on_finds = on_finds
        self._changed = threading.Condition()
        self._search = Search()
        self._current: Assignment | None = None
        self._live: dict[str, Assignment] = {}
        self._finds: deque[Find] = deque()
        self.closed = threading.Event()

    def assign(self, assignment: Assignment | None, *, clean: bool) -> None:
        """None stops the scanning. If `clean`, finds on other work are no longer good."""
        if clean:
            self._live.clear()
        if assignment:
            self._live.pop(assignment.told.job.id, None)
            self._live[assignment.told.job.id] = assignment
        if len(self._live) > MOST_LIVE_JOBS:
            del self._live[next(iter(self._live))]
        with self._changed:
            self._current = assignment
            self._changed.notify_all()

    def is_good(self, find: Find) -> bool:
        assignment = self._live.get(find.stretch.assignment.told.job.id)
        return assignment is not None and assignment.admits(find)

    def next_find(self) -> Find | None:
        with self._changed:
            if len(self._finds) == MOST_WAITING:
                self._changed.notify_all()
            return self._finds.popleft() if self._finds else None

    def close(self) -> None:
        with self._changed:
            self.closed.set()
            self._changed.notify_all()

    # The scanning threads call only the methods below.

    def take(self, most: int, *, wait: bool) -> Stretch | None:
        """None once closed, or if there is nothing to do just now and `wait` is false."""
        with self._changed:
            while not self.closed.is_set():
                wanted = self._current if len(self._finds) < MOST_WAITING else None
                stretch = self._search.take(wanted, most) if wanted else None
                if stretch or not wait:
                    return stretch
                self._changed.wait()
        return None

    def post(self, finds: Sequence[Find]) -> None:
        if finds:
            with self._changed:
                self._finds.extend(finds)
            self._on_finds()
