"""What each worker's records say about it."""

from collections.abc import Callable
from math import inf
from typing import Any

from assay_kernels import Algorithm
from assay_validator.diagnosis import (
    Cause,
    Investigation,
    OtherEpochs,
    has_missed,
    jobs_remembered,
    symptoms,
)
from assay_validator.diagnosis.symptoms import Symptom
from assay_validator.recorded.batch import RecordBatch
from assay_validator.recorded.recent import Recent
from assay_validator.recorded.shapes import CheckResult
from assay_validator.recorded.terms import Coin
from assay_validator.shares import Reason, Verdict

# Evidence is kept of at least so many of the workers that were last heard of.
MOST_WORKERS = 50_000
# A worker's ordinary shares are only listed, until it has this many or sends one of interest.
_LISTED_SHARES = 64
_USUAL_NAME_SIZE = 256
# A run of hard shares is followed from a worker's first share, or once it is rarer than this.
_ORDINARY_LUCK = 256
# A worker whose shares are examined takes some 25 KB, and so counts as this many.
_SUSPECTS_WEIGHT = 10

Examiner = Callable[[Investigation, Verdict], None]
"""It has the investigation examine the share: now, later or never."""


class _Worker:
    __slots__ = (
        "has_missed",
        "investigation",
        "is_suspected",
        "luck",
        "name",
        "passed",
        "symptoms",
    )

    def __init__(self, key: tuple[str, Coin]) -> None:
        self.name = key[0]
        self.passed: list[Any] = []
        """The job and then the terms of each share that the investigation has yet to count."""
        self.is_suspected = False
        self.has_missed = False
        self.luck = inf
        """Its latest shares were all far too hard, as a sound miner's are once in so many times."""
        self.investigation: Investigation | None = None
        self.symptoms: dict[Cause, int] = {}

    def weight(self) -> int:
        return (_SUSPECTS_WEIGHT if self.has_missed else 1) + len(self.name) // _USUAL_NAME_SIZE


class Evidence:
    def __init__(self, defined: tuple[Algorithm, ...], other_epochs: OtherEpochs) -> None:
        self._defined = defined
        self._other_epochs = other_epochs
        self._workers = Recent[tuple[str, Coin], _Worker](MOST_WORKERS, _Worker, _Worker.weight)

    def hear(
        self, batch: RecordBatch, results: list[CheckResult], examine: Examiner
    ) -> dict[int, Investigation]:
        """Give each result its diagnosis. Returns the shares that an examination may explain."""
        columns, workers, missed = batch.columns, self._workers, {}
        unusual = batch.rejections | batch.retries
        shares = zip(columns.workers, columns.jobs, columns.terms, batch.values, strict=True)
        for index, (name, job, terms, value) in enumerate(shares):
            if name is None:
                continue
            worker = workers[name, terms.coin]
            worker.luck = 1.0 if value > terms.far_too_hard else worker.luck * terms.coin.excess
            if worker.luck <= _ORDINARY_LUCK and not (worker.is_suspected or index in unusual):
                worker.passed += job, terms
                if len(worker.passed) >= 2 * _LISTED_SHARES:
                    self._caught_up(worker)
                continue
            investigation, verdict = self._caught_up(worker), batch.verdict_at(index)
            symptom = _symptom_of(verdict)
            if index not in batch.retries and _count(worker, investigation, verdict, symptom):
                examine(investigation, verdict)
                if not worker.has_missed:
                    worker.has_missed = True
                    workers.put((name, terms.coin), worker)  # So that it is weighed again.
            if verdict.accepted:
                results[index].diagnosis = investigation.silent_finding
            elif symptom:
                count = worker.symptoms.get(symptom.cause, 1)
                results[index].diagnosis = symptom.finding(name, count)
            elif has_missed(verdict):
                results[index].diagnosis = investigation.finding
                missed[index] = investigation
        return missed

    def _caught_up(self, worker: _Worker) -> Investigation:
        if (investigation := worker.investigation) is None:
            investigation = Investigation(defined=self._defined, other_epochs=self._other_epochs)
            worker.investigation = investigation
        if not worker.passed:
            return investigation
        jobs, all_terms, worker.passed = worker.passed[::2], worker.passed[1::2], []
        note, most_jobs = investigation.history.note, jobs_remembered(jobs[0].algorithm)
        # A history keeps the first of each kind, and the latest few.
        first, latest = all_terms[0], list(dict.fromkeys(reversed(jobs)))[:most_jobs]
        for job in (jobs[0], *reversed(latest)):
            note(job.job, first.extranonce1, first.difficulty, most_jobs)
        for terms in reversed(dict.fromkeys(reversed(all_terms))):
            note(jobs[-1].job, terms.extranonce1, terms.difficulty, most_jobs)
            investigation.count_earlier_passes(all_terms.count(terms), terms)
        return investigation


def _count(
    worker: _Worker, investigation: Investigation, verdict: Verdict, symptom: Symptom | None
) -> bool:
    """Returns whether the share is one to examine."""
    job, terms = verdict.share.job, verdict.share.terms
    assert job is not None
    most_jobs = jobs_remembered(job.algorithm)
    investigation.history.note(job.job, terms.extranonce1, terms.difficulty, most_jobs)
    is_worth_examining = investigation.count(verdict)
    worker.is_suspected = investigation.is_open
    if symptom:
        worker.symptoms[symptom.cause] = worker.symptoms.get(symptom.cause, 0) + 1
    return is_worth_examining


def _symptom_of(verdict: Verdict) -> Symptom | None:
    """Only where that says more than the reason does."""
    if verdict.reason is Reason.NONCE_PREFIX:
        return symptoms.outside_prefix(verdict.share, agent="")
    if verdict.reason is Reason.MALFORMED:
        symptom = symptoms.malformed(verdict.detail, agent="")
        return None if symptom.cause is Cause.MALFORMED else symptom
    return None
