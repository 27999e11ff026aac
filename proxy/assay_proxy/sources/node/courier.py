"""Gets blocks to the node, whatever fails on the way.

Only one block can follow a given parent. So rivals for a parent go one at a time, and once the
node has found one valid the others are not sent. On a test chain, where every other hash is a
block, that is what keeps the disk and the node from drowning.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field

import structlog
from msgspec import Struct

from assay_kernels.layouts import BITCOIN
from assay_proxy.config.settings import UpstreamSettings
from assay_proxy.sources.interface import Outcome, Solution, SourceError
from assay_proxy.sources.node.blocks import BlockWork
from assay_proxy.sources.node.rpc import CallRefusedError, Node, connect
from assay_proxy.sources.node.shelf import Shelf, block_id
from assay_stratum.link import Backoff
from assay_stratum.text import printable

log = structlog.get_logger()

# Seconds that a block waits for a slow disk, while other miners' blocks race it.
DISK_PATIENCE = 0.5
LONGEST_RETRY_PAUSE = 2.0
# Blocks that wait behind a rival, in case the node refuses it.
MOST_RIVALS = 3
REMEMBERED_PARENTS = 256

_STALE = 21
SUPERSEDED = Outcome(False, "not submitted: Assay has another block at this height", _STALE)
OUTRUN = Outcome(False, "stale: another block reached the node first", _STALE)


class _Header(Struct):
    confirmations: int


@dataclass(slots=True)
class _Contest:
    waiting: deque[Solution] = field(default_factory=deque)
    decided: bool = False


class Courier:
    def __init__(
        self,
        settings: UpstreamSettings,
        shelf: Shelf,
        answer: Callable[[Solution, Outcome], None],
    ) -> None:
        self._settings, self._shelf, self._answer = settings, shelf, answer
        self._contests: dict[bytes, _Contest] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._resubmission: asyncio.Task[None] | None = None

    def wants(self, prevhash: bytes) -> bool:
        """Whether another block on this parent has any chance of being sent."""
        contest = self._contests.get(prevhash)
        return contest is None or not (contest.decided or len(contest.waiting) > MOST_RIVALS)

    def send(self, solution: Solution) -> None:
        prevhash = solution.work.job.prevhash
        if not self.wants(prevhash):
            self._answer(solution, SUPERSEDED)
            return
        contest = self._contests.setdefault(prevhash, _Contest())
        if len(self._contests) > REMEMBERED_PARENTS:
            del self._contests[next(iter(self._contests))]
        contest.waiting.append(solution)
        if len(contest.waiting) == 1:
            self._start(self._decide(contest))

    def reopen(self, prevhash: bytes) -> None:
        """The node wants a block on this parent, as it may again after a reorganisation."""
        if contest := self._contests.get(prevhash):
            contest.decided = False

    async def drain(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks)

    def resubmit_saved(self) -> None:
        """Submit what a crash left on the shelf, on the side: a disk may hang."""
        if self._resubmission is None or self._resubmission.done():
            self._resubmission = self._start(self._resubmit())

    def _start(self, errand: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(errand)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _resubmit(self) -> None:
        for block in await asyncio.to_thread(list, self._shelf.blocks()):
            # The source learns of a failure by itself, and comes here again on its next run.
            with suppress(SourceError):
                async with connect(self._settings) as node:
                    # A block of another coin is left for that coin's node.
                    parent = await _header(node, block[BITCOIN.previous][::-1].hex())
                if parent:
                    log.info("resubmitting a saved block", block=block_id(block))
                    await self._clear(block, await self._insist(block))

    async def _decide(self, contest: _Contest) -> None:
        while contest.waiting:
            solution, outcome = contest.waiting[0], SUPERSEDED
            if not contest.decided:
                assert isinstance(solution.work, BlockWork)
                block = solution.work.block(solution.header, solution.coinbase)
                saving = asyncio.create_task(asyncio.to_thread(self._shelf.put, block))
                await asyncio.wait([saving], timeout=DISK_PATIENCE)
                outcome = await self._insist(block)
                contest.decided = not _is_invalid(outcome)
                self._start(self._clear(block, outcome, after=saving))
            contest.waiting.popleft()
            self._answer(solution, outcome)

    async def _insist(self, block: bytes) -> Outcome:
        pauses = Backoff(longest=LONGEST_RETRY_PAUSE)
        while True:
            try:
                async with connect(self._settings) as node:
                    return await _submit(node, block)
            except SourceError as error:
                log.error("cannot submit a block yet", block=block_id(block), error=str(error))
            await asyncio.sleep(pauses.after(0))

    async def _clear(
        self, block: bytes, outcome: Outcome, after: asyncio.Task[None] | None = None
    ) -> None:
        if after:
            await after
        await asyncio.to_thread(self._shelf.remove, block, refused=_is_invalid(outcome))


def _is_invalid(outcome: Outcome) -> bool:
    return not outcome.accepted and outcome != OUTRUN


async def _submit(node: Node, block: bytes) -> Outcome:
    try:
        # The result is null or a reason (BIP 22), but true or false on the oldest nodes.
        result = await node.call(object, "submitblock", block.hex())
    except CallRefusedError as error:
        result = str(error)
    if result == "duplicate":
        # An earlier attempt got through, although its answer did not get back.
        header = await _header(node, block_id(block))
        result = "inconclusive" if header and header.confirmations < 0 else None
    if result is None or result is True:
        log.info("the node accepted a block", block=block_id(block))
        return Outcome(True)
    if result in ("inconclusive", "duplicate-inconclusive"):
        log.warning("a block came too late for the best chain", block=block_id(block))
        return OUTRUN
    reason = printable(result)
    if result == "high-hash":
        reason += ": the node's coin uses another algorithm than this port"
    log.error("the node refused a block", block=block_id(block), reason=reason)
    return Outcome(False, reason)


async def _header(node: Node, block: str) -> _Header | None:
    try:
        return await node.call(_Header, "getblockheader", block)
    except CallRefusedError:
        return None
