"""Finds the right job for a share that names another, on a chain whose pools do so.

Each job that is tried is a hash that the miner did not have to do. So only a small part of a
share's work is ever tried, and a miner whose shares mostly fit no job gets few tries.
"""

from collections import defaultdict
from dataclasses import dataclass

from assay_kernels import ShareHasher
from assay_proxy.jobs.job import IssuedJob
from assay_proxy.shares.diagnosis.findings import OpenFindings
from assay_proxy.shares.verdicts import Assignment, Sender
from assay_validator import Cause, Finding, Reason
from assay_validator.batch import Batch
from assay_validator.chain import Chain
from assay_validator.diagnosis.wrong_jobs import FIX

LARGEST_PART = 1 / 16
NEAREST_JOBS = 8
# The search ends for a miner once more of its shares than this have fitted no job.
SPARE_MISSES, SHARES_FOR_A_MISS = 8, 4
# A miner is named once so many of its shares have been found under other jobs.
SHARES_TO_NAME = 2


@dataclass(slots=True)
class _Tally:
    found: int = 0
    missed: int = 0


class WrongJobs:
    def __init__(
        self, port: str, chain: Chain, hasher: ShareHasher, findings: OpenFindings
    ) -> None:
        self._port = port
        self._chain = chain
        self._hasher = hasher
        self._findings = findings
        self._tallies: defaultdict[Sender, _Tally] = defaultdict(_Tally)

    def mend(self, assignments: list[Assignment], batch: Batch) -> None:
        """Judge each weak share again under its real job, if it has one."""
        for index, rejection in list(batch.rejections.items()):
            if rejection.reason is not Reason.LOW_DIFFICULTY:
                continue
            named, row = assignments[index], batch.rows[index]
            tally = self._tallies[named.sender]
            if tally.missed > SPARE_MISSES + named.sender.accepted // SHARES_FOR_A_MISS:
                continue
            if job := self._job_of(row, named, is_thorough=tally.missed <= tally.found + 1):
                real = assignments[index] = named.sender.assignment_for(
                    job.job.id, named.worker.name
                )
                self._judge_again(batch, index, real)
                tally.found += 1
                self._name(real, tally)
            else:
                tally.missed += 1

    def forget(self, sender: Sender) -> None:
        self._tallies.pop(sender, None)

    def _job_of(self, row: bytes, named: Assignment, *, is_thorough: bool) -> IssuedJob | None:
        assert named.job
        most = int(LARGEST_PART * self._chain.hashes(named.told.difficulty))
        others = named.sender.session.feed.jobs_around(named.job)[:most]
        for jobs in (others[:NEAREST_JOBS], others[NEAREST_JOBS:] if is_thorough else []):
            values = self._hasher.hash_several([(it.template, row) for it in jobs]) if jobs else []
            for job, value in zip(jobs, values, strict=True):
                if value <= (named.told.easier or named.told).target:
                    return job
        return None

    def _judge_again(self, batch: Batch, index: int, real: Assignment) -> None:
        again = Batch(self._hasher, [real.job], [real.terms], [batch.rows[index]], {})
        again.hash()
        again.settle()
        batch.values[index] = again.values[0]
        del batch.rejections[index]
        if again.rejections:
            batch.rejections[index] = again.rejections[0]
        if again.uncredited:
            batch.uncredited.add(index)

    def _name(self, real: Assignment, tally: _Tally) -> None:
        if tally.found >= max(SHARES_TO_NAME, tally.missed):
            message = (
                "This miner works on one job and submits under another's id. Assay finds the "
                "right job and accepts those shares, but a pool might not."
            )
            finding = Finding(real.worker.name, Cause.WRONG_JOB, None, tally.found, message, FIX)
            self._findings.post_departed(self._port, finding, lambda: 0)
