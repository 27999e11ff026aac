"""Makes findings of the rejections whose cause shows without a search, once they persist.

Sound miners have a few of these too, so nothing here looks at accepted shares: their number is
read off the worker's total.
"""

from dataclasses import dataclass, field
from itertools import count

from cachetools import LRUCache

from assay_proxy.jobs.job import Replacement
from assay_proxy.jobs.store import JobStore
from assay_proxy.shares.diagnosis.findings import OpenFindings
from assay_proxy.shares.verdicts import Assignment, Sender, VerdictBatch
from assay_proxy.shares.workers import Worker
from assay_stratum import Submit
from assay_stratum.clock import Clock
from assay_stratum.server_events import ShowMessage
from assay_stratum.text import printable
from assay_validator import Cause, Finding, Reason, Verdict
from assay_validator.diagnosis import repeats, symptoms
from assay_validator.diagnosis.repeats import Repeats, new_submit_memory
from assay_validator.diagnosis.symptom_count import SymptomCount
from assay_validator.diagnosis.symptoms import LONGEST_JOB_ID, Lateness, Symptom
from assay_validator.form import ntime_offset

# Pairs of a worker and a cause that are counted before they have become a finding.
MOST_COUNTED = 20_000
# After a duplicate, this many of the miner's shares are followed to see how it repeats itself.
SHARES_FOLLOWED = 1000

_CAUSES = {
    Reason.MALFORMED: (Cause.MALFORMED, Cause.ALGORITHM, Cause.WRONG_JOB),
    Reason.STALE: (Cause.STALE,),
    Reason.NTIME: (Cause.NTIME,),
    Reason.VERSION_BITS: (Cause.VERSION_ROLLING,),
    Reason.DUPLICATE: (Cause.DUPLICATE,),
    Reason.NONCE_PREFIX: (Cause.EXTRANONCE, Cause.BYTE_ORDER),
}
Key = tuple[Worker, Cause]


@dataclass(slots=True)
class _Counted:
    accepted: int
    """The worker's total, as far as `count` has been told."""
    count: SymptomCount = field(default_factory=SymptomCount)

    def has_recovered(self, worker: Worker) -> bool:
        self.count.add_passes(worker.accepted - self.accepted)
        self.accepted = worker.accepted
        return self.count.is_persistent and self.count.has_recovered()


@dataclass(slots=True)
class _Followed:
    repeats: Repeats
    shares_left: int = SHARES_FOLLOWED


