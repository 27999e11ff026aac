"""The jobs that Assay gives its miners, each a rewriting of an upstream's.

Most firmware restarts its search on every job. So when one upstream job must be sent again, it
gets a new salt, which makes it new work. The jobs made from one upstream job are its variants.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter

from cachetools import LRUCache
from msgspec import Struct

from assay_proxy.blocks.auxpow import NOT_MERGED, MergedWork
from assay_proxy.blocks.template import BlockWork
from assay_proxy.jobs.block_job import BlockJob
from assay_proxy.jobs.extranonce import ExtranonceLayout
from assay_proxy.jobs.job import IssuedJob, Replacement, Serials
from assay_proxy.upstream.connection import UpstreamConnection
from assay_stratum.dialects.mix import header_hash_of
from assay_stratum.job import Work
from assay_validator import Validator
from assay_validator.chain import Chain
from assay_validator.duplicates import SeenShares

# Salted variants of one upstream job that may be open at once.
MOST_VARIANTS = 256
# Void jobs that are still hashed, in case a late share is a block.
STALE_JOBS_KEPT = 4
# Upstream jobs for which the next unused salt is remembered.
SALTED_JOBS_KEPT = 64
# With no salt left, a later ntime makes new work. The step is long so that firmware which rolls
# ntime itself seldom gets there, and every pool takes a share that is ten minutes ahead.
NTIME_STEP = 60
LARGEST_NTIME_SHIFT = 540


class SavedJob(Struct):
    serial: int
    origin: int
    work: Work
    layout: ExtranonceLayout
    salt: bytes
    ntime_shift: int
    stale: bool
    salts_used: int
    seen: int
    """An index into its port's list of such memories."""


@dataclass(slots=True)
class _SaltsUsed:
    count: int = 0
    last_origin: int | None = None
    """Once the salts have run out the last is used again, and this is its first job's serial."""
    last_seen: SeenShares | None = None
    """That job's memory of duplicates, which must last for as long as the work may come back."""


