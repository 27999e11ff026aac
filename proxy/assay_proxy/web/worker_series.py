"""Decides which workers get series of their own in /metrics, and keeps those monotonic.

Miners choose their names, so the number of series is capped and the rest are summed as `OTHERS`.
The daemon forgets workers, and a sum over those it remembers would fall; so every series adds
up increments instead.
"""

from collections.abc import Sequence

from msgspec import Struct

from assay_proxy.slices import slices
from assay_proxy.snapshot import WorkerState
from assay_stratum.text import printable

OTHERS = "(others)"
# Seconds after its last share at which a worker that has left makes room for another.
RETIRE_SECONDS = 3600
WORKERS_IN_A_TURN = 400

PortAndWorker = tuple[str, str]
Counts = tuple[int, int, float]
_NOTHING: Counts = (0, 0, 0.0)


class Series(Struct, gc=False):
    accepted: int = 0
    rejected: int = 0
    work: float = 0.0
    hashrate: float = 0.0


class WorkerSeries:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._counted: dict[PortAndWorker, Counts] = {}
        self._named: dict[PortAndWorker, Series] = {}
        self._others: dict[PortAndWorker, Series] = {}

    async def update(
        self, workers: Sequence[WorkerState], now: float
    ) -> dict[PortAndWorker, Series]:
        """The series to export, by their labels. Calls must not overlap."""
        counted: dict[PortAndWorker, Counts] = {}
        present: set[PortAndWorker] = set()
        for series in (self._named | self._others).values():
            series.hashrate = 0.0
        async for turn in slices(workers, WORKERS_IN_A_TURN):
            for worker in turn:
                key = worker.port, worker.worker
                labels = worker.port, printable(worker.worker)
                is_present = worker.connections or now - (worker.last_share or 0) < RETIRE_SECONDS
                if is_present and worker.worker != OTHERS:
                    present.add(labels)
                    if labels not in self._named and len(self._named) < self._limit:
                        self._named[labels] = Series()
                _add(self._series_for(labels), worker, self._counted.get(key, _NOTHING))
                counted[key] = worker.accepted, worker.rejected, worker.work
        self._counted = counted
        self._named = {labels: self._named[labels] for labels in self._named if labels in present}
        return self._named | self._others

    def _series_for(self, labels: PortAndWorker) -> Series:
        return self._named.get(labels) or self._others.setdefault((labels[0], OTHERS), Series())


def _add(series: Series, worker: WorkerState, before: Counts) -> None:
    # Counts fall when a process restarts, or when a forgotten worker comes back.
    series.accepted += max(worker.accepted - before[0], 0)
    series.rejected += max(worker.rejected - before[1], 0)
    series.work += max(worker.work - before[2], 0.0)
    series.hashrate += worker.hashrate