class PersistentRejections:
    def __init__(self, clock: Clock, port: str, findings: OpenFindings) -> None:
        self._clock = clock
        self._port = port
        self._findings = findings
        self._counted: LRUCache[Key, _Counted] = LRUCache(MOST_COUNTED)
        self._posted: dict[Key, _Counted] = {}
        self._told: dict[Sender, set[Cause]] = {}
        self._followed: dict[Sender, _Followed] = {}
        self._submits = new_submit_memory()
        self._serials = count()

    def observe(self, batch: VerdictBatch) -> None:
        rejections, followed = batch.rejections, self._followed
        if not (rejections or followed):
            return
        reasons = {rejection.reason for rejection in rejections.values()}
        if not followed and reasons <= {Reason.LOW_DIFFICULTY}:
            return
        for index, sender in enumerate(batch.senders):
            reason = rejections[index].reason if index in rejections else None
            if reason in _CAUSES or sender in followed:
                self._look_at(batch.assignments[index], batch.verdict(index))

    def finding_for(self, worker: Worker, reason: Reason) -> Finding | None:
        for cause in _CAUSES.get(reason, ()):
            if counted := self._posted.get((worker, cause)):
                return counted.count.finding(worker.name)
        return None

    def forget(self, sender: Sender) -> None:
        self._told.pop(sender, None)
        self._followed.pop(sender, None)

    def review(self) -> None:
        for key, counted in list(self._posted.items()):
            worker = key[0]
            if counted.has_recovered(worker):
                self._clear(key)
            elif not worker.connections:
                self._counted[key] = self._posted.pop(key)
                self._findings.depart(key, worker.accepted_shares)

    def close(self) -> None:
        for key in list(self._posted):
            self._clear(key)

    def _clear(self, key: Key) -> None:
        self._posted.pop(key, None)
        self._counted.pop(key, None)
        self._findings.post(key, self._port, None)

    def _look_at(self, assignment: Assignment, verdict: Verdict) -> None:
        repeat = self._follow(assignment.sender, verdict)
        if verdict.reason is Reason.DUPLICATE:
            self._count(assignment, repeat)
        elif symptom := _symptom_of(verdict, assignment, self._clock.monotonic()):
            self._count(assignment, symptom)

    def _follow(self, sender: Sender, verdict: Verdict) -> Symptom:
        """Why the share is a duplicate, if it is one."""
        agent, repeat = sender.session.agent, None
        if verdict.reason is Reason.DUPLICATE:
            if sender not in self._followed:
                self._followed[sender] = _Followed(Repeats(self._submits, next(self._serials)))
            self._followed[sender].shares_left = SHARES_FOLLOWED
        if followed := self._followed.get(sender):
            repeat = followed.repeats.hear(verdict.share.submit, agent)
            followed.shares_left -= 1
            if not followed.shares_left:
                del self._followed[sender]
        return repeat.symptom if repeat else repeats.unexplained_repeat(agent)

    def _count(self, assignment: Assignment, symptom: Symptom) -> None:
        worker, sender = assignment.worker, assignment.sender
        key = worker, symptom.cause
        counted = self._posted.get(key) or self._counted.get(key)
        if counted is None or counted.has_recovered(worker):
            self._clear(key)
            counted = self._counted[key] = _Counted(worker.accepted)
        counted.count.add(symptom)
        if not counted.count.is_persistent:
            return
        self._posted[key] = counted
        finding = counted.count.finding(worker.name)
        self._findings.post(key, self._port, finding)
        if symptom.cause not in (told := self._told.setdefault(sender, set())):
            told.add(symptom.cause)
            sender.tell(ShowMessage(f"Assay: {finding.message} {finding.fix}"))


def _symptom_of(verdict: Verdict, assignment: Assignment, now: float) -> Symptom | None:
    submit, job, sender = verdict.share.submit, assignment.job, assignment.sender
    agent = sender.session.agent
    if job is None:
        seat = sender.session.feed.seat
        return _unknown_job(submit, sender, seat.jobs, now) if seat else None
    match verdict.reason:
        case Reason.MALFORMED:
            return symptoms.malformed(verdict.detail, agent)
        case Reason.NONCE_PREFIX:
            return symptoms.outside_prefix(verdict.share, agent)
        case Reason.NTIME:
            return symptoms.bad_ntime(ntime_offset(submit, job.job, job.algorithm.layout), agent)
        case Reason.VERSION_BITS if sender.session.firmware.sends_whole_version:
            return symptoms.bits_beyond_the_pools(int(submit.version_bits or "0", 16), job.rollable)
        case Reason.VERSION_BITS:
            mask = assignment.terms.version_mask & job.rollable
            return symptoms.unagreed_bits(int(submit.version_bits or "0", 16), mask, agent)
        # Until there is a job to replace it, the miner cannot know that its own is void.
        case Reason.STALE if job.replacement:
            return _late(job.replacement, now, agent)
    return None


def _unknown_job(submit: Submit, sender: Sender, jobs: JobStore, now: float) -> Symptom | None:
    session, job_id = sender.session, submit.job_id
    # A job that is named by its hash leaves no trace once it is forgotten.
    if job_id == submit.header_hash:
        return symptoms.forgotten_job(session.agent)
    if session.feed.was_given(job_id, jobs.context.chain):
        if jobs.context.chain.dialect.has_fleeting_jobs:
            return symptoms.forgotten_job(session.agent)
        # It was replaced no later than the last job to be forgotten.
        return _late(jobs.last_forgotten, now, session.agent) if jobs.last_forgotten else None
    shown = printable(job_id, LONGEST_JOB_ID)
    for given in reversed([it.job.id for it in jobs.all]):
        if symptoms.is_alteration(job_id, given):
            return symptoms.altered_job_id(shown, given, session.agent)
    return symptoms.foreign_job(shown, session.agent)


def _late(replacement: Replacement, now: float, agent: str) -> Symptom:
    return symptoms.late(Lateness(replacement.job_id, now - replacement.time), agent)