class JobStore:
    """One group's jobs by id, and the version bits that its miners may roll."""

    def __init__(
        self, chain: Chain, validator: Validator, clock: Callable[[], float], serials: Serials
    ) -> None:
        self._serials = serials
        self.by_id: dict[str, IssuedJob] = {}
        self.version_mask = 0
        self._merged = NOT_MERGED
        """What the next jobs from a node commit to."""
        self.last_forgotten: Replacement | None = None
        """What replaced the void job that was forgotten last."""
        self._clock = clock
        self.chain = chain
        self._validator = validator
        self._variants: deque[list[IssuedJob]] = deque()
        """A list for each upstream job, the newest last."""
        self._has_void = False
        self._salts: LRUCache[int, _SaltsUsed] = LRUCache(SALTED_JOBS_KEPT)

    @property
    def current(self) -> IssuedJob | None:
        """The newest job, unless it is void."""
        job = self._variants[-1][0] if self._variants else None
        return None if job is None or job.stale else job

    def allow_rolling(self, version_mask: int) -> None:
        self.version_mask = version_mask

    def merge(self, merged: MergedWork) -> None:
        self._merged = merged

    def issue(
        self, destination: UpstreamConnection, work: Work, layout: ExtranonceLayout, limit: int
    ) -> IssuedJob:
        job = self._salted(destination, work, layout)
        self._variants.append([job])
        if self._has_void:
            self._replace_void(Replacement(job.job.id, self._clock()))
        while len(self._variants) > limit:
            self._forget(self._variants[0])
        return job

    def renew(self, destination: UpstreamConnection, work: Work) -> IssuedJob | None:
        """The newest job, if this is its work again on a chain with no salt to make that new.

        Miners would start it over, so they keep the job, even if it was void for a moment. Their
        shares take the upstream's new id.
        """
        if work.job.has_coinbase or not self._variants:
            return None
        newest = self._variants[-1][0]
        known = newest.work.job
        is_same = (known.header, known.ntime) == (work.job.header, work.job.ntime)
        if not (is_same and newest.destination is destination and newest.layout.fits(work)):
            return None
        for job in self._variants[-1]:
            job.restore(work)
        return newest

    def is_return_to_old_work(self, destination: UpstreamConnection, work: Work) -> bool:
        """If so, and there is no salt, only other prefixes can keep miners from repeating it."""
        if work.job.has_coinbase or not self._variants:
            return False
        is_return = self._variants[-1][0].destination is not destination
        return is_return and _identity(work) in self._salts

    def id_of_header(self, header_hash: str, last_job: int) -> str | None:
        """For eth-proxy's dialect, in which a share names its job by the header's hash."""
        for job in reversed(self.by_id.values()):
            if job.serial <= last_job and header_hash_of(job.job) == header_hash:
                return job.job.id
        return None

    def has_unused_salt(self) -> bool:
        job = self.current
        return job is not None and self._salts[_identity(job.work)].count < 256 ** len(job.salt)

    def has_unseen(self, last_job: int) -> bool:
        """Whether `unseen` has a job. With no work at all, whatever comes will be unseen."""
        if self.current is None or self._variants[-1][-1].origin > last_job:
            return True
        return self.has_unused_salt() and len(self._variants[-1]) < MOST_VARIANTS

    def unseen(self, last_job: int) -> IssuedJob | None:
        """The current work, with coinbases that no job up to the serial `last_job` had."""
        current = self.current
        if current is None:
            return None
        if current.origin > last_job:
            return current
        if not self.has_unseen(last_job):
            return None
        variants = self._variants[-1]
        index = bisect_right(variants, last_job, key=attrgetter("origin"))
        if index == len(variants):
            variants.append(self._salted(current.destination, current.work, current.layout))
        return variants[index]

    def unsearched(self, last_job: int) -> IssuedJob | None:
        """For a miner that is running out of work: `unseen`, or failing that a later ntime."""
        if (job := self.unseen(last_job)) or self.current is None:
            return job
        variants = self._variants[-1]
        index = bisect_right(variants, last_job, key=attrgetter("serial"))
        if index == len(variants):
            last = variants[-1]
            shift = last.job.ntime - last.work.job.ntime + NTIME_STEP
            if not (0 < shift <= LARGEST_NTIME_SHIFT and self.chain.algorithm.layout.time_size):
                return None
            variants.append(
                self._add(last.destination, last.work, last.layout, last.salt, last.origin, shift)
            )
        return variants[index]

    def resent(self, last_job: int) -> IssuedJob | None:
        """The current work under a serial above `last_job`, for a miner from another group."""
        if self.current is None:
            return None
        variants = self._variants[-1]
        if (last := variants[-1]).serial <= last_job:
            shift = last.job.ntime - last.work.job.ntime
            variants.append(
                self._add(last.destination, last.work, last.layout, last.salt, last.origin, shift)
            )
        return variants[-1]

    def can_resend(self, last_job: int) -> bool:
        """Whether `resent` would be new work for a slot whose last job here was that one."""
        if self.current is None:
            return False
        return self._variants[-1][-1].origin > last_job and len(self._variants[-1]) < MOST_VARIANTS

    def void(self, destination: UpstreamConnection) -> None:
        self._has_void = True
        for job in self.by_id.values():
            if job.destination is destination:
                job.retire()

    def amend(self, destination: UpstreamConnection, work: Work) -> None:
        """A new version mask applies at once to all of a pool's jobs, a difficulty only to one."""
        for job in self.by_id.values():
            if job.destination is destination:
                is_same = job.work.job == work.job
                job.adopt(work if is_same else replace(job.work, version_mask=work.version_mask))

    def save(
        self, destination: UpstreamConnection, index_of: Callable[[SeenShares], int]
    ) -> list[list[SavedJob]]:
        return [
            [
                SavedJob(
                    serial=job.serial,
                    origin=job.origin,
                    work=job.work,
                    layout=job.layout,
                    salt=job.salt,
                    ntime_shift=(job.job.ntime - job.work.job.ntime) % self.chain.nonces,
                    stale=job.stale,
                    salts_used=self._salts.get(_identity(job.work), _SaltsUsed()).count,
                    seen=index_of(job.seen),
                )
                for job in variants
            ]
            for variants in self._variants
            if variants[0].destination is destination
        ]

    def resume(
        self, destination: UpstreamConnection, saved: list[list[SavedJob]], seen: list[SeenShares]
    ) -> None:
        for variants in saved:
            self._variants.append(
                [self._resumed(destination, it, seen[it.seen]) for it in variants]
            )

    def _resumed(
        self, destination: UpstreamConnection, saved: SavedJob, seen: SeenShares
    ) -> IssuedJob:
        job = IssuedJob(
            self.chain,
            self._validator,
            destination,
            saved.work,
            saved.layout,
            saved.salt,
            origin=saved.origin,
            ntime_shift=saved.ntime_shift,
            serial=saved.serial,
            seen=seen,
        )
        if saved.stale:
            self._has_void = True
            job.retire()
        self.by_id[job.job.id] = job
        self._salts[_identity(job.work)] = _SaltsUsed(saved.salts_used, job.origin, job.seen)
        return job

    def _salted(
        self, destination: UpstreamConnection, work: Work, layout: ExtranonceLayout
    ) -> IssuedJob:
        size = layout.salt_size(work)
        last_salt = 256**size - 1
        used = self._salts.setdefault(_identity(work), _SaltsUsed())
        salt = min(used.count, last_salt).to_bytes(size)
        origin = used.last_origin if used.count > last_salt else None
        job = self._add(destination, work, layout, salt, origin)
        if used.count >= last_salt:
            used.last_origin = job.origin
            used.last_seen = job.seen
        used.count += 1
        return job

    def _add(
        self,
        destination: UpstreamConnection,
        work: Work,
        layout: ExtranonceLayout,
        salt: bytes,
        origin: int | None,
        ntime_shift: int = 0,
    ) -> IssuedJob:
        is_plain = not isinstance(work, BlockWork)
        job = (IssuedJob if is_plain else partial(BlockJob, self._merged))(
            self.chain,
            self._validator,
            destination,
            work,
            layout,
            salt,
            origin=origin,
            ntime_shift=ntime_shift,
            serial=self._serials.take(),
        )
        self.by_id[job.job.id] = job
        return job

    def _replace_void(self, replacement: Replacement) -> None:
        stale = [variants for variants in self._variants if variants[0].stale]
        for variants in stale:
            for void in variants:
                void.note_replacement(replacement)
        for variants in stale[:-STALE_JOBS_KEPT]:
            self._forget(variants)
        self._has_void = bool(stale)

    def _forget(self, variants: list[IssuedJob]) -> None:
        self._variants.remove(variants)
        self.last_forgotten = variants[0].replacement or self.last_forgotten
        for job in variants:
            job.retire()
            del self.by_id[job.job.id]


def _identity(work: Work) -> int:
    """Equal for jobs whose headers can coincide. Miners roll ntime and version, so those can."""
    job = work.job
    return hash((job.prevhash, job.coinb1, work.extranonce1, job.coinb2, job.branches, job.header))
