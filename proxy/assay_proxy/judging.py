"""Gathers the shares of one loop turn into a batch, and answers them.

No share has a task, future or timer, and none waits for a batch to fill. A slow batch is hashed
in a thread, one at a time so that replies keep their order.
"""

from __future__ import annotations

import asyncio
from bisect import bisect_left
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING

import structlog

from assay_proxy.connection import Pause
from assay_proxy.jobs import IssuedJob
from assay_proxy.snapshot import BATCH_BUCKETS, LATENCY_BUCKETS, Histogram
from assay_proxy.workers import Worker
from assay_stratum.errors import Code
from assay_stratum.messages import ACCEPTED, encode, refusal
from assay_validator import Reason, Share
from assay_validator.validator import Batch

if TYPE_CHECKING:
    from assay_proxy.lane import Lane
    from assay_proxy.miner import Miner
    from assay_proxy.port import Port

log = structlog.get_logger()

# A share that comes after such a lull is probably alone, and need not wait for the turn to end.
LULL_SECONDS = 60e-6

_CODES = {
    Reason.STALE: Code.STALE,
    Reason.DUPLICATE: Code.DUPLICATE,
    Reason.LOW_DIFFICULTY: Code.LOW_DIFFICULTY,
}


class MinerShare(Share, gc=False):
    """The collector does not see these, so whatever a miner keeps of them it must let go."""

    job: IssuedJob | None
    miner: Miner
    worker: Worker
    request_id: object
    trailer: bytes | bytearray = b""
    """What is to be sent after this share's reply."""


class ShareQueue:
    def __init__(self, port: Port) -> None:
        self.latency = Histogram([0] * (len(LATENCY_BUCKETS) + 1))
        self.batch_size = Histogram([0] * (len(BATCH_BUCKETS) + 1))
        self._port, self._loop = port, asyncio.get_running_loop()
        self._shares: list[MinerShare] = []
        self._first_at = self._answered_at = 0.0
        self._hashing: list[MinerShare] = []
        self._overloaded: set[Miner] = set()

    @property
    def is_empty(self) -> bool:
        return not (self._shares or self._hashing)

    def lanes(self) -> set[Lane | None]:
        """Those that have shares here."""
        return {share.miner.lane for share in self._hashing + self._shares}

    def add(self, share: MinerShare) -> None:
        shares = self._shares
        shares.append(share)
        if len(shares) == 1:
            self._first_at = perf_counter()
            if self._first_at - self._answered_at > LULL_SECONDS:
                self._judge()
            else:
                self._loop.call_soon(self._judge)
        elif len(shares) >= self._port.limits.queued_shares:
            share.miner.pause(Pause.OVERLOADED)
            self._overloaded.add(share.miner)

    def _judge(self) -> None:
        if self._hashing or not self._shares:
            return
        shares, self._shares = self._shares, []
        while self._overloaded:
            self._overloaded.pop().resume(Pause.OVERLOADED)
        batch = Batch(self._port.validator.hasher, shares)
        if batch.is_slow():
            self._hashing = shares
            hashing = self._loop.run_in_executor(None, batch.hash)
            hashing.add_done_callback(partial(self._hashed, batch, self._first_at))
        else:
            batch.hash()
            self._answer(batch, shares, self._first_at)

    def _hashed(self, batch: Batch, first_at: float, hashing: asyncio.Future[None]) -> None:
        shares, self._hashing = self._hashing, []
        self._loop.call_soon(self._judge)
        if error := hashing.exception():
            log.error("a batch could not be hashed", shares=len(shares), exc_info=error)
            for share in shares:
                share.miner.answer(share, refusal(share.request_id, Code.OTHER, "internal error"))
        else:
            self._answer(batch, shares, first_at)
        # A busy miner has sent more meanwhile, and may do so for ever.
        for miner in {share.miner for share in shares}:
            miner.flush()

    def _answer(self, batch: Batch, shares: list[MinerShare], first_at: float) -> None:
        port, verdicts = self._port, batch.settle()
        port.accounts.count(shares, verdicts)
        diagnosis = port.daemon.diagnosis
        diagnosis.observe(shares, verdicts)
        for share, verdict in zip(shares, verdicts):  # noqa: B905 (`strict` is slow to parse)
            if verdict.reason is None:
                share.miner.answer(share, ACCEPTED % encode(share.request_id))
                continue
            code = _CODES.get(verdict.reason, Code.OTHER)
            text = diagnosis.reject_text(share, verdict)
            share.miner.answer(share, refusal(share.request_id, code, text))
            share.miner.charge(1)
        self._answered_at = perf_counter()
        seconds = self._answered_at - first_at
        self.latency.counts[bisect_left(LATENCY_BUCKETS, seconds)] += 1
        self.latency.total += seconds
        self.batch_size.counts[bisect_left(BATCH_BUCKETS, len(shares))] += 1
        self.batch_size.total += len(shares)
