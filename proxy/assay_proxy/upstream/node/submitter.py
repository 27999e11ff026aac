"""Gets blocks to the node, whatever fails on the way.

Only one block can follow a given parent. So the candidates for a parent go one at a time, and once
the node has found one valid the others are not sent. On a test chain, where every other hash is a
block, that is what keeps the disk and the node from being flooded.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

import structlog
from cachetools import FIFOCache

from assay_proxy.upstream.node.delivery import OUTRUN
from assay_proxy.upstream.node.offering import BlockOffers
from assay_proxy.upstream.node.pending import PendingBlocks
from assay_proxy.upstream.source import MinedBlock, Outcome
from assay_stratum.errors import Code

log = structlog.get_logger()

# Seconds that a block waits for a slow disk, while other miners' blocks race it.
DISK_TIMEOUT = 0.5
# Blocks that wait behind a rival, in case the node refuses it.
MOST_RIVALS = 3
REMEMBERED_PARENTS = 256

SUPERSEDED = Outcome(
    False, "not submitted: Assay has another block at this height", Code.STALE, excused=True
)

Tag = TypeVar("Tag")
"""Whatever the caller knows a block by."""


class _Candidate(NamedTuple, Generic[Tag]):
    tag: Tag
    build: Callable[[], bytes]


@dataclass(slots=True)
class _Candidates(Generic[Tag]):
    """The blocks found on one parent."""

    waiting: deque[_Candidate[Tag]] = field(default_factory=deque)
    decided: bool = False


class BlockSubmitter(Generic[Tag]):
    def __init__(
        self,
        offers: BlockOffers,
        pending: PendingBlocks,
        on_answer: Callable[[Tag | MinedBlock, Outcome], None],
    ) -> None:
        self._offers = offers
        self._delivery = offers.delivery
        self._pending = pending
        self._on_answer = on_answer
        self._by_parent: FIFOCache[bytes, _Candidates[Tag]] = FIFOCache(REMEMBERED_PARENTS)
        self._tasks: set[asyncio.Task[None]] = set()
        self._saved: list[bytes] | None = None
        """What an earlier process left on disk and is still unsent. None until the disk is read."""
        self._own_names: set[str] = set()
        """Of the blocks that this submitter has on disk."""
        self._resubmission: asyncio.Task[None] | None = None

    def wants(self, parent: bytes) -> bool:
        """Whether another block on this parent has any chance of being sent."""
        found = self._by_parent.get(parent)
        return found is None or not (found.decided or len(found.waiting) > MOST_RIVALS)

    def send(self, parent: bytes, tag: Tag, build: Callable[[], bytes]) -> None:
        """The block is built only if its turn comes."""
        if not self.wants(parent):
            self._on_answer(tag, SUPERSEDED)
            return
        candidates = self._by_parent.setdefault(parent, _Candidates())
        candidates.waiting.append(_Candidate(tag, build))
        if len(candidates.waiting) == 1:
            self._start(self._submit_in_turn(candidates))

    def reopen(self, parent: bytes) -> None:
        """The node wants a block on this parent, as it may again after a reorganisation."""
        if candidates := self._by_parent.get(parent):
            candidates.decided = False

    async def drain(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks)

    def resubmit_saved(self) -> None:
        """Submit what a crash left on disk, in the background, since a disk may hang."""
        if self._saved != [] and (self._resubmission is None or self._resubmission.done()):
            self._resubmission = self._start(self._resubmit())

    def _start(self, coroutine: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _resubmit(self) -> None:
        if self._saved is None:
            blocks = await asyncio.to_thread(list, self._pending.blocks())
            self._saved = [it for it in blocks if self._delivery.name(it) not in self._own_names]
        for block in list(self._saved):
            # The block waits for a later call if the node is behind, or if it is of another coin.
            if await self._offers.own_node_has_parent(block):
                self._saved.remove(block)
                self._start(self._submit_saved(block))

    async def _submit_saved(self, block: bytes) -> None:
        log.info("resubmitting a saved block", block=self._delivery.name(block))
        outcome = await self._submit_until_decided(block)
        # Every process finds the file at its start, and only the one that removes it reports.
        if await asyncio.to_thread(self._pending.remove, block, refused=outcome.refused):
            self._on_answer(await asyncio.to_thread(self._delivery.recall, block), outcome)

    async def _submit_in_turn(self, candidates: _Candidates[Tag]) -> None:
        while candidates.waiting:
            tag, build = candidates.waiting[0]
            outcome = SUPERSEDED
            if not candidates.decided:
                outcome = await self._save_and_submit(build())
                candidates.decided = bool(outcome.accepted) or outcome is OUTRUN
            candidates.waiting.popleft()
            self._on_answer(tag, outcome)

    async def _save_and_submit(self, block: bytes) -> Outcome:
        self._own_names.add(self._delivery.name(block))
        saving = asyncio.create_task(asyncio.to_thread(self._pending.put, block))
        await asyncio.wait([saving], timeout=DISK_TIMEOUT)
        outcome = await self._submit_until_decided(block)
        self._start(self._remove_once_saved(block, outcome, saving))
        return outcome

    async def _remove_once_saved(
        self, block: bytes, outcome: Outcome, saving: asyncio.Task[None]
    ) -> None:
        await saving
        await asyncio.to_thread(self._pending.remove, block, refused=outcome.refused)
        self._own_names.discard(self._delivery.name(block))

    async def _submit_until_decided(self, block: bytes) -> Outcome:
        outcome = await self._offers.offer(block)
        _log_outcome(self._delivery.name(block), outcome)
        return outcome


def _log_outcome(name: str, outcome: Outcome) -> None:
    if outcome.accepted:
        log.info("the node accepted a block", block=name)
    elif outcome.refused:
        log.error("the node refused a block", block=name, reason=outcome.text)
    else:
        log.warning("a block came too late for the best chain", block=name)
