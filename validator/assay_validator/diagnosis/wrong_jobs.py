"""Hypotheses about a miner that works on one job and names another."""

from collections.abc import Iterator

from assay_kernels import Algorithm
from assay_validator.diagnosis.finding import Cause
from assay_validator.diagnosis.history import REMEMBERED, jobs_remembered
from assay_validator.diagnosis.hypothesis import OtherHash, Stage, and_update
from assay_validator.diagnosis.rejected_share import RejectedShare

FIX = "The miner, and any proxy before it, must keep each job's id with its work."


def wrong_jobs(algorithm: Algorithm) -> Iterator[OtherHash]:
    """The more jobs are tried, the likelier one fits by luck. So the nearest are tried alone."""
    yield _among_the_nearest(REMEMBERED, Stage.HEADER)
    if (count := jobs_remembered(algorithm)) > REMEMBERED:
        yield _among_the_nearest(4 * REMEMBERED, Stage.HEADER)
        yield _among_the_nearest(count, Stage.SEARCH)


def _among_the_nearest(count: int, stage: Stage) -> OtherHash:
    def headers(share: RejectedShare) -> Iterator[bytes]:
        for job in share.history.jobs[: count + 1]:
            if job != share.job:
                yield from share.on_job(job)

    claim = "works on one job and submits under another's id"
    return OtherHash(Cause.WRONG_JOB, claim, and_update(FIX), headers, stage=stage)
