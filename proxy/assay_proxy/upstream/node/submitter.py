"""Gets blocks to the node, whatever fails on the way.

Only one block can follow a given parent. So the candidates for a parent go one at a time, and once
the node has found one valid the others are not sent. On a test chain, where every other hash is a
block, that is what keeps the disk and the node from being flooded.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field

import structlog
from cachetools import FIFOCache

from assay_kernels import Algorithm
from assay_kernels.layouts import BITCOIN, HEADER_SIZE
from assay_proxy.config.settings import UpstreamSettings
from assay_proxy.upstream.node.blocks import BlockWork, block_id, height_of
from assay_proxy.upstream.node.pending import PendingBlocks
from assay_proxy.upstream.node.proof import nbits_of, proof_of_work
from assay_proxy.upstream.node.rpc import CallRefusedError, Node, connect
from assay_proxy.upstream.source import Outcome, SavedBlock, Solution, SourceError
from assay_stratum.link import Backoff
from assay_stratum.text import printable

log = structlog.get_logger()

# Seconds that a block waits for a slow disk, while other miners' blocks race it.
DISK_TIMEOUT = 0.5
LONGEST_RETRY_PAUSE = 2.0
# Blocks that wait behind a rival, in case the node refuses it.
MOST_RIVALS = 3
REMEMBERED_PARENTS = 256

_STALE = 21
SUPERSEDED = Outcome(
    False, "not submitted: Assay has another block at this height", _STALE, excused=True
)
OUTRUN = Outcome(False, "stale: another block reached the node first", _STALE, excused=True)

# The only JSON-RPC error that is about the block itself: it cannot be decoded.
_UNDECODABLE = -22
# These results leave open whether the block will be in the chain. A node that is catching up lacks
# the parent, which old nodes call `bad-prevblk`. A duplicate may be an earlier attempt of ours.
_UNDECIDED = (
    "duplicate",
    "inconclusive",
    "duplicate-inconclusive",
    "prev-blk-not-found",
    "bad-prevblk",
)


@dataclass(slots=True)
class _Candidates:
    """The blocks found on one parent."""

    waiting: deque[Solution] = field(default_factory=deque)
    decided: bool = False


class BlockSubmitter:
    def __init__(
        self,
        settings: UpstreamSettings,
        algorithm: Algorithm,
        pending: PendingBlocks,
        on_answer: Callable[[Solution | SavedBlock, Outcome], None],
    ) -> None:
        self._settings = settings
        self._algorithm = algorithm
        self._pending = pending
        self._on_answer = on_answer
        self._by_parent: FIFOCache[bytes, _Candidates] = FIFOCache(REMEMBERED_PARENTS)
        self._tasks: set[asyncio.Task[None]] = set()
        self._saved: list[bytes] | None = None
        """What an earlier process left on disk and is still unsent. None until the disk is read."""
        self._own_headers: set[bytes] = set()
        """Of the blocks that this submitter has on disk."""
        self._resubmission: asyncio.Task[None] | None = None

    def wants(self, prevhash: bytes) -> bool:
        """Whether another block on this parent has any chance of being sent."""
        found = self._by_parent.get(prevhash)
        return found is None or not (found.decided or len(found.waiting) > MOST_RIVALS)

    def send(self, solution: Solution) -> None:
        prevhash = solution.work.job.prevhash
        if not self.wants(prevhash):
            self._on_answer(solution, SUPERSEDED)
            return
        candidates = self._by_parent.setdefault(prevhash, _Candidates())
        candidates.waiting.append(solution)
        if len(candidates.waiting) == 1:
            self._start(self._submit_in_turn(candidates))

    def reopen(self, prevhash: bytes) -> None:
        """The node wants a block on this parent, as it may again after a reorganisation."""
        if candidates := self._by_parent.get(prevhash):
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
            self._saved = [each for each in blocks if each[:HEADER_SIZE] not in self._own_headers]
        for block in list(self._saved):
            # The block waits for a later call if the node is behind, or if it is of another coin.
            with suppress(SourceError):
                async with connect(self._settings) as node:
                    await node.call(object, "getblockheader", block[BITCOIN.previous][::-1].hex())
                self._saved.remove(block)
                self._start(self._submit_saved(block))

    async def _submit_saved(self, block: bytes) -> None:
        log.info("resubmitting a saved block", block=block_id(block))
        outcome = await self._submit_until_decided(block)
        # Every process finds the file at its start, and only the one that removes it reports.
        if await asyncio.to_thread(self._pending.remove, block, refused=outcome.refused):
            value = proof_of_work(self._algorithm, block[:HEADER_SIZE])
            self._on_answer(SavedBlock(value, nbits_of(block)), outcome)

    async def _submit_in_turn(self, candidates: _Candidates) -> None:
        while candidates.waiting:
            solution = candidates.waiting[0]
            outcome = SUPERSEDED
            if not candidates.decided:
                outcome = await self._save_and_submit(solution)
                candidates.decided = not outcome.refused
            candidates.waiting.popleft()
            self._on_answer(solution, outcome)

    async def _save_and_submit(self, solution: Solution) -> Outcome:
        assert isinstance(solution.work, BlockWork)
        block = solution.work.block(solution.header, solution.coinbase)
        self._own_headers.add(solution.header)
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
        self._own_headers.discard(block[:HEADER_SIZE])

    async def _submit_until_decided(self, block: bytes) -> Outcome:
        pauses = Backoff(longest=LONGEST_RETRY_PAUSE)
        while True:
            try:
                async with connect(self._settings) as node:
                    outcome = await self._submit(node, block)
            except SourceError as error:
                log.error("cannot submit a block yet", block=block_id(block), error=str(error))
                await asyncio.sleep(pauses.after(0))
            else:
                _log_outcome(block, outcome)
                return outcome

    async def _submit(self, node: Node, block: bytes) -> Outcome:
        """Raises `SourceError` as long as the block may yet get into the chain."""
        try:
            # The result is null or a reason (BIP 22), but true or false on the oldest nodes.
            result = await node.call(object, "submitblock", block.hex())
        except CallRefusedError as error:
            if error.code == _UNDECODABLE:
                return Outcome(False, str(error))
            return await self._outcome_from_chain(node, block, str(error))
        if result is None or result is True:
            return Outcome(True)
        if result in _UNDECIDED:
            return await self._outcome_from_chain(node, block, f"the node says {result}")
        if result == "high-hash":
            return Outcome(
                False, "high-hash: the node's coin uses another algorithm than this port"
            )
        return Outcome(False, printable(result))

    async def _outcome_from_chain(self, node: Node, block: bytes, last_answer: str) -> Outcome:
        try:
            winner = await node.call(str, "getblockhash", height_of(block))
        except CallRefusedError:
            raise SourceError(last_answer) from None
        # Some coins name a block by its proof of work, and the others as Bitcoin does.
        ids = (block_id(block), proof_of_work(self._algorithm, block[:HEADER_SIZE]).hex())
        return Outcome(True) if winner in ids else OUTRUN


def _log_outcome(block: bytes, outcome: Outcome) -> None:
    if outcome.accepted:
        log.info("the node accepted a block", block=block_id(block))
    elif outcome.refused:
        log.error("the node refused a block", block=block_id(block), reason=outcome.text)
    else:
        log.warning("a block came too late for the best chain", block=block_id(block))
