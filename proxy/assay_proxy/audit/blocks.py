"""Follows a share that was a whole block, from the pool's hands until it appears or is lost."""

from assay_proxy.audit.evidence import Exhibit
from assay_proxy.audit.nodes import AuditNode
from assay_proxy.blocks.template import block_id
from assay_proxy.upstream.source import Outcome, Solution
from assay_validator.audit.fault import Fault
from assay_validator.audit.node_view import NodeView
from assay_validator.audit.shares import SentBlock

_UNPROVED = (
    "This share was a whole block, but it was not seen to join the chain. "
    "That accuses nobody: a lost race or a lost connection looks the same."
)
_HANDED_OVER = "Assay held its transactions, and gave it to your node."


class FollowedBlock:
    def __init__(
        self, solution: Solution, parent: str, node: AuditNode | None, now: float, time: float
    ) -> None:
        self.sent = SentBlock(block_id(solution.header), parent, now)
        self.exhibit = Exhibit(solution, None, time)
        self.has_appeared = False
        self.fault: Fault | None = None
        self._node = node
        self._view = node.witness.view if node else NodeView()
        self._is_pool_excused = solution.is_doubtful
        """Whether the block was late, or the pool has since hung up or moved to another parent."""
        self._has_been_read = False
        """Whether the pool has answered it or a later share. If not, it may never have come."""
        self._was_handed_over = False

    @property
    def claim(self) -> str:
        claim = self.fault.message if self.fault else _UNPROVED
        return f"{claim} {_HANDED_OVER}" if self._was_handed_over else claim

    def hear_parent(self, parent: str | None) -> None:
        """That of the connection's latest job, or None once the connection has ended."""
        self._is_pool_excused |= parent != self.sent.parent
        # Some coins name a block by its proof of work.
        self.has_appeared |= parent in (self.sent.id, self.exhibit.solution.value.hex())

    def hear_answer(self, solution: Solution, outcome: Outcome, now: float) -> None:
        if solution is self.exhibit.solution:
            self.exhibit = self.exhibit._replace(outcome=outcome)
            self._has_been_read = outcome.accepted is not None
        elif outcome.accepted is not None and now > self.sent.sent_at + 1:
            self._has_been_read = True

    def is_over(self, now: float) -> bool:
        """Call it every second or so.

        The node is given the block only once the pool has had its time, or can no longer be
        judged. Otherwise a pool that holds blocks back would never be found out.
        """
        sent, view = self.sent, self._view
        if self._is_pool_excused or sent.is_settled(view, now):
            self.has_appeared |= not self._was_handed_over and view.height_of(sent.id) is not None
            self.hand_over(now)
            return self.has_appeared or now > sent.due
        if fault := sent.fault(view):
            self.fault = fault if self._has_been_read else None
            self.hand_over(now)
        return fault is not None

    def hand_over(self, now: float) -> None:
        ours, solution = self._view.next_block(now), self.exhibit.solution
        if self._was_handed_over or not (self._node and ours and ours.parent == self.sent.parent):
            return
        branches = solution.work.job.branches
        if block := self._node.witness.whole_block(solution.header, solution.coinbase, branches):
            self._was_handed_over = True
            self._node.hand_over(block, self.sent.id)
