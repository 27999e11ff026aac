"""Sends each share to those of its job's destinations whose targets it meets."""

from typing import NamedTuple

from cachetools import FIFOCache

from assay_proxy.jobs.job import Find
from assay_proxy.shares.verdicts import VerdictBatch
from assay_proxy.upstream.source import MinedBlock
from assay_validator import Reason

# Blocks that are known to have been sent. The validator's memory holds only accepted shares, and a
# block is sent even if its share is rejected.
BLOCKS_REMEMBERED = 4096


class FoundBlock(NamedTuple):
    position: int
    """Of its share in the batch."""
    destination: str
    block: MinedBlock


class ShareForwarder:
    def __init__(self) -> None:
        self._sent_blocks: FIFOCache[tuple[bytes, str], None] = FIFOCache(BLOCKS_REMEMBERED)
        """Each is a proof of work, and the name of a destination."""

    def forward(self, batch: VerdictBatch) -> list[FoundBlock]:
        values, blocks = batch.values, []
        for index, assignment in enumerate(batch.assignments):
            job = assignment.job
            if job is None or values[index] > job.easiest_target or not values[index]:
                continue
            value, rejection = values[index], batch.rejections.get(index)
            if rejection and rejection.reason is Reason.DUPLICATE:
                continue
            worker, is_rejected = assignment.worker.name, rejection is not None
            find = Find(batch.row(index), value, worker, assignment.route, is_rejected)
            for name, target, send in job.destinations():
                if (
                    value <= target
                    and (value, name) not in self._sent_blocks
                    and (block := send(find))
                ):
                    self._sent_blocks[value, name] = None
                    blocks.append(FoundBlock(index, name, block))
        return blocks
