"""Gathers the shares of one loop turn into a batch, has them judged, and answers them.

No share has a task, future or timer, and none waits for a batch to fill. A slow batch is hashed
in a thread, one at a time so that replies keep their order. If more shares wait than can be hashed
in a short while, their senders take turns.
"""

import asyncio
from collections.abc import Callable
from functools import partial
from math import ceil
from operator import attrgetter
from typing import NamedTuple

import structlog

from assay_kernels import ShareHasher
from assay_proxy.config.live import PortConfig
from assay_proxy.shares.backlog import Backlog, Columns
from assay_proxy.shares.verdicts import Assignment, Replies, Sender, VerdictBatch
from assay_proxy.snapshot import BATCH_BUCKETS, LATENCY_BUCKETS, Histogram
from assay_stratum.clock import Clock
from assay_stratum.errors import Code
from assay_stratum.server_events import Codec
from assay_stratum.waiting import until
from assay_validator import Reason
from assay_validator.batch import Batch
from assay_validator.shares import Rejection

log = structlog.get_logger()

# A share that comes after such a lull is probably alone, and need not wait for the turn to end.
LULL_SECONDS = 60e-6
# How long one batch should take to hash. A sound miner's share waits for at most two.
BATCH_SECONDS = 0.2

# A lone share pays for the call that a comprehension is, and these spare it that.
_job_of, _terms_of, _replies_of = map(attrgetter, ("job", "terms", "replies"))

_CODES = {
    Reason.STALE: Code.STALE,
    Reason.DUPLICATE: Code.DUPLICATE,
    Reason.LOW_DIFFICULTY: Code.LOW_DIFFICULTY,
}


class Consumers(NamedTuple):
    consume: Callable[[VerdictBatch], None]
    """Comes before the replies, so a share that is answered is already in the ledger."""
    explain: Callable[[VerdictBatch, int], str]
    """The words for a rejected share."""
    deliver: Callable[[list[Replies], list[bytes]], None]
    renew_crowded_work: Callable[[], None]
    mend: Callable[[list[Assignment], Batch], None] | None = None
    """It may overturn a batch's rejections, before the others see them."""


