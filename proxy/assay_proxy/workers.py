"""Running totals for each worker name on a port. The ledger keeps the lasting ones."""

from itertools import islice
from math import exp

# Hashrate is a moving average with this time constant, in seconds.
HASHRATE_SECONDS = 120
# A worker with no connection is listed for this long.
ABSENT_SECONDS = 3600


class WorkRate:
    """Work per second, averaged so that it is right from the first sample on."""

    __slots__ = ("_counted", "_seconds", "_work")

    def __init__(self) -> None:
        self._counted = self._work = self._seconds = 0.0

    def update(self, total: float, elapsed: float) -> None:
        fade = exp(-elapsed / HASHRATE_SECONDS)
        self._work = self._work * fade + total - self._counted
        self._seconds = self._seconds * fade + elapsed
        self._counted = total

    @property
    def per_second(self) -> float:
        return self._work / self._seconds if self._seconds else 0.0


class Worker:
    __slots__ = (
        "accepted",
        "agent",
        "connections",
        "credit",
        "difficulty",
        "entry",
        "last_share",
        "name",
        "noted",
        "rate",
        "rejected",
        "work",
    )

    def __init__(self, name: str) -> None:
        self.name, self.agent = name, ""
        self.connections = self.accepted = self.rejected = self.noted = 0
        self.difficulty = self.work = 0.0
        self.last_share: float | None = None
        self.rate = WorkRate()
        self.credit, self.entry = 0.0, b""
        """The last accepted share's difficulty and ledger line, likely to serve the next too."""


class Workers:
    def __init__(self) -> None:
        self.by_name: dict[str, Worker] = {}
        self._left_at: dict[str, float] = {}

    def join(self, name: str, limit: int) -> Worker:
        """Room is made by forgetting the longest absent. A connected worker is always listed."""
        if name not in self.by_name:
            self._forget(list(islice(self._left_at, max(len(self.by_name) + 1 - limit, 0))))
            self.by_name[name] = Worker(name)
        self._left_at.pop(name, None)
        worker = self.by_name[name]
        worker.connections += 1
        return worker

    def leave(self, worker: Worker, now: float) -> None:
        worker.connections -= 1
        if worker.connections:
            return
        if worker.accepted or worker.rejected:
            self._left_at[worker.name] = now
        else:
            del self.by_name[worker.name]

    def update(self, now: float, elapsed: float) -> None:
        self._forget([name for name, left in self._left_at.items() if now - left > ABSENT_SECONDS])
        for worker in self.by_name.values():
            worker.rate.update(worker.work, elapsed)
            if worker.accepted != worker.noted:
                worker.noted, worker.last_share = worker.accepted, now

    def _forget(self, names: list[str]) -> None:
        for name in names:
            del self.by_name[name], self._left_at[name]
