"""Sends upstream the shares that pay."""

from typing import NamedTuple

from cachetools import FIFOCache

from assay_proxy.jobs.store import IssuedJob
from assay_proxy.shares.verdicts import VerdictBatch
from assay_proxy.upstream.record import Upstream
from assay_proxy.upstream.source import Solution
from assay_validator import Reason
from assay_validator.chain import Chain

# Blocks that are known to have gone upstream. The validator's memory holds only accepted shares,
# and a block goes upstream even if it is rejected.
BLOCKS_REMEMBERED = 4096
# Some pools refuse an ntime that is more than this many seconds past the job's.
SAFE_NTIME_ROLL = 600


class FoundBlock(NamedTuple):
    position: int
    """Of its share in the batch."""
    upstream: Upstream
    solution: Solution


class ShareForwarder:
    def __init__(self, chain: Chain) -> None:
        self._chain = chain
        self._sent_blocks: FIFOCache[bytes, None] = FIFOCache(BLOCKS_REMEMBERED)

    def forward(self, batch: VerdictBatch) -> list[FoundBlock]:
        values, blocks = batch.values, []
        for index, assignment in enumerate(batch.assignments):
            job = assignment.job
            if job is None or values[index] > job.forward_target or not values[index]:
                continue
            solution = self._forward(batch, index, job)
            if solution and solution.is_block:
                self._sent_blocks[solution.value] = None
                blocks.append(FoundBlock(index, job.destination.upstream, solution))
        return blocks

    def _forward(self, batch: VerdictBatch, index: int, job: IssuedJob) -> Solution | None:
        value, rejection = batch.values[index], batch.rejections.get(index)
        is_block = value <= job.network_target
        if rejection and (not is_block or rejection.reason is Reason.DUPLICATE):
            return None
        source = job.destination.source
        if (is_block and value in self._sent_blocks) or not source.wants(job.work):
            return None
        row = batch.row(index)
        extranonce, version, ntime, nonce = self._chain.fields(job, row)
        solution = Solution(
            job.work,
            batch.assignments[index].worker.name,
            extranonce2=job.salt + extranonce[len(job.layout.passed_through) :],
            version=version,
            ntime=ntime,
            nonce=nonce,
            is_block=is_block,
            header=job.template.header_of(row) if is_block else b"",
            coinbase=job.template.coinbase(row) if is_block else b"",
            value=value,
            is_doubtful=rejection is not None or ntime > job.work.job.ntime + SAFE_NTIME_ROLL,
            route=batch.assignments[index].part.home,
        )
        source.submit(solution)
        return solution