class ShareQueue:
    def __init__(
        self,
        clock: Clock,
        config: PortConfig,
        codec: Codec,
        hasher: ShareHasher,
        consumers: Consumers,
    ) -> None:
        self.latency = Histogram.with_edges(LATENCY_BUCKETS)
        self.batch_size = Histogram.with_edges(BATCH_BUCKETS)
        self._now = clock.monotonic
        self._config = config
        self._codec = codec
        self._hasher = hasher
        self._consumers = consumers
        self._loop = asyncio.get_running_loop()
        self._waiting = Columns()
        self._backlog = Backlog()
        function = config.port.resolved_algorithm.hash
        # The speed of a user's own function is unknown until it has run.
        self._largest_batch = (
            1 if function.python else ceil(BATCH_SECONDS * 1e6 / function.microseconds)
        )
        self._is_hashing = False
        self._answered_at = 0.0
        self._held_back: dict[Sender, None] = {}
        self._has_emptied: asyncio.Event | None = None

    @property
    def is_empty(self) -> bool:
        return not (self._waiting.rows or self._is_hashing or self._backlog.by_sender)

    async def drain(self) -> None:
        """Return once every share has been answered."""
        self._has_emptied = self._has_emptied or asyncio.Event()
        await until(lambda: self.is_empty, self._has_emptied)

    def add(self, assignment: Assignment, line: bytes, request_id: bytes, row: bytes) -> None:
        waiting = self._waiting
        waiting.assignments.append(assignment)
        waiting.lines.append(line)
        waiting.request_ids.append(request_id)
        waiting.rows.append(row)
        count = len(waiting.rows)
        if count == 1:
            waiting.first_at = self._now()
            if waiting.first_at - self._answered_at > LULL_SECONDS:
                self._judge()
            else:
                self._loop.call_soon(self._judge)
        elif count >= self._config.limits.queued_shares:
            assignment.sender.hold_back()
            self._held_back[assignment.sender] = None

    def reject_next(self, rejection: Rejection) -> None:
        """The share that is added next has a fault that shows without a hash."""
        self._waiting.rejections[len(self._waiting.rows)] = rejection

    def _judge(self) -> None:
        if quick := self._take_batch():
            self._hash_here(*quick)

    def _take_batch(self) -> tuple[Columns, Batch] | None:
        """A slow batch is started in a thread, and a quick one is returned."""
        backlog = self._backlog.by_sender
        if self._is_hashing or not (self._waiting.rows or backlog):
            return None
        shares, self._waiting = self._waiting, Columns()
        if backlog or len(shares.rows) > self._largest_batch:
            shares = self._next_turn(shares)
        if self._has_emptied:
            self._has_emptied.set()
        if self._held_back:
            for sender in [it for it in self._held_back if it not in backlog]:
                del self._held_back[sender]
                sender.go_on()
        batch = Batch(
            self._hasher,
            list(map(_job_of, shares.assignments)),
            list(map(_terms_of, shares.assignments)),
            shares.rows,
            shares.rejections,
        )
        if batch.is_slow():
            self._is_hashing = True
            hashing = self._loop.run_in_executor(None, batch.hash)
            hashing.add_done_callback(partial(self._hashed, shares, batch, self._now()))
            return None
        return shares, batch

    def _hash_here(self, shares: Columns, batch: Batch) -> None:
        try:
            batch.hash()
        except Exception as error:  # Whatever went wrong, miners must not be left waiting.
            self._fail(shares, error)
        else:
            self._answer(shares, batch)

    def _next_turn(self, arrived: Columns) -> Columns:
        backlog = self._backlog
        backlog.add(arrived)
        shares = backlog.take(self._largest_batch)
        for sender in backlog.by_sender:
            sender.hold_back()
            self._held_back[sender] = None
        self._loop.call_soon(self._judge)
        return shares

    def _hashed(
        self, shares: Columns, batch: Batch, began: float, hashing: asyncio.Future[None]
    ) -> None:
        # A share that could not be read has no row, and took no time.
        count, seconds = len(shares.rows) - shares.rows.count(b""), self._now() - began
        if seconds > BATCH_SECONDS or count >= self._largest_batch:
            # A device may be far faster or slower than the algorithm's record supposes.
            self._largest_batch = max(
                int(count * BATCH_SECONDS / max(seconds, BATCH_SECONDS / 4)), 1
            )
        self._is_hashing = False
        quick = None
        if self._has_emptied:
            self._has_emptied.set()
            self._loop.call_soon(self._judge)
        else:
            # The device works on the next batch while this one is answered.
            quick = self._take_batch()
        if error := hashing.exception():
            self._fail(shares, error)
        else:
            self._answer(shares, batch)
        if quick:
            self._hash_here(*quick)
        # A busy miner has sent more meanwhile, and may do so for ever.
        for replies in dict.fromkeys(assignment.replies for assignment in shares.assignments):
            replies.flush()
        if self._has_emptied:
            # Every miner waits for the end of a drain.
            self._refuse(self._backlog.take_those_of_the_faulty(), "too many bad shares to check")

    def _fail(self, shares: Columns, error: BaseException) -> None:
        log.error("a batch could not be judged", shares=len(shares.rows), exc_info=error)
        self._refuse(shares, "internal error")

    def _refuse(self, shares: Columns, text: str) -> None:
        refuse = partial(self._codec.rejection, code=Code.OTHER, text=text)
        self._consumers.deliver(
            [it.replies for it in shares.assignments], list(map(refuse, shares.request_ids))
        )
        for assignment in shares.assignments:
            assignment.sender.count_rejection()

    def _answer(self, shares: Columns, batch: Batch) -> None:
        try:
            has_crowded = batch.settle()
            if batch.rejections and self._consumers.mend:
                self._consumers.mend(shares.assignments, batch)
            verdicts = VerdictBatch(shares.assignments, shares.lines, batch, self._codec)
            self._consumers.consume(verdicts)
        except Exception as error:  # As above.
            self._fail(shares, error)
            return
        replies = self._codec.acceptances(shares.request_ids)
        if batch.rejections:
            self._reply_with_rejections(verdicts, shares.request_ids, replies)
        else:
            self._consumers.deliver(list(map(_replies_of, shares.assignments)), replies)
        if has_crowded:
            self._consumers.renew_crowded_work()
        self._answered_at = self._now()
        self.latency.observe(LATENCY_BUCKETS, self._answered_at - shares.first_at)
        self.batch_size.observe(BATCH_BUCKETS, len(shares.rows))

    def _reply_with_rejections(
        self, verdicts: VerdictBatch, request_ids: list[bytes], replies: list[bytes]
    ) -> None:
        for index, rejection in verdicts.rejections.items():
            code = _CODES.get(rejection.reason, Code.OTHER)
            if rejection.reason is Reason.HASH_FAILED:
                # What the operator's own code raised is for the operator to read.
                log.error("a share could not be hashed", cause=rejection.detail)
                text = "internal error: the share could not be hashed"
            else:
                text = self._consumers.explain(verdicts, index)
            replies[index] = self._codec.rejection(request_ids[index], code, text)
        self._consumers.deliver(list(map(_replies_of, verdicts.assignments)), replies)
        for index in verdicts.rejections:
            verdicts.senders[index].count_rejection()
