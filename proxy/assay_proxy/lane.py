"""The miners that share one upstream connection, and move from pool to pool together."""

from __future__ import annotations

import asyncio
from time import monotonic
from typing import TYPE_CHECKING

import structlog

from assay_proxy.extranonce import Seat, Seats, Split
from assay_proxy.failover import Failover
from assay_proxy.jobs import JobBook
from assay_proxy.upstream import Feed, Upstream
from assay_stratum.client import Login
from assay_stratum.job import Work

if TYPE_CHECKING:
    from assay_proxy.miner import Miner
    from assay_proxy.port import Port

log = structlog.get_logger()

# btcagent drops a pool that is silent for 60 s, and cgminer one that is for 90.
KEEPALIVE_SECONDS = 45


class Lane:
    def __init__(self, port: Port, *, standby: bool) -> None:
        self.port = port
        self.miners: set[Miner] = set()
        self.book = JobBook(port.validator)
        self.failover = Failover(self._connect, standby=standby)
        self.version_mask = 0
        self.occupied_at = self.working_at = self._published_at = monotonic()
        self._seats: Seats | None = None
        self._login: Login | None = None
        self._served: Upstream | None = None
        self._closed = False
        self.review()

    @property
    def has_work(self) -> bool:
        return self.failover.active is not None

    def seat(self, miner: Miner) -> Seat | None:
        # An unsplit lane may get no work until it has its miner's login.
        if self._seats is None or not (self.has_work or self.port.settings.unsplit):
            return None
        if seat := self._seats.take(self.book.has_unseen):
            self.miners.add(miner)
        return seat

    def unseat(self, miner: Miner) -> None:
        if self._seats and miner.seat and miner in self.miners:
            self.miners.remove(miner)
            self._seats.vacate(miner.seat)

    def log_in(self, login: Login) -> None:
        self._login = login
        for feed in self.failover.feeds.values():
            feed.source.log_in(login)

    def subscribed(self, extranonce1: bytes, extranonce2_size: int) -> None:
        if self.port.settings.unsplit and self._seats is None:
            self._seats = Seats(Split.whole(extranonce1, extranonce2_size))
            self.port.seat_waiting()

    def offered(self, feed: Feed, work: Work, previous: Work | None) -> None:
        amended = previous is not None and previous.job is work.job
        if amended:
            self.book.amend(feed, work)
        elif work.job.clean:
            self.book.void(feed)
        if feed is not self.failover.active:
            self.review()
        elif amended and previous and previous.difficulty == work.difficulty:
            self._change_mask(feed, work)
        else:
            self._publish(feed, work, clean=work.job.clean and not amended)

    def lost(self, feed: Feed) -> None:
        self.book.void(feed)
        self.review()

    def review(self) -> None:
        """Work for the best upstream that there is now."""
        if self._closed:
            return
        port, before = self.port, self.failover.active
        order = port.upstream_order()
        if port.settings.unsplit and self._served is None:
            # The miner is told the first extranonce1 that comes, and must reconnect if that pool
            # gives no work. It would do so for ever if it met the same pool each time.
            order.sort(key=lambda upstream: upstream.is_barren)
        self.failover.review(order, port.settings.failback_delay)
        feed = self.failover.active
        if feed is before or feed is None or feed.work is None:
            return
        if self._served not in (None, feed.upstream):
            port.failovers += 1
            log.warning("switched upstream", port=port.name, upstream=feed.upstream.name)
        self._served = feed.upstream
        self._publish(feed, feed.work, clean=True)

    def tick(self, now: float) -> None:
        self.review()
        for feed in self.failover.take_unneeded():
            self.book.void(feed)
            self.port.daemon.spawn(feed.close())
        if self.miners:
            self.occupied_at = now
        if (active := self.failover.active) and active.work:
            self.working_at = now
            if now - self._published_at > KEEPALIVE_SECONDS and self.book.has_unused_salt():
                self._publish(active, active.work, clean=False)
        elif now - self.working_at > self.port.settings.grace:
            for miner in list(self.miners):
                miner.dismiss("no-upstream")

    async def close(self) -> None:
        self._closed = True
        await asyncio.gather(*(feed.close() for feed in self.failover.feeds.values()))

    def _connect(self, upstream: Upstream) -> Feed:
        source = self.port.open_source(upstream)
        if self._login:
            source.log_in(self._login)
        return Feed(self, upstream, source)

    def _known_work(self) -> list[Work]:
        return [other.last_work for other in self.port.upstreams if other.last_work]

    def _change_mask(self, feed: Feed, work: Work) -> None:
        self.version_mask = _common_mask(work, self._known_work())
        for miner in self.miners:
            miner.offer_mask(self.version_mask)
        # A job prompts slow firmware to take the mask up, but with no salt it would repeat work.
        if self.book.has_unused_salt():
            self._publish(feed, work, clean=False)

    def _publish(self, feed: Feed, work: Work, *, clean: bool) -> None:
        others = self._known_work()
        seats, planned = self._seats, self._plan(work, others)
        if not seats or not seats.split.fits(work) or (not self.miners and seats.split != planned):
            seats, clean = Seats(planned), True
        reseating, self._seats = seats is not self._seats, seats
        self.version_mask = _common_mask(work, others)
        self.working_at = self._published_at = monotonic()
        job = self.book.issue(feed, work, seats.split, self.port.limits.jobs)
        for miner in list(self.miners):
            if reseating:
                self.miners.remove(miner)
                miner.move(self.seat(miner) if miner.follows_extranonce else None)
            miner.assign(job, clean)
        self.port.seat_waiting()

    def _plan(self, work: Work, others: list[Work]) -> Split:
        if self.port.settings.unsplit:
            return Split.whole(work.extranonce1, work.extranonce2_size)
        sizes = [other.extranonce2_size for other in others]
        return Split.plan(work, self.port.settings.extranonce2_size, sizes)


def _common_mask(work: Work, others: list[Work]) -> int:
    """The version bits that miners may roll here and, where possible, after a failover too.

    Firmware combines its bits with the job's in three ways, which agree only while the mask
    leaves out the bits that the job has set.
    """
    mask = work.version_mask & ~work.job.version
    for other in others:
        mask = mask & other.version_mask or mask
    return mask
