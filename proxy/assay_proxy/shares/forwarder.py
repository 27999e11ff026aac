"""Sends upstream the shares that pay, and to each merged chain those that prove its block."""

from typing import NamedTuple

from cachetools import FIFOCache

from assay_proxy.jobs.block_job import BlockJob
from assay_proxy.jobs.job import IssuedJob
from assay_proxy.shares.verdicts import VerdictBatch
from assay_proxy.upstream.merging import MergedChains
from assay_proxy.upstream.source import MinedBlock, Solution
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
    destination: str
    """The name of an upstream or of a merged chain."""
    block: MinedBlock


class ShareForwarder:
    def __init__(self, chain: Chain, merged: MergedChains) -> None:
        self._chain = chain
        self._merged = merged
        self._sent_blocks: FIFOCache[tuple[bytes, str], None] = FIFOCache(BLOCKS_REMEMBERED)
        """Each is a proof of work, and a merged chain's name or nothing."""

    def forward(self, batch: VerdictBatch) -> list[FoundBlock]:
        values, blocks = batch.values, []
        for index, assignment in enumerate(batch.assignments):
            job = assignment.job
            if job is None or values[index] > job.easiest_target or not values[index]:
                continue
            rejection = batch.rejections.get(index)
            if rejection and rejection.reason is Reason.DUPLICATE:
                continue
            solution = self._forward(batch, index, job)
            if solution and solution.is_block:
                self._sent_blocks[solution.value, ""] = None
                blocks.append(FoundBlock(index, job.destination.upstream.name, solution.block))
            if type(job) is BlockJob:
                blocks += self._forward_merged(batch, index, job)
        return blocks

    def _forward(self, batch: VerdictBatch, index: int, job: IssuedJob) -> Solution | None:
        value, is_rejected = batch.values[index], index in batch.rejections
        is_block = value <= job.network_target
        if not is_block and (is_rejected or value > job.forward_target):
            return None
        source = job.destination.source
        if (is_block and (value, "") in self._sent_blocks) or not source.wants(job.work):
            return None
        row = batch.row(index)
        extranonce, version, ntime, nonce, proof = self._chain.fields(job, row)
        header = job.template.header_of(row) if is_block else b""
        solution = Solution(
            job.work,
            batch.assignments[index].worker.name,
            extranonce2=job.salt + extranonce[len(job.layout.passed_through) :],
            version=version,
            ntime=ntime,
            nonce=nonce,
            is_block=is_block,
            header=header,
            coinbase=job.template.coinbase(row) if is_block else b"",
            value=value,
            is_doubtful=is_rejected or ntime > job.work.job.ntime + SAFE_NTIME_ROLL,
            proof=proof,
            route=batch.assignments[index].part.home,
            facts=job.facts(header, value) if is_block and type(job) is BlockJob else None,
        )
        source.submit(solution)
        return solution

    def _forward_merged(self, batch: VerdictBatch, index: int, job: BlockJob) -> list[FoundBlock]:
        """A merged chain does not care that a share is stale for its parent."""
        value, found = batch.values[index], []
        for mined, block in job.aux_solutions(value, batch.assignments[index].worker.name):
            if (value, block.chain) not in self._sent_blocks and self._merged.wants(block):
                self._sent_blocks[value, block.chain] = None
                self._merged.submit(mined, block, job.aux_proof(block, batch.row(index)))
                found.append(FoundBlock(index, block.chain, mined))
        return found
