"""Which upstreams one lane keeps connected, and which of them it works for."""

from collections.abc import Callable, Sequence
from time import monotonic

from assay_proxy.upstream import Feed, Upstream

# At start-up, how long to wait for every upstream's first answer before using the best so far.
SETTLING_SECONDS = 1.0
# How long a connection outlives its use, for the sake of late shares.
LINGER_SECONDS = 30


class Failover:
    """With `standby`, every upstream stays connected; without, only those that are needed."""

    def __init__(self, connect: Callable[[Upstream], Feed], *, standby: bool) -> None:
        self.feeds: dict[Upstream, Feed] = {}
        self.active: Feed | None = None
        self._connect, self._standby = connect, standby
        self._settles_at = monotonic() + SETTLING_SECONDS

    def review(self, order: Sequence[Upstream], failback_delay: float) -> None:
        now = monotonic()
        for upstream in order:
            feed = self.feeds.get(upstream) or self.feeds.setdefault(
                upstream, self._connect(upstream)
            )
            feed.needed_at = now
            if not self._standby and (feed.work or not feed.has_failed):
                break
        self.active = self._best(order, failback_delay)
        if self.active:
            self.active.needed_at = now

    def take_unneeded(self) -> list[Feed]:
        before = monotonic() - LINGER_SECONDS
        unneeded = [feed for feed in self.feeds.values() if feed.needed_at < before]
        return [self.feeds.pop(feed.upstream) for feed in unneeded]

    def _best(self, order: Sequence[Upstream], failback_delay: float) -> Feed | None:
        listed = [self.feeds[upstream] for upstream in order if upstream in self.feeds]
        working = [feed for feed in listed if feed.work]
        active = self.active if self.active and self.active.work else None
        if active in working:
            return next(f for f in working if f is active or f.is_steady(failback_delay))
        settling = self.active is None and monotonic() < self._settles_at
        if settling and not all(feed.work or feed.has_failed for feed in listed):
            return None
        # An upstream that a reload removed serves on until its successor is up.
        successor = next((feed for feed in listed if feed.work or not feed.has_failed), None)
        if active and not (successor and successor.work):
            return active
        return working[0] if working else None
