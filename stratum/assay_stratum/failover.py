"""Which of several pools to work for. The proxy and the miner share this policy; it does no I/O.

Work goes to the first pool in the list that has work and is not on probation. A pool that has
failed is on probation after it comes back: it must stay up for a while, and twice as long after
each further failure. Only accepted shares clear its record, because a pool that takes no share
can stay up, and send jobs, for ever.
"""

from collections.abc import Sequence
from typing import Protocol, TypeVar

# The longest probation, in seconds, after lost connections. That a pool is back shows without
# risking any work on it.
LONGEST_PROBATION = 300
# The longest probation after shares were refused or ignored. Whether that is over shows only by
# sending more, so each trial costs work, and trials must become rare.
LONGEST_UNPAID_PROBATION = 3600
# A pool's record is cleared once it has been accepting shares for this long without a failure.
FORGIVEN_AFTER = 300


class PoolHealth:
    """One pool's record of failures. Any number of connections to the pool may share it."""

    __slots__ = ("_accepting_since", "_failed_at", "_failures", "is_unpaid")

    def __init__(self) -> None:
        self.is_unpaid = False
        """Whether the pool has refused or ignored shares, and has accepted none since."""
        self._failures = 0
        self._failed_at = float("-inf")
        self._accepting_since: float | None = None

    def failed(self, up_since: float, now: float, *, unpaid: bool = False) -> None:
        """A connection that gave work from `up_since` has ended."""
        self.is_unpaid = self.is_unpaid or unpaid
        self._accepting_since = None
        # An outage that ends a thousand connections is one failure.
        if up_since >= self._failed_at:
            self._failures += 1
            self._failed_at = now

    def accepted(self, now: float) -> None:
        """The pool has accepted a share."""
        self.is_unpaid = False
        if self._accepting_since is None:
            self._accepting_since = now
        elif now - self._accepting_since >= FORGIVEN_AFTER:
            self._failures = 0

    def probation(self, delay: float) -> float:
        """For how many seconds the pool must be up before it takes work from one that works."""
        longest = LONGEST_UNPAID_PROBATION if self.is_unpaid else LONGEST_PROBATION
        doublings = min(max(self._failures - 1, 0), 32)
        # Without a floor, a delay of zero would never grow.
        first = max(delay, 1.0) if self.is_unpaid else delay
        return max(min(first * 2.0**doublings, longest), delay)

    def is_shunned(self, delay: float, now: float) -> bool:
        """Whether it has failed to pay so lately that any other pool is better."""
        return self.is_unpaid and now - self._failed_at < self.probation(delay)


class Candidate(Protocol):
    """A connection to a pool."""

    @property
    def up_since(self) -> float | None:
        """When it first gave work, or None while it has none."""

    @property
    def health(self) -> PoolHealth: ...


C = TypeVar("C", bound=Candidate)


def choose(candidates: Sequence[C], active: C | None, delay: float, now: float) -> C | None:
    """The one to work for, of `candidates` in order of preference. `active` is worked for now."""

    def has_served_probation(candidate: C) -> bool:
        since = candidate.up_since
        return since is not None and now - since >= candidate.health.probation(delay)

    def may_pay(candidate: C) -> bool:
        return not candidate.health.is_unpaid or has_served_probation(candidate)

    working = [candidate for candidate in candidates if candidate.up_since is not None]
    if active is not None and active in working and may_pay(active):
        return next(c for c in working if c is active or has_served_probation(c))
    # With no paid work in hand nothing is gained by waiting.
    fallback = active if active in working else next(iter(working), None)
    return next(filter(may_pay, working), fallback)
