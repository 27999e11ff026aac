"""A batch of records, whose results show each header and digest."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import chain
from operator import attrgetter, is_not
from typing import cast

from assay_kernels import DeviceError, ShareHasher, Template, cpu_device
from assay_kernels.layouts import DIGEST_SIZE
from assay_validator.batch import Batch
from assay_validator.duplicates import SeenShares
from assay_validator.recorded.jobs import BareHeaders
from assay_validator.recorded.reader import Columns
from assay_validator.recorded.recent import Recent
from assay_validator.recorded.shapes import CheckResult
from assay_validator.shares import OpenJob, Reason, Rejection, Share, Terms, Verdict

_id_of, _has_id = attrgetter("id"), partial(is_not, None)
_CPU = cpu_device()
_WITH_DETAIL = (Reason.MALFORMED, Reason.NONCE_PREFIX, Reason.INVALID_PROOF, Reason.HASH_FAILED)

Answer = Rejection | float
"""The number is an accepted share's credit."""
Answers = Recent[bytes, Answer]
"""By a share's hash and its record's id, so an id that is used again cannot mislead."""


class RecordBatch(Batch):
    """Its jobs may be of any algorithms. Call `hash`, in any thread, and then `results`."""

    __slots__ = ("_digests", "_headers", "columns", "retries")

    def __init__(self, hasher: ShareHasher, columns: Columns) -> None:
        terms = cast("list[Terms]", columns.terms)
        super().__init__(hasher, columns.jobs, terms, columns.rows, columns.rejections)
        self.columns = columns
        self.retries: dict[int, Answer] = {}
        """The first answer to each share that has come before under the same id."""
        self._headers: Sequence[str | None] = ()
        self._digests: Sequence[bytes] = ()

    def is_slow(self) -> bool:
        count = len(self.rows)
        return any(self._hasher.is_slow(job.template, count) for job in self._by_job)

    def hash(self) -> None:
        """The headers are wanted anyway, so the CPU builds them, and one launch hashes them all."""
        rows = self.rows
        kinds: dict[tuple[str, type], list[OpenJob]] = {}
        for job, indexes in self._by_job.items():
            if len(indexes) == len(rows):
                hashed = self._hash_alike(job, [(job.template, b"".join(rows))], indexes)
                self._headers, self._digests, self.values = hashed
                return
            kinds.setdefault((job.algorithm.name, type(job)), []).append(job)
        all_headers: list[str | None] = [None] * len(rows)
        all_digests = [b""] * len(rows)
        self._headers, self._digests = all_headers, all_digests
        for jobs in kinds.values():
            each = [self._by_job[job] for job in jobs]
            templates = [job.template for job in jobs]
            joined = [b"".join([rows[i] for i in indexes]) for indexes in each]
            indexes = list(chain(*each))
            hashed = self._hash_alike(jobs[0], list(zip(templates, joined, strict=True)), indexes)
            for index, header, digest, value in zip(indexes, *hashed, strict=True):
                all_headers[index], all_digests[index], self.values[index] = header, digest, value

    def _hash_alike(
        self, job: OpenJob, jobs: list[tuple[Template, bytes]], indexes: Sequence[int]
    ) -> tuple[list[str], list[bytes], list[bytes]]:
        """Headers in hex, digests and values, for jobs that are like the one."""
        algorithm = job.algorithm
        if isinstance(job, BareHeaders):
            headers = b"".join([rows for _, rows in jobs])
        else:
            headers = _CPU.headers_of(jobs)
        texts = headers.hex(" ", algorithm.layout.size).split(" ")
        if algorithm.hash.python:
            digests = list(map(partial(self._hash_one, job), indexes, map(bytes.fromhex, texts)))
        else:
            digests = self._hasher.hash_headers(algorithm, headers)
        values = algorithm.as_values(digests)
        if algorithm.hash.witness_size:
            digests = [digest[:DIGEST_SIZE] for digest in digests]
        return texts, digests, values

    def _hash_one(self, job: OpenJob, index: int, header: bytes) -> bytes:
        """A share on which a user's function fails must not take the others with it."""
        try:
            return self._hasher.hash_headers(job.algorithm, header)[0]
        except DeviceError as error:
            self.rejections.setdefault(index, Rejection(Reason.HASH_FAILED, str(error)))
            return b""

    def results(self, seen: SeenShares, answers: Answers | None) -> list[CheckResult]:
        """One for each share. Of two with one header, the earlier is accepted, whatever its job."""
        for job, indexes in self._by_job.items():
            self._judge_values(job, indexes)
        columns = self.columns
        if answers is None or not any(map(_has_id, map(_id_of, columns.records))):
            self._judge_repeats(seen, range(len(self.values)))
        else:
            self._judge_repeats_and_retries(seen, answers)
        number_of = int.from_bytes
        results = [
            CheckResult(
                True,
                None,
                digest.hex(),
                terms.coin.hardest / (number_of(value) or 1),
                None,
                job is not None and job.is_block(value),
                header,
                terms.difficulty,
                record.id,
            )
            for record, job, terms, header, digest, value in zip(
                columns.records,
                columns.jobs,
                columns.terms,
                self._headers,
                self._digests,
                self.values,
                strict=True,
            )
        ]
        for index, rejection in self.rejections.items():
            result = results[index]
            result.accepted, result.reason, result.credit = False, rejection.reason, 0.0
            result.detail = rejection.detail if rejection.reason in _WITH_DETAIL else ""
            if not self.values[index]:
                result.digest = result.share_difficulty = None
        for index, answer in self.retries.items():
            results[index].credit = 0.0 if isinstance(answer, Rejection) else answer
        return results

    def _judge_repeats_and_retries(self, seen: SeenShares, answers: Answers) -> None:
        firsts: dict[bytes, int] = {}
        originals: dict[int, int] = {}
        judged = []
        for index, record in enumerate(self.columns.records):
            # A share that could not be hashed has changed nothing, and may be judged again.
            if record.id is not None and (value := self.values[index]):
                key = value[-8:] + str(record.id).encode()
                if (answer := answers.find(key)) is not None:
                    self.retries[index] = answer
                    continue
                if (original := firsts.setdefault(key, index)) != index:
                    originals[index] = original
                    continue
            judged.append(index)
        self._judge_repeats(seen, judged)
        for key, index in firsts.items():
            answers.put(key, self._answer_at(index))
        self.retries |= {index: self._answer_at(it) for index, it in originals.items()}
        for index, answer in self.retries.items():
            if isinstance(answer, Rejection):
                self.rejections[index] = answer
            else:
                self.rejections.pop(index, None)

    def _answer_at(self, index: int) -> Answer:
        return self.rejections.get(index) or self._terms[index].difficulty

    def count_into(self, counts: Counter[tuple[str, str]]) -> None:
        """By algorithm and verdict. A retry has been counted under its verdict before."""
        for job, indexes in self._by_job.items():
            counts[job.algorithm.name, "accepted"] += len(indexes)
        for index in self.rejections | self.retries:
            name = self.columns.terms[index].coin.algorithm.name
            counts[name, "retry" if index in self.retries else self.rejections[index].reason] += 1
            counts[name, "accepted"] -= bool(self.rows[index])

    def verdict_at(self, index: int) -> Verdict:
        """One submit's, in full. This costs more than judging it did."""
        terms, params = self.columns.terms[index], self.columns.records[index].submit
        submit = terms.coin.dialect.read_submit(params or ())
        return self.verdict(index, Share(submit, self.columns.jobs[index], terms))
