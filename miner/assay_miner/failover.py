"""Keeps the miner on the best pool that works.

A backup is connected only once the pool before it has failed. Better pools go on being tried,
and one takes over again when it has held for a while, so that a flapping pool costs no work.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from time import monotonic
from typing import NoReturn, Protocol

from assay_miner.settings import MinerSettings, Pool
from assay_stratum.client import Answer, Event, Notice
from assay_stratum.errors import PoolError
from assay_stratum.job import Work
from assay_stratum.link import Backoff, PoolLink

# How often, in seconds, the choice of pool is looked at when nothing has prompted it.
REVIEW_SECONDS = 0.25


@dataclass(eq=False, slots=True)
class Connection:
    pool: Pool
    link: PoolLink
    task: asyncio.Task[NoReturn] | None = None
    work: Work | None = None
    working_since: float = 0.0
    failed: bool = False
    """Whether it has failed since it last gave work."""
    failures: int = 0


class Listener(Protocol):
    def work_on(self, work: Work | None, *, clean: bool) -> None: ...
    def hear_answer(self, answer: Answer) -> None: ...


class Failover:
    def __init__(
        self,
        settings: MinerSettings,
        version_mask: int,
        listener: Listener,
        announce: Callable[[str, str], object],
    ) -> None:
        link = partial(
            PoolLink,
            version_mask=version_mask,
            ca_file=settings.ca_file,
            patience=settings.patience,
        )
        self.connections = [
            Connection(pool, link(pool.address, settings.algorithm, pool.login))
            for pool in settings.pools
        ]
        self.active: Connection | None = None
        self._return_after, self._listener = settings.return_after, listener
        self._announce = announce
        self._prompt = asyncio.Event()

    @property
    def unanswered(self) -> int:
        return sum(connection.link.unanswered for connection in self.connections)

    async def run(self) -> NoReturn:
        async with asyncio.TaskGroup() as tasks:
            while True:
                self._prompt.clear()
                self._choose()
                self._connect_as_needed(tasks)
                review = asyncio.get_running_loop().call_later(REVIEW_SECONDS, self._prompt.set)
                await self._prompt.wait()
                review.cancel()

    def _connect_as_needed(self, tasks: asyncio.TaskGroup) -> None:
        needed = True
        for connection in self.connections:
            if needed and connection.task is None:
                connection.task = tasks.create_task(self._keep_connected(connection))
            elif connection.task and not needed and self._can_spare(connection):
                connection.task.cancel()
                connection.task, connection.work, connection.failed = None, None, False
            needed = needed and connection.failed and connection is not self.active

    def _can_spare(self, connection: Connection) -> bool:
        better = self.connections[: self.connections.index(connection)]
        return self.active in better and not connection.link.unanswered

    async def _keep_connected(self, connection: Connection) -> NoReturn:
        backoff, address = Backoff(), connection.pool.address
        while True:
            started = monotonic()
            try:
                await connection.link.run(partial(self._hear, connection))
            except PoolError as error:
                self._announce(f"{address} failed", f"{address}: {error}")
            connection.work, connection.failed = None, True
            connection.failures += 1
            self._choose()
            self._prompt.set()
            await asyncio.sleep(backoff.after(monotonic() - started))

    def _hear(self, connection: Connection, event: Event) -> None:
        match event:
            case Work():
                if connection.work is None:
                    connection.working_since, connection.failed = monotonic(), False
                connection.work = event
                if connection is self.active:
                    self._listener.work_on(event, clean=event.job.clean)
                else:
                    self._choose()
            case Answer():
                self._listener.hear_answer(event)
            case Notice(text, nonsense):
                kind = "sent nonsense" if nonsense else "says"
                self._announce(kind, f"{connection.pool.address} {kind}: {text}")

    def _choose(self) -> None:
        working = [connection for connection in self.connections if connection.work]
        if self.active in working:
            settled = monotonic() - self._return_after
            working = [c for c in working if c is self.active or c.working_since <= settled]
        best = working[0] if working else None
        if best is not self.active:
            self.active = best
            if best:
                self._announce(f"{best.pool.address} chosen", f"mining on {best.pool.address}")
            self._listener.work_on(best.work if best else None, clean=True)
