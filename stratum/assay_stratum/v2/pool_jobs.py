"""Puts a V2 pool's jobs, tips and targets together into work, for one extended channel."""

from dataclasses import replace

from cachetools import FIFOCache

from assay_kernels import Algorithm
from assay_stratum.difficulty import difficulty_of
from assay_stratum.errors import MalformedError
from assay_stratum.events import Amended, DifficultyChange, Excuse
from assay_stratum.job import LONGEST_COINBASE, MOST_BRANCHES, Job, Work, swap_words
from assay_stratum.v2.messages import NewExtendedJob, OpenExtendedChannelSuccess, SetNewPrevHash

MOST_FUTURE_JOBS = 64
# Shares may come for any job that the proxy still has open.
MOST_REMEMBERED_JOBS = 1024

_WITNESS_FLAG = b"\x00\x01"
# A coinbase's witness is one item of 32 bytes, which stands before the lock time.
_WITNESS_SIZE = 34


class PoolJobs:
    def __init__(
        self, algorithm: Algorithm, opened: OpenExtendedChannelSuccess, version_mask: int
    ) -> None:
        self.work: Work | None = None
        self.change: DifficultyChange | None = None
        """The latest, until the job after the one that it first applied to."""
        self.by_id: FIFOCache[str, Work] = FIFOCache(MOST_REMEMBERED_JOBS)
        self._multiplier = algorithm.multiplier
        self._version_mask = version_mask
        self._size = opened.extranonce_size
        self._prefix = opened.extranonce_prefix
        self._difficulty = difficulty_of(opened.target, self._multiplier)
        self._tip: SetNewPrevHash | None = None
        self._future: FIFOCache[int, tuple[NewExtendedJob, bytes]] = FIFOCache(MOST_FUTURE_JOBS)
        """Each with the prefix that was in force when it came."""

    def set_target(self, target: int) -> None:
        """It holds for the jobs that are yet to become active."""
        difficulty = difficulty_of(target, self._multiplier)
        if difficulty != self._difficulty:
            self.change = DifficultyChange(self._difficulty, difficulty)
        self._difficulty = difficulty

    def set_prefix(self, prefix: bytes) -> None:
        self._prefix = prefix

    def add(self, job: NewExtendedJob) -> Work | None:
        """Raises `MalformedError`."""
        coinbase_size = len(job.coinbase_prefix) + len(job.coinbase_suffix)
        if coinbase_size > LONGEST_COINBASE or len(job.merkle_path) > MOST_BRANCHES:
            raise MalformedError("job is larger than any block's")
        if job.min_ntime is None or self._tip is None:
            self._future[job.job_id] = job, self._prefix
            return None
        return self._activate(job, self._prefix, self._tip, job.min_ntime, clean=self.work is None)

    def move_to(self, tip: SetNewPrevHash) -> Work:
        """Raises `MalformedError`, since every other job is void now."""
        if tip.job_id not in self._future:
            raise MalformedError("new block names a job that it never sent")
        job, prefix = self._future[tip.job_id]
        self._future.clear()
        self._tip = tip
        return self._activate(job, prefix, tip, tip.min_ntime, clean=True)

    def excuse_for_rejecting(self, job_id: str) -> Excuse | None:
        if self.work is None or job_id != self.work.job.id:
            return Excuse.LATE
        return Excuse.NEW_TERMS if self._difficulty > self.work.difficulty else None

    def raise_job_difficulty(self) -> Amended:
        """For a pool that turns out to hold the job in hand to its latest target."""
        assert self.work
        self.work = replace(self.work, difficulty=self._difficulty)
        return Amended(self.work)

    def _activate(
        self, new: NewExtendedJob, prefix: bytes, tip: SetNewPrevHash, ntime: int, *, clean: bool
    ) -> Work:
        if self.work and self.work.difficulty == self._difficulty:
            self.change = None
        job = Job(
            str(new.job_id),
            swap_words(tip.prev_hash),
            *_without_witness(new.coinbase_prefix, new.coinbase_suffix),
            new.merkle_path,
            new.version,
            tip.nbits,
            ntime,
            clean,
        )
        mask = self._version_mask if new.version_rolling_allowed else 0
        self.work = self.by_id[job.id] = Work(job, prefix, self._size, self._difficulty, mask)
        return self.work


def _without_witness(start: bytes, end: bytes) -> tuple[bytes, bytes]:
    """Pools that are older than that rule leave it in, although the merkle tree is without it."""
    if start[4:6] != _WITNESS_FLAG:
        return start, end
    return start[:4] + start[6:], end[: -4 - _WITNESS_SIZE] + end[-4:]
