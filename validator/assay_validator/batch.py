"""Judges shares in columns, with one call to the kernels for each job.

Whatever here runs once for every share is a comprehension or a call into C. Only the shares that
are rejected get objects of their own.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

from assay_kernels import DeviceError, ShareHasher
from assay_stratum import difficulty_of
from assay_validator.duplicates import SeenShares
from assay_validator.form import read_row
from assay_validator.proofs import examine
from assay_validator.shares import OpenJob, Reason, Rejection, Share, Terms, Verdict

STALE = Rejection(Reason.STALE, "stale job")
_RETIRED = Rejection(Reason.STALE, "stale job: it has had too many shares")
_DUPLICATE = Rejection(Reason.DUPLICATE, "duplicate share")


class Batch:
    """Call `hash`, which may run in another thread, and then `settle`.

    A share is one index into each column. One that could not be read has an empty row, and is
    among the `rejections` from the start.
    """

    __slots__ = ("_by_job", "_hasher", "_terms", "rejections", "rows", "uncredited", "values")

    def __init__(
        self,
        hasher: ShareHasher,
        jobs: list[OpenJob | None],
        terms: list[Terms],
        rows: list[bytes],
        rejections: dict[int, Rejection],
    ) -> None:
        self._hasher = hasher
        self._terms = terms
        self.rows = rows
        self.rejections = rejections
        self.uncredited: set[int] = set()
        """The accepted shares that met only their terms' `easier`."""
        self.values = [b""] * len(rows)
        """Each hash with its most significant byte first, or nothing if there was no row."""
        self._by_job: dict[OpenJob, Sequence[int]]
        first = jobs[0] if jobs else None
        if first is not None and not rejections and jobs.count(first) == len(jobs):
            self._by_job = {first: range(len(jobs))}
        else:
            self._by_job = dict(_indexes_by_job(jobs, rows))
        # A job that turns stale while the batch is being hashed was good when its shares came.
        for job, indexes in self._by_job.items():
            if job.stale:
                rejections.update(dict.fromkeys(indexes, STALE))

    def is_slow(self) -> bool:
        """Whether `hash` would keep an event loop waiting."""
        for job in self._by_job:
            return self._hasher.is_slow(job.template, len(self.rows))
        return False

    def hash(self) -> None:
        try:
            self._hash_together()
        except DeviceError:
            if not all(job.algorithm.hash.python for job in self._by_job):
                raise
            self._hash_one_by_one()

    def _hash_one_by_one(self) -> None:
        """A share on which a user's function fails must not take the others with it."""
        for job, indexes in self._by_job.items():
            for index in indexes:
                try:
                    (self.values[index],) = self._hasher.hash_shares(job.template, self.rows[index])
                except DeviceError as error:
                    self.rejections.setdefault(index, Rejection(Reason.HASH_FAILED, str(error)))

    def _hash_together(self) -> None:
        rows, by_job = self.rows, self._by_job
        for job, indexes in by_job.items():
            if len(indexes) == len(rows):
                self.values = self._hasher.hash_shares(job.template, b"".join(rows))
                return
        jobs = [(job.template, b"".join([rows[i] for i in its])) for job, its in by_job.items()]
        values, hashed = self.values, self._hasher.hash_several(jobs) if jobs else []
        for index, value in zip(chain.from_iterable(by_job.values()), hashed, strict=True):
            values[index] = value

    def settle(self) -> bool:
        """Returns whether this batch has made some job's memory of duplicates crowded."""
        has_crowded = False
        for job, indexes in self._by_job.items():
            self._judge_values(job, indexes)
            has_crowded |= self._judge_repeats(job.seen, indexes)
        return has_crowded

    def verdict(self, index: int, share: Share) -> Verdict:
        row, value = self.rows[index], self.values[index]
        if rejection := self.rejections.get(index):
            return Verdict(share, row, rejection.reason, rejection.detail, value)
        credit = 0.0 if index in self.uncredited else share.terms.difficulty
        return Verdict(share, row, None, "", value, credit)

    def _judge_values(self, job: OpenJob, indexes: Sequence[int]) -> None:
        if job.algorithm.hash.witness_size:
            self._examine_proofs(job, indexes)
        values, terms, rejections = self.values, self._terms, self.rejections
        for index in indexes:
            if values[index] > terms[index].target and index not in rejections:
                self._judge_miss(index, job)

    def _judge_repeats(self, seen: SeenShares, indexes: Sequence[int]) -> bool:
        """Returns whether these shares have made the memory crowded."""
        values, rejections = self.values, self.rejections
        good = [i for i in indexes if i not in rejections] if rejections else indexes
        was_crowded = seen.is_crowded
        if was_crowded and seen.is_full:
            rejections.update(dict.fromkeys(good, _RETIRED))
            return False
        for repeat in seen.add(values if len(good) == len(values) else [values[i] for i in good]):
            rejections[good[repeat]] = _DUPLICATE
        return seen.is_crowded and not was_crowded

    def _examine_proofs(self, job: OpenJob, indexes: Sequence[int]) -> None:
        rows, values = self.rows, self.values
        for index in indexes:
            terms = self._terms[index].easier or self._terms[index]
            found = examine(job.algorithm, rows[index], values[index], terms.target)
            rows[index], values[index], rejection = found
            if rejection:
                self.rejections.setdefault(index, rejection)

    def _judge_miss(self, index: int, job: OpenJob) -> None:
        terms, value = self._terms[index], self.values[index]
        if terms.easier is not None and value <= terms.easier.target:
            # The shares that meet the job's own difficulty already pay for all the work on it.
            self.uncredited.add(index)
            return
        reached = difficulty_of(int.from_bytes(value), job.algorithm.multiplier)
        needed = (terms.easier or terms).difficulty
        detail = f"low difficulty share: {reached:.3g} is below {needed:.6g}"
        self.rejections[index] = Rejection(Reason.LOW_DIFFICULTY, detail)


def judge(hasher: ShareHasher, shares: Iterable[Share]) -> list[Verdict]:
    """The same for a caller that has an object for each share, and wants one for each verdict."""
    shares = list(shares)
    rows, rejections = [], {}
    for index, share in enumerate(shares):
        row, rejection = read_row(share.submit, share.job, share.terms)
        rows.append(row)
        if rejection:
            rejections[index] = rejection
    jobs, terms = [share.job for share in shares], [share.terms for share in shares]
    batch = Batch(hasher, jobs, terms, rows, rejections)
    batch.hash()
    batch.settle()
    return [batch.verdict(index, share) for index, share in enumerate(shares)]


def _indexes_by_job(jobs: list[OpenJob | None], rows: list[bytes]) -> dict[OpenJob, list[int]]:
    by_job: dict[OpenJob, list[int]] = defaultdict(list)
    for index, job in enumerate(jobs):
        if job is not None and rows[index]:
            by_job[job].append(index)
    return by_job
