"""Decides which workers get series of their own in /metrics, and keeps those monotonic.

Miners choose their names, so the number of series is capped and the rest are summed as `OTHERS`.
The daemon forgets workers, and a sum over those it remembers would fall; so every series adds
up increments instead.
"""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from assay_proxy.slices import slices
from assay_proxy.snapshot import WorkerState
from assay_stratum.text import printable

OTHERS = "(others)"
# Seconds after its last share at which a worker that has left makes room for another.
RETIRE_SECONDS = 3600

PortAndWorker = tuple[str, str]


class Series(Struct, gc=False):
    accepted: int = 0
    rejected: int = 0
    work: float = 0.0
    hashrate: float = 0.0


class WorkerSeries:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._counted: dict[str, dict[str, WorkerState]] = defaultdict(dict)
        """By port and name, as they were at the last scrape."""
        self._named: dict[PortAndWorker, Series] = {}
        self._others: dict[PortAndWorker, Series] = defaultdict(Series)

    async def update(
        self, workers: Sequence[WorkerState], now: float
    ) -> dict[PortAndWorker, Series]:
        """The series to export, by their labels. Calls must not overlap."""
        counted: dict[str, dict[str, WorkerState]] = defaultdict(dict)
        present: set[PortAndWorker] = set()
        for series in (self._named | self._others).values():
            series.hashrate = 0.0
        async for turn in slices(workers):
            for worker in turn:
                labels = worker.port, printable(worker.worker)
                is_present = worker.connections or now - (worker.last_share or 0) < RETIRE_SECONDS
                has_room = labels in self._named or len(self._named) < self._limit
                if is_present and has_room and worker.worker != OTHERS:
                    present.add(labels)
                    self._named.setdefault(labels, Series())
                # Each old state is freed here, since freeing them all at once would take long.
                before = self._counted[worker.port].pop(worker.worker, None)
                _add(self._series_for(labels), worker, before)
                counted[worker.port][worker.worker] = worker
        self._counted = counted
        self._named = {labels: self._named[labels] for labels in self._named if labels in present}
        return self._named | self._others

    def _series_for(self, labels: PortAndWorker) -> Series:
        return self._named.get(labels) or self._others[labels[0], OTHERS]


def _add(series: Series, worker: WorkerState, before: WorkerState | None) -> None:
    # Counts fall when a process restarts, or when a forgotten worker comes back.
    series.accepted += max(worker.accepted - (before.accepted if before else 0), 0)
    series.rejected += max(worker.rejected - (before.rejected if before else 0), 0)
    series.work += max(worker.work - (before.work if before else 0), 0.0)
    series.hashrate += worker.hashrate
