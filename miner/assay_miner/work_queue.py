"""Where the event loop and the scanning threads meet: work goes one way, solutions the other."""

import threading
from collections import deque
from collections.abc import Callable, Sequence

from cachetools import FIFOCache

from assay_miner.assignment import Assignment, NonceRange, Solution
from assay_miner.search import Search

# Scanning pauses at this many unsubmitted solutions, so that the pool sets the pace.
MOST_WAITING = 256
# Jobs whose solutions are still submitted. One is seconds old at most, and jobs come slower.
MOST_LIVE_JOBS = 32


class WorkQueue:
    def __init__(self, on_solutions: Callable[[], object]) -> None:
        self._on_solutions = on_solutions
        self._changed = threading.Condition()
        self._search = Search()
        self._current: Assignment | None = None
        self._live: FIFOCache[str, Assignment] = FIFOCache(MOST_LIVE_JOBS)
        self._solutions: deque[Solution] = deque()
        self.closed = threading.Event()

    def assign(self, assignment: Assignment | None, *, clean: bool) -> None:
        """None stops the scanning. If `clean`, solutions on other work are no longer good."""
        if clean:
            self._live.clear()
        if assignment:
            self._live[assignment.told.job.id] = assignment
        with self._changed:
            self._current = assignment
            self._changed.notify_all()

    def is_good(self, solution: Solution) -> bool:
        assignment = self._live.get(solution.nonces.assignment.told.job.id)
        return assignment is not None and assignment.admits(solution)

    def next_solution(self) -> Solution | None:
        with self._changed:
            if len(self._solutions) == MOST_WAITING:
                self._changed.notify_all()
            return self._solutions.popleft() if self._solutions else None

    def close(self) -> None:
        with self._changed:
            self.closed.set()
            self._changed.notify_all()

    # The scanning threads call only the methods below.

    def take(self, most: int, *, wait: bool) -> NonceRange | None:
        """None once closed, or if there is nothing to do just now and `wait` is false."""
        with self._changed:
            while not self.closed.is_set():
                wanted = self._current if len(self._solutions) < MOST_WAITING else None
                nonces = self._search.take(wanted, most) if wanted else None
                if nonces or not wait:
                    return nonces
                self._changed.wait()
        return None

    def post(self, solutions: Sequence[Solution]) -> None:
        if solutions:
            with self._changed:
                self._solutions.extend(solutions)
            self._on_solutions()
