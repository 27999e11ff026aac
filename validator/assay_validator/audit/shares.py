"""What becomes of good shares, which only someone who has hashed them can know."""

from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from itertools import filterfalse
from typing import Generic, NamedTuple, TypeVar

from assay_validator.audit.chains import GRACE
from assay_validator.audit.fault import Fault, Response
from assay_validator.audit.node_view import NodeView
from assay_validator.diagnosis.finding import Cause

T = TypeVar("T")

# A pool that has a new block refuses shares at once, and may take this long to send its new job.
NEW_JOB_SECONDS = 5.0
# It takes this many refusals, which are also this part of the latest answers.
FEWEST_REFUSALS = 3
LEAST_REFUSED_PART = 0.05
LATEST_ANSWERS = 200


class _Refusal(NamedTuple, Generic[T]):
    at: float
    job: Hashable
    share: T
    reason: str


class Refusals(Generic[T]):
    """Finds the good shares that one pool refused with no excuse. `T` is the caller's share."""

    def __init__(self) -> None:
        self._waiting: list[_Refusal[T]] = []
        """Those that a new job may yet excuse."""
        self._proved: list[T] = []
        self._were_refused: deque[bool] = deque(maxlen=LATEST_ANSWERS)
        self._has_accepted = False
        self._reason = ""

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting or self._proved)

    def hear_acceptance(self, job: Hashable) -> None:
        """It shows that the job was not yet void when earlier shares for it were refused."""
        self._has_accepted = True
        if self._waiting:
            self._prove(lambda it: it.job == job)
        self._were_refused.append(False)

    def hear_refusal(self, job: Hashable, share: T, reason: str, now: float) -> None:
        """The share met the pool's difficulty, came in time, and was sent once."""
        if len(self._waiting) < LATEST_ANSWERS:
            self._waiting.append(_Refusal(now, job, share, reason))

    def excuse(self, now: float) -> None:
        """The pool has voided its jobs, or hung up, which explains what it has just refused."""
        self._waiting = [it for it in self._waiting if now - it.at >= NEW_JOB_SECONDS]

    def take_proved(self, now: float) -> list[T]:
        """The refused shares for which no excuse can come any more."""
        self._prove(lambda it: now - it.at >= NEW_JOB_SECONDS)
        proved, self._proved = self._proved, []
        return proved

    def fault(self) -> Fault | None:
        refused, answered = sum(self._were_refused), len(self._were_refused)
        if refused < max(FEWEST_REFUSALS, LEAST_REFUSED_PART * answered):
            return None
        fix = "Show the pool's operator these shares, or mine at another pool."
        if not self._has_accepted:
            fix = f"It has accepted none, so first check the algorithm, multiplier and login. {fix}"
        return Fault(
            Cause.REFUSED_SHARE,
            Response.REPORT,
            f"The pool refused {refused} of {answered} shares that met its difficulty and came "
            f'in time. It said "{self._reason}".',
            fix,
            refused,
        )

    def _prove(self, is_proved: Callable[[_Refusal[T]], bool]) -> None:
        for refusal in filter(is_proved, self._waiting):
            self._proved.append(refusal.share)
            self._were_refused.append(True)
            self._reason = refusal.reason
        self._waiting = list(filterfalse(is_proved, self._waiting))


@dataclass(frozen=True, slots=True)
class SentBlock:
    """A share that met the network's target, and went to the pool."""

    id: str
    parent: str
    sent_at: float

    @property
    def due(self) -> float:
        return self.sent_at + GRACE

    def is_settled(self, node: NodeView, now: float) -> bool:
        """Whether the block has appeared, or can no longer be shown to have been held back.

        If the node has moved on to another block, ours may have lost a race.
        """
        ours = node.next_block(now)
        if ours is None or node.watched_since(self.sent_at) > self.sent_at:
            return True
        return ours.parent != self.parent or node.height_of(self.id) is not None

    def fault(self, node: NodeView) -> Fault | None:
        """For one that is not settled, while the pool still works on the same parent."""
        if not node.has_denied(self.id, self.due):
            return None
        return Fault(
            Cause.MISSING_BLOCK,
            Response.LEAVE,
            f"A share that was a whole block, {self.id}, went to the pool. {GRACE:g} s later "
            "your node had not seen it, no other block had come, and the pool was still working "
            "at the same height. That does not show whether the pool failed or held it back.",
            "Mine at another pool, and show this one's operator the block.",
            1,
        )
