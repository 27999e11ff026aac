"""Whether a pool builds on the newest block of the node's chain.

Honest pools and nodes disagree for a moment at every block. In a race between two blocks they
disagree until the next one, and a node seldom hears of the loser. A node can also fall behind
without knowing it. So a pool is accused only of what none of these explains.
"""

from typing import NamedTuple

from assay_stratum.difficulty import network_difficulty
from assay_validator.audit.fault import Fault, Response
from assay_validator.audit.jobs import JobReading
from assay_validator.audit.node_view import NextBlock, NodeView
from assay_validator.diagnosis.finding import Cause

# Seconds for which a pool may differ from the node. Honest ones follow a block within a few.
GRACE = 15.0
# One adjustment changes a difficulty by this factor at most.
LARGEST_ADJUSTMENT = 4
# A node that is behind may lack several. Bitcoin's forks are easier by far more than this many.
MOST_ADJUSTMENTS = 3
# A node may lack this many blocks, and a further one for each `FASTEST_SPACING` of its tip's age.
MOST_MISSED_BLOCKS = 20
FASTEST_SPACING = 10
# A pool that has been on the node's chain may be this many further, as in a test network's bursts.
LARGEST_BURST = 1000
# Two sides that keep level for more blocks than this are two chains, except on a test network.
LONGEST_RACE = 6
# A pool that is stuck on a race's loser is on another chain once it is this many blocks behind.
FARTHEST_BEHIND = 100
# At a start, a pool's first job may come this many seconds before the node's first template.
LATEST_JOB = 2.0

_OTHER_CHAIN = (
    "Mine at another pool. If you meant to mine another coin there, give a node of that coin."
)
_INVALID = "Mine at another pool: a block found on these jobs would be worth nothing."


class Suspicion(NamedTuple):
    """A fault that holds if nothing has changed by `due`."""

    cause: Cause
    message: str
    fix: str
    due: float
    blocks: tuple[str, ...] = ()
    """Those that the node must then deny once more."""


class ChainCheck:
    """For as long as one pool is connected. Only `has_agreed` needs to outlive that."""

    __slots__ = (
        "_agreed_at",
        "_job",
        "_node",
        "_parent_since",
        "_parents",
        "_strange_since",
        "has_agreed",
    )

    def __init__(self, node: NodeView) -> None:
        self.has_agreed = False
        """Whether the pool has ever built on a block that the node knows."""
        self._node = node
        self._job: JobReading | None = None
        self._parents: tuple[str, ...] = ()
        """The latest that the pool has built on, one more than a race can have."""
        self._parent_since = 0.0
        self._agreed_at = 0
        """The height that it was working at when it last built on a block that the node knows."""
        self._strange_since: float | None = None
        """When it left those blocks."""

    def hear(self, job: JobReading, now: float) -> None:
        if self._job is None or job.parent != self._job.parent:
            self._parents, self._parent_since = (*self._parents[-LONGEST_RACE:], job.parent), now
        self._job = job
        self.suspicion(now)

    def suspicion(self, now: float) -> Suspicion | None:
        """Call it every second or so: it also has the node asked about the pool's parent."""
        job, ours = self._job, self._node.next_block(now)
        if job is None or ours is None:
            return None
        if (parent_height := self._node.height_of(job.parent)) is None:
            if self._strange_since is None:
                self._strange_since = now
            since = self._node.watched_since(self._strange_since)
            return self._on_strange_block(job, ours, since + GRACE, now)
        self.has_agreed, self._strange_since, self._agreed_at = True, None, parent_height + 1
        if job.parent == ours.parent:
            return self._on_tip(job, ours)
        return self._on_old_block(parent_height + 1, ours, now)

    def fault(self, now: float) -> Fault | None:
        suspicion = self.suspicion(now)
        if not (suspicion and now >= suspicion.due):
            return None
        # The node may have heard of a block since it was last asked.
        if not all(self._node.has_denied(it, suspicion.due) for it in suspicion.blocks):
            return None
        return Fault(suspicion.cause, Response.LEAVE, suspicion.message, suspicion.fix)

    def _on_tip(self, job: JobReading, ours: NextBlock) -> Suspicion | None:
        if job.height not in (None, ours.height):
            wrong = f"give the height {job.height:,}, where your node's next is {ours.height:,}"
        elif ours.nbits not in (None, job.nbits):
            wrong = f"have the nbits {job.nbits:08x}, where your node demands {ours.nbits:08x}"
        else:
            return None
        due = self._node.watched_since(self._parent_since) + GRACE
        return Suspicion(Cause.CHAIN, f"The pool's jobs {wrong}.", _INVALID, due)

    def _on_old_block(self, height: int, ours: NextBlock, now: float) -> Suspicion | None:
        """`height` is that of the block which the pool is trying to make."""
        if (passed_at := self._node.passed_at(height)) is None:
            return None
        return Suspicion(
            Cause.OLD_TIP,
            f"The pool's latest job is still for block {height:,}, which your node has had for "
            f"{now - passed_at:,.0f} s or more. The network is working on {ours.height:,}.",
            "The pool, or your link to it, is behind. Mine at another until it catches up.",
            passed_at + GRACE,
        )

    def _on_strange_block(
        self, job: JobReading, ours: NextBlock, due: float, now: float
    ) -> Suspicion | None:
        height, blocks = job.height, self._parents[-1:]
        factor = network_difficulty(job.nbits) / network_difficulty(ours.nbits or job.nbits)
        adjustments = min(max((height or 0) - ours.height, 1), MOST_ADJUSTMENTS)
        if round(max(factor, 1 / factor), 3) > LARGEST_ADJUSTMENT**adjustments:
            sign = f"Its difficulty is {factor:.3g} times your chain's."
        elif height is None:
            return None
        elif (level_at := self._node.passed_at(height - 1)) is None:
            most_missed = MOST_MISSED_BLOCKS + max(self._node.tip_age, 0) / FASTEST_SPACING
            if height - ours.height <= most_missed + LARGEST_BURST * self.has_agreed:
                return None
            sign = _heights(height, ours)
        elif not self._may_be_in_a_race(height, ours):
            passed_at = self._node.passed_at(height)
            due = due + GRACE if passed_at is None else max(due, passed_at + GRACE)
            sign = _heights(height, ours)
        elif ours.nbits and self._has_outlasted_any_race():
            due, blocks = max(due, level_at), self._parents
            sign = f"Nor has it seen the pool's {LONGEST_RACE} blocks before that."
        else:
            return self._on_old_block(height, ours, now)
        message = f"The pool builds on a block that your node has never seen, {job.parent}. {sign}"
        return Suspicion(Cause.CHAIN, message, _OTHER_CHAIN, due, blocks)

    def _may_be_in_a_race(self, height: int, ours: NextBlock) -> bool:
        """Or have lost one. The node has another block in the place of the pool's parent."""
        if self._node.is_private:
            return self.has_agreed and height > self._agreed_at
        if height < self._agreed_at:
            return False
        # It is no race if that was over before the pool came to its parent.
        over_at = self._node.passed_at(height + LONGEST_RACE * self.has_agreed)
        came_late = over_at is not None and over_at <= self._parent_since + LATEST_JOB
        return not came_late and ours.height - height <= FARTHEST_BEHIND

    def _has_outlasted_any_race(self) -> bool:
        heights = [self._node.height_of(it) for it in self._parents]
        return heights.count(None) > LONGEST_RACE


def _heights(height: int, ours: NextBlock) -> str:
    if height == ours.height:
        return f"Your node has another block at height {height - 1:,}."
    return f"It is working on block {height:,}, and your node on {ours.height:,}."
