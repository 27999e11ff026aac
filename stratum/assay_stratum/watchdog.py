"""When to give up a connection to a pool."""

from dataclasses import dataclass

from assay_stratum.client import AnyClient
from assay_stratum.errors import PoolError, UnpaidError
from assay_stratum.events import Answer, Event
from assay_stratum.job import Work

# Good shares that a pool may reject in a row, however long that takes.
MOST_REJECTS = 8


@dataclass(frozen=True, slots=True)
class Timeouts:
    """Seconds after which a pool is given up."""

    handshake: float = 10
    """From connecting to the first job."""
    silence: float = 180
    """Without a byte. A healthy public-pool is silent for 120 s, and ignores our ping."""
    answer: float = 15
    """With submits waiting and none answered, or with every share rejected."""
    job: float = 900
    """Without a new job."""


class Watchdog:
    """Watches one connection. It is told the time and does no I/O."""

    def __init__(self, timeouts: Timeouts, now: float) -> None:
        self.heard_at = now
        self.has_heard = False
        self.job_at = now
        self.answered_at = now
        self._timeouts = timeouts
        self._has_pinged = False
        self._rejects = 0
        """In a row, leaving out those that have an excuse."""
        self._first_reject_at = now
        self._unpaid_reason: str | None = None

    def hear(self, now: float) -> None:
        self.heard_at = now
        self.has_heard = True
        self._has_pinged = False

    def take_ping(self, now: float) -> bool:
        """True once in each silence, when that is half as long as it may be."""
        is_due = not self._has_pinged and now - self.heard_at > self._timeouts.silence / 2
        self._has_pinged |= is_due
        return is_due

    def note(self, event: Event, now: float) -> None:
        match event:
            case Work():
                self.job_at = now
            case Answer(accepted=True):
                self.answered_at = now
                self._rejects = 0
            case Answer(accepted=False):
                self.answered_at = now
                if event.excuse is None:
                    self._note_reject(event.text, now)

    def _note_reject(self, text: str, now: float) -> None:
        if not self._rejects:
            self._first_reject_at = now
        self._rejects += 1
        # At a new block, a pool may reject a burst of shares just before it sends the next job.
        if self._rejects >= MOST_REJECTS and now - self._first_reject_at > self._timeouts.answer:
            self._unpaid_reason = text

    def check(self, client: AnyClient, now: float, *, has_login: bool) -> None:
        timeouts = self._timeouts
        is_greeting = client.work is None if has_login else not client.subscribed
        if is_greeting and now - self.job_at > timeouts.handshake:
            raise PoolError(f"the pool gave no work within {timeouts.handshake:g} s")
        if self._unpaid_reason is not None:
            raise UnpaidError(f"the pool rejects every share: {self._unpaid_reason}")
        if client.unanswered_submits and now - self.answered_at > timeouts.answer:
            if client.awaits_answer:
                raise UnpaidError(f"the pool has answered no share for {timeouts.answer:g} s")
            client.abandon_submits()
        if client.can_ping and now - self.heard_at > timeouts.silence:
            raise PoolError(f"the pool has been silent for {timeouts.silence:g} s")
        if client.work and now - self.job_at > timeouts.job:
            raise PoolError(f"the pool has sent no job for {timeouts.job:g} s")
