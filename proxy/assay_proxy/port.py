"""One stratum port: its miners, and the lanes that take them to its upstreams."""

from __future__ import annotations

import asyncio
import socket
import time
from typing import TYPE_CHECKING

import structlog

from assay_proxy.accounts import Accounts
from assay_proxy.admission import is_listed
from assay_proxy.config.settings import PortSettings
from assay_proxy.door import Door, tls_context
from assay_proxy.extranonce import Seat
from assay_proxy.judging import ShareQueue
from assay_proxy.lane import Lane
from assay_proxy.miner import Miner
from assay_proxy.sources.interface import WorkSource
from assay_proxy.sources.opening import upstream_names
from assay_proxy.upstream import Upstream
from assay_proxy.workers import Workers
from assay_stratum.address import host_and_port
from assay_stratum.job import USUAL_VERSION_MASK
from assay_validator import Validator

if TYPE_CHECKING:
    from assay_proxy.daemon import Daemon

log = structlog.get_logger()

DISCONNECT_CAUSES = (
    "bad-opening",
    "banned",
    "errors",
    "handshake-timeout",
    "idle",
    "long-line",
    "no-upstream",
    "not-allowed",
    "not-reading",
    "operator",
    "reseated",
    "too-many",
)
# How long an extra upstream connection is kept with no miner on it.
EMPTY_LANE_SECONDS = 60
# How often the workers' hashrates are brought up to date.
HASHRATE_UPDATE_SECONDS = 2
# At shutdown, time for the shares that are already on the wire to arrive.
LAST_SHARES_SECONDS = 0.1


class Port:
    def __init__(
        self, daemon: Daemon, settings: PortSettings, validator: Validator, listener: socket.socket
    ) -> None:
        self.daemon, self.settings, self.limits = daemon, settings, daemon.settings.limits
        self.validator, self.algorithm = validator, validator.algorithm
        self.door = Door(self, listener)
        self.listen = host_and_port(*self.door.address)
        self.name = settings.name or str(self.door.address[1])
        self.queue, self.accounts, self.workers = ShareQueue(self), Accounts(self), Workers()
        self.miners: set[Miner] = set()
        self.waiting: dict[Miner, None] = {}
        """In order of arrival, the miners whose handshake needs an upstream."""
        self.upstreams: list[Upstream] = []
        self.preferred: str | None = None
        self.lanes: list[Lane] = []
        self.failovers = 0
        self.disconnects = dict.fromkeys(DISCONNECT_CAUSES, 0)
        self._unaveraged = 0.0
        self.configure(settings)
        if not settings.unsplit:
            self.lanes.append(Lane(self, standby=True))
        log.info("listening", port=self.name, address=self.listen, algorithm=self.algorithm.name)

    @property
    def is_ready(self) -> bool:
        # An unsplit port learns of its upstreams only when a miner comes, so it must let one in.
        return self.settings.unsplit or any(lane.has_work for lane in self.lanes)

    def configure(self, settings: PortSettings) -> None:
        self.settings, self.limits = settings, self.daemon.settings.limits
        self.validator.ntime_roll, self.door.tls = settings.ntime_roll, tls_context(settings)
        kept = {(upstream.name, upstream.settings): upstream for upstream in self.upstreams}
        listed = zip(upstream_names(settings.upstream), settings.upstream, strict=True)
        self.upstreams = [kept.get(pair) or Upstream(*pair) for pair in listed]
        for lane in self.lanes:
            lane.review()

    def upstream_order(self) -> list[Upstream]:
        return sorted(self.upstreams, key=lambda upstream: upstream.name != self.preferred)

    def open_source(self, upstream: Upstream) -> WorkSource:
        return self.daemon.open_source(upstream.settings, self.algorithm, self.daemon.settings)

    def refusal(self, address: str) -> str | None:
        settings = self.settings
        if settings.allow_addresses and not is_listed(address, settings.allow_addresses):
            return "not-allowed"
        if self.is_ready:
            return None
        # Turned away at once, a miner goes to its own backup pool.
        dark_for = time.monotonic() - max(lane.working_at for lane in self.lanes)
        return "no-upstream" if dark_for > settings.grace else None

    def count_disconnect(self, cause: str, address: str, **details: str) -> None:
        self.disconnects[cause] += 1
        log.info("miner turned away", port=self.name, address=address, cause=cause, **details)

    def seat(self, miner: Miner) -> Seat | None:
        """Seat the miner, or open the upstream connection on which it soon can be."""
        may_open = len(self.lanes) < self.limits.upstream_connections
        if self.settings.unsplit:
            if miner.lane is None and may_open:
                miner.lane = self._open_lane()
            miner.seat = miner.lane.seat(miner) if miner.lane else None
            return miner.seat
        for lane in self.lanes:
            if seat := lane.seat(miner):
                miner.lane, miner.seat = lane, seat
                return seat
        if may_open and all(lane.has_work for lane in self.lanes):
            self._open_lane()
        return None

    def seat_waiting(self) -> None:
        waiting, self.waiting = self.waiting, {}
        for miner in waiting:
            miner.retry()

    def version_mask_for(self, miner: Miner) -> int | None:
        """What can be offered now. `mining.set_version_mask` corrects it if need be."""
        for lane in [miner.lane] if miner.lane else self.lanes:
            if lane.has_work:
                return lane.version_mask
        if not self.settings.unsplit:
            return None
        return USUAL_VERSION_MASK if self.algorithm.layout.version_size else 0

    def release(self, miner: Miner) -> None:
        self.miners.discard(miner)
        self.waiting.pop(miner, None)
        if miner.lane:
            miner.lane.unseat(miner)
        self.daemon.admission.open -= 1
        self.daemon.admission.leave(miner.address)
        self.daemon.diagnosis.forget(miner)

    def tick(self, elapsed: float) -> None:
        now = time.monotonic()
        for lane in list(self.lanes):
            lane.tick(now)
        for miner in list(self.miners):
            miner.tick(elapsed)
        self._close_empty_lanes(now)
        self.seat_waiting()
        self.accounts.rate.update(self.accounts.work, elapsed)
        self._unaveraged += elapsed
        if self._unaveraged >= HASHRATE_UPDATE_SECONDS:
            self.workers.update(time.time(), self._unaveraged)
            self._unaveraged = 0.0

    async def close(self) -> None:
        """Answer and forward what is in flight, then let everyone go."""
        self.door.close()
        await asyncio.sleep(LAST_SHARES_SECONDS)
        for miner in list(self.miners):
            miner.close()
        while not self.queue.is_empty:
            await asyncio.sleep(0.01)
        await asyncio.gather(*(lane.close() for lane in self.lanes))

    def _open_lane(self) -> Lane:
        self.lanes.append(Lane(self, standby=False))
        return self.lanes[-1]

    def _close_empty_lanes(self, now: float) -> None:
        if self.settings.unsplit:
            # A miner that has just left may still have shares in the queue.
            claimed = {miner.lane for miner in self.miners} | self.queue.lanes()
            empty = [lane for lane in self.lanes if lane not in claimed]
        else:
            empty = [lane for lane in self.lanes[1:] if now - lane.occupied_at > EMPTY_LANE_SECONDS]
        for lane in empty:
            self.lanes.remove(lane)
            self.daemon.spawn(lane.close())
