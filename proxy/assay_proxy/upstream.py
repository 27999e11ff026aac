"""An upstream as a port knows it, and one lane's connection to it."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic
from typing import TYPE_CHECKING

import structlog

from assay_proxy.config.settings import UpstreamSettings
from assay_proxy.sources.interface import (
    Outcome,
    SavedBlock,
    Solution,
    SourceError,
    UnusableSourceError,
    WorkSource,
)
from assay_stratum.job import Work
from assay_stratum.link import Backoff

if TYPE_CHECKING:
    from assay_proxy.lane import Lane

log = structlog.get_logger()

# Each failure doubles the time for which a pool must be up to get its miners back, up to this.
# A pool that stays up as long is forgiven.
LONGEST_PROBATION = 300
# How long a connection that is being closed waits for the answers to its last shares.
DRAIN_SECONDS = 5


@dataclass(eq=False)
class Upstream:
    name: str
    settings: UpstreamSettings
    shares: dict[str, int] = field(
        default_factory=lambda: {"accepted": 0, "rejected": 0, "unanswered": 0}
    )
    accepted_work: float = 0.0
    failures: int = 0
    error: str | None = None
    is_barren: bool = False
    """Whether the latest attempt to connect ended before any work came."""
    last_work: Work | None = None
    """Kept through an outage: miners are seated so that they could follow to this pool."""


class Feed:
    """Keeps a work source connected, and tells its lane what happens."""

    def __init__(self, lane: Lane, upstream: Upstream, source: WorkSource) -> None:
        self.upstream, self.source = upstream, source
        self.work: Work | None = None
        self.has_failed = False
        self.needed_at = monotonic()
        self._lane, self._up_at, self._outages = lane, 0.0, 0
        self._log = log.bind(port=lane.port.name, upstream=upstream.name)
        self._task = asyncio.create_task(self._stay_connected())

    def is_steady(self, delay: float) -> bool:
        probation = min(delay * 2 ** min(max(self._outages - 1, 0), 16), LONGEST_PROBATION)
        return monotonic() - self._up_at >= max(probation, delay)

    async def close(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.source.drain(), DRAIN_SECONDS)
        self._task.cancel()
        await asyncio.wait([self._task])

    def subscribed(self, extranonce1: bytes, extranonce2_size: int) -> None:
        self._lane.subscribed(extranonce1, extranonce2_size)

    def offered(self, work: Work) -> None:
        wanted = self._lane.port.settings.extranonce2_size or 1
        if work.extranonce2_size < wanted:
            raise SourceError(
                f"its extranonce2 has {work.extranonce2_size} bytes, and miners need {wanted}"
            )
        previous, self.work = self.work, work
        self.upstream.last_work, self.upstream.error, self.upstream.is_barren = work, None, False
        if previous is None:
            self._up_at = monotonic()
            self._log.info("upstream is up", difficulty=work.difficulty)
        self._lane.offered(self, work, previous)

    def answered(self, solution: Solution | SavedBlock, outcome: Outcome) -> None:
        self._lane.port.accounts.answered(self.upstream, solution, outcome)

    async def _stay_connected(self) -> None:
        backoff = Backoff()
        while True:
            started = monotonic()
            try:
                await self.source.run(self)
            except SourceError as error:
                self._failed(error)
            except Exception as error:  # No fault in one source may end its reconnecting.
                self._log.exception("upstream connection crashed")
                self._failed(error)
            await asyncio.sleep(backoff.after(monotonic() - started))

    def _failed(self, error: Exception) -> None:
        upstream, port = self.upstream, self._lane.port
        # An unsplit port may first try an upstream months after start-up.
        at_start = not (upstream.failures or upstream.last_work or port.settings.unsplit)
        if isinstance(error, UnusableSourceError) and at_start:
            port.daemon.give_up(f"{upstream.name}: {error}")
        if self.work:
            forgiven = monotonic() - self._up_at > LONGEST_PROBATION
            self._outages = 1 if forgiven else self._outages + 1
        if self.work or upstream.error != str(error):
            self._log.warning("upstream is down", cause=str(error))
        upstream.failures += 1
        upstream.is_barren = self.work is None
        upstream.error, self.work, self.has_failed = str(error), None, True
        self._lane.lost(self)
