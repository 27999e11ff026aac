"""Watches what one pool does with good shares and with blocks, and keeps the evidence."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable
from math import inf
from pathlib import Path

import structlog
from msgspec.structs import replace

from assay_proxy.audit.blocks import FollowedBlock
from assay_proxy.audit.charges import Charges
from assay_proxy.audit.evidence import Exhibit
from assay_proxy.audit.mistakes import OwnMistakes
from assay_proxy.audit.nodes import AuditNode
from assay_proxy.upstream.source import Outcome, Solution
from assay_stratum.clock import Clock
from assay_validator import Cause
from assay_validator.audit.fault import Fault
from assay_validator.audit.shares import Refusals
from assay_validator.diagnosis.pool_words import meaning_of

log = structlog.get_logger()

# A file holds this many refused shares, and a pool that goes on refusing gets one an hour.
SHARES_IN_A_FILE = 5
SECONDS_BETWEEN_FILES = 3600
# On a test network every share may be a block.
MOST_FOLLOWED = 16

Keep = Callable[[Cause, str, Iterable[Exhibit]], Path]
"""Writes a file of evidence for a claim."""


class Conduct:
    def __init__(
        self,
        clock: Clock,
        node: AuditNode | None,
        charges: Charges,
        mistakes: OwnMistakes,
        keep: Keep,
    ) -> None:
        self._clock = clock
        self._node = node
        self._charges = charges
        self._mistakes = mistakes
        self._keep = keep
        self._refusals: Refusals[Exhibit] = Refusals()
        self._refused: deque[Exhibit] = deque(maxlen=SHARES_IN_A_FILE)
        self._file: tuple[float, Path] = (-inf, Path())
        """The latest of refused shares, and when it was written."""
        self._blocks: dict[str, tuple[Hashable, FollowedBlock]] = {}
        """By their parents, each with its connection. Of several on one parent only one can win."""

    @property
    def is_busy(self) -> bool:
        return bool(self._blocks) or self._refusals.is_waiting

    def hear_job(self, connection: Hashable, parent: str | None, *, is_clean: bool) -> None:
        """`parent` is None if the connection has ended."""
        if is_clean and self._refusals.is_waiting:
            self._refusals.excuse(self._clock.monotonic())
        for its, block in self._blocks.values():
            if its is connection:
                block.hear_parent(parent)

    def hear_block(self, connection: Hashable, solution: Solution, parent: str) -> None:
        if parent not in self._blocks and len(self._blocks) < MOST_FOLLOWED:
            now, time = self._clock.monotonic(), self._clock.time()
            block = FollowedBlock(solution, parent, self._node, now, time)
            self._blocks[parent] = connection, block

    def hear_answer(self, connection: Hashable, solution: Solution, outcome: Outcome) -> None:
        for its, block in self._blocks.values():
            if its is connection:
                block.hear_answer(solution, outcome, self._clock.monotonic())
        self._mistakes.hear(solution, outcome)
        if outcome.accepted:
            self._refusals.hear_acceptance((connection, solution.work.job.id))

    def hear_refusal(self, connection: Hashable, solution: Solution, outcome: Outcome) -> None:
        """For a share that was in time."""
        # Another machine may have sent the same share, and a new difficulty may have crossed it.
        if outcome.change or meaning_of(outcome.code, outcome.text) is Cause.DUPLICATE:
            return
        job = connection, solution.work.job.id
        exhibit = Exhibit(solution, outcome, self._clock.time())
        self._refusals.hear_refusal(job, exhibit, outcome.text, self._clock.monotonic())

    def review(self, now: float, *, is_outrun: bool) -> None:
        """`is_outrun` if another pool has a newer block, of which a node may know nothing."""
        if proved := self._refusals.take_proved(now):
            self._refused += proved
            if fault := self._refusals.fault():
                self._charge_refusals(fault, now)
        for parent in [key for key, (_, it) in self._blocks.items() if it.is_over(now)]:
            _, block = self._blocks.pop(parent)
            if is_outrun:
                block.fault = None
            self._conclude(block)

    def close(self) -> None:
        while self._blocks:
            _, (_, block) = self._blocks.popitem()
            block.hand_over(self._clock.monotonic())
            self._conclude(block)

    def _charge_refusals(self, fault: Fault, now: float) -> None:
        if now - self._file[0] >= SECONDS_BETWEEN_FILES:
            self._file = now, self._keep(fault.cause, fault.message, self._refused)
        if not all(map(self._has_an_excuse, self._refused)):
            self._charges.hold(replace(fault, message=_with_evidence(fault.message, self._file[1])))

    def _has_an_excuse(self, exhibit: Exhibit) -> bool:
        """Whether the pool refused it, and may have been right to."""
        solution, outcome, _ = exhibit
        if outcome is None or outcome.accepted is not False:
            return False
        return outcome.excused or self._mistakes.explain(solution, outcome)

    def _conclude(self, block: FollowedBlock) -> None:
        if block.has_appeared:
            return
        if self._has_an_excuse(block.exhibit):
            block.fault = None
        path = self._keep(Cause.MISSING_BLOCK, block.claim, [block.exhibit])
        log.warning("a block was not seen to appear", block=block.sent.id, evidence=str(path))
        if block.fault:
            self._charges.hold(replace(block.fault, message=_with_evidence(block.claim, path)))


def _with_evidence(message: str, path: Path) -> str:
    return f"{message} The evidence is in {path}."
