"""The jobs that one group's miners have been given."""

from collections import deque
from dataclasses import replace

from assay_proxy.jobs.context import JobContext
from assay_proxy.jobs.family import JobFamily
from assay_proxy.jobs.job import IssuedJob, Replacement
from assay_proxy.jobs.records import WorkRecord
from assay_proxy.jobs.slots import Slot, Slots
from assay_proxy.upstream.connection import UpstreamConnection
from assay_stratum.job import Work

# Void jobs that are still hashed, in case a late share is a block.
STALE_JOBS_KEPT = 4

Listing = tuple[IssuedJob, JobFamily]


class JobStore:
    def __init__(self, context: JobContext) -> None:
        self.context = context
        self.families: deque[JobFamily] = deque()
        """The newest last."""
        self.current: JobFamily | None = None
        """The newest, unless it is void."""
        self.version_mask = 0
        """The bits that its miners may roll."""
        self.last_forgotten: Replacement | None = None
        """What replaced the void job that was forgotten last."""
        self._by_name: dict[str, list[Listing]] = {}
        self._has_void = False

    @property
    def current_job(self) -> IssuedJob | None:
        return self.current.standing[0] if self.current else None

    @property
    def all(self) -> list[IssuedJob]:
        return [job for family in self.families for job in family]

    @property
    def has_salt(self) -> bool:
        return bool(self.current and self.current.has_salt)

    def named(self, name: str) -> list[Listing]:
        """A submit names its job by the id, or in some dialects by what several may have."""
        return self._by_name.get(name, [])

    def is_fresh(self, slot: Slot) -> bool:
        """With no work at all, whatever comes will be new."""
        return not self.current or slot.last_job < self.current.standing[0].variant.first_serial

    def was_sent_to(self, slot: Slot) -> bool:
        """Whether the slot has had a job from the current family."""
        return self.current is not None and slot.last_job >= self.current.standing[0].serial

    def has_job_for(self, slot: Slot) -> bool:
        return self.current is None or self.current.has_job_for(slot)

    def issue(
        self,
        connection: UpstreamConnection,
        work: Work,
        record: WorkRecord,
        slots: Slots,
        limit: int,
    ) -> None:
        job = self.add_family(connection, work, record, slots).begin()
        if self._has_void:
            self._replace_void(Replacement(job.job.id, self.context.clock()))
        while len(self.families) > limit:
            self._forget(self.families[0])

    def add_family(
        self, connection: UpstreamConnection, work: Work, record: WorkRecord, slots: Slots
    ) -> JobFamily:
        self.current = JobFamily(self.context, connection, work, record, slots, self._list)
        self.families.append(self.current)
        return self.current

    def renew(
        self, connection: UpstreamConnection, work: Work, record: WorkRecord, slots: Slots
    ) -> bool:
        """Whether this is the newest job's work again, with no salt left to make it new.

        Miners then keep their job, even if it was void for a moment. Their shares take the
        upstream's new id.
        """
        newest = self.families[-1] if self.families else None
        if not (newest and newest.record.identity == record.identity) or newest.has_salt:
            return False
        known = newest.work.job
        is_same = (known.ntime, known.version, known.nbits) == (
            work.job.ntime,
            work.job.version,
            work.job.nbits,
        )
        if not (is_same and newest.connection is connection and newest.slots is slots):
            return False
        self.current, newest.work = newest, work
        for job in newest:
            job.restore(work)
        return True

    def void(self, connection: UpstreamConnection) -> None:
        for family in self.families:
            if family.connection is connection and not family.is_void:
                self.retire(family)

    def retire(self, family: JobFamily) -> None:
        self._has_void = True
        if family is self.current:
            self.current = None
        for job in family:
            job.retire()

    def amend(self, connection: UpstreamConnection, work: Work) -> None:
        """A new version mask applies at once to all of a pool's jobs, a difficulty only to one."""
        for family in self.families:
            if family.connection is connection:
                known = family.work
                is_same = known.job == work.job
                family.adopt(work if is_same else replace(known, version_mask=work.version_mask))

    def _list(self, job: IssuedJob) -> None:
        """Only the newest family gets new jobs."""
        for name in _names_of(job):
            self._by_name.setdefault(name, []).append((job, self.families[-1]))

    def _replace_void(self, replacement: Replacement) -> None:
        stale = [family for family in self.families if family.is_void]
        for family in stale:
            if family.standing[0].replacement is None:
                for job in family:
                    job.note_replacement(replacement)
        for family in stale[:-STALE_JOBS_KEPT]:
            self._forget(family)
        self._has_void = bool(stale)

    def _forget(self, family: JobFamily) -> None:
        self.families.remove(family)
        self.last_forgotten = family.standing[0].replacement or self.last_forgotten
        for job in family:
            job.retire()
            for name in _names_of(job):
                self._by_name[name].remove((job, family))
                if not self._by_name[name]:
                    del self._by_name[name]


def _names_of(job: IssuedJob) -> tuple[str, ...]:
    other = job.dialect.other_name_of(job.job)
    return (job.job.id, other) if other else (job.job.id,)
