"""The jobs that Assay gives its miners, each a rewriting of an upstream's."""

from __future__ import annotations

import time
from bisect import bisect_right
from collections import deque
from dataclasses import replace
from itertools import count
from operator import attrgetter
from typing import TYPE_CHECKING

from assay_proxy.extranonce import Seat, Split
from assay_proxy.sources.interface import Solution
from assay_stratum import difficulty_of, messages, target_of
from assay_stratum.difficulty import network_target
from assay_stratum.job import Work
from assay_validator import OpenJob, Validator, Verdict
from assay_validator.shares import comparable

if TYPE_CHECKING:
    from assay_proxy.upstream import Feed

# Saltings of one upstream job that may be open at once.
MOST_VARIANTS = 256
# Void jobs that are still hashed, in case a late share is a block.
STALE_JOBS_KEPT = 4
# Upstream jobs for which the next unused salt is remembered.
SALTED_JOBS_KEPT = 256

# Starting from the clock keeps a restart from repeating ids, which NiceHash cannot bear.
_serials = count(int(time.time()) * 16 % 2**30 + 1)


class IssuedJob(OpenJob):
    __slots__ = ("_lines", "ceiling", "feed", "forward_target", "salt", "serial", "split", "work")

    def __init__(self, validator: Validator, feed: Feed, work: Work, split: Split, salt: bytes):
        self.serial, self.feed, self.split, self.salt = next(_serials), feed, split, salt
        folded = work.extranonce1 + salt if split.prefix_size else b""
        job = replace(work.job, id=f"{self.serial % 2**32:x}", coinb1=work.job.coinb1 + folded)
        seen = validator.seen_in(job)
        super().__init__(validator.algorithm, job, split.miner_bytes, seen, validator.ntime_roll)
        self._lines: dict[bool, bytes] = {}
        self.adopt(work)

    def adopt(self, work: Work) -> None:
        self.work, self.rollable = work, work.version_mask
        multiplier, network = self.algorithm.multiplier, network_target(work.job.nbits)
        self.forward_target = comparable(max(target_of(work.difficulty, multiplier), network))
        self.ceiling = min(work.difficulty, difficulty_of(network, multiplier))
        """A miner set above this difficulty would withhold shares that pay."""

    def notify(self, clean: bool) -> bytes:
        if clean not in self._lines:
            params = replace(self.job, clean=clean).params(self.algorithm)
            self._lines[clean] = messages.notification("mining.notify", *params)
        return self._lines[clean]

    def solution(self, verdict: Verdict, worker: str) -> Solution:
        row, layout, is_block = verdict.row, self.algorithm.layout, verdict.is_block
        end, size, order = self.template.extranonce_size, layout.field_size, layout.field_order
        return Solution(
            self.work,
            worker,
            extranonce2=self.salt + row[len(self.split.passed_through) : end],
            version=int.from_bytes(row[end : -2 * size], order),
            ntime=int.from_bytes(row[-2 * size : -size], order),
            nonce=int.from_bytes(row[-size:], order),
            is_block=is_block,
            header=self.template.header_of(row) if is_block else b"",
            coinbase=self.template.coinbase(row) if is_block else b"",
            value=verdict.value,
        )


class JobBook:
    """One lane's jobs by id. The variants of an upstream job differ only in their salt."""

    def __init__(self, validator: Validator) -> None:
        self.by_id: dict[str, IssuedJob] = {}
        self._validator = validator
        self._families: deque[list[IssuedJob]] = deque()
        self._next_salts: dict[int, int] = {}
        self._last_unrepeated = 0

    @property
    def current(self) -> IssuedJob | None:
        return self._families[-1][0] if self._families else None

    def issue(self, feed: Feed, work: Work, split: Split, limit: int) -> IssuedJob:
        job = self._salted(feed, work, split)
        self._families.append([job])
        stale = [family for family in self._families if family[0].stale]
        for family in stale[:-STALE_JOBS_KEPT]:
            self._forget(family)
        while len(self._families) > limit:
            self._forget(self._families[0])
        return job

    def has_unused_salt(self) -> bool:
        job = self.current
        if job is None:
            return False
        return bool(self._next_salts[_identity(job.work)] < 256 ** len(job.salt))

    def has_unseen(self, seat: Seat) -> bool:
        """Whether `unseen` has a job that no holder of this seat can have searched."""
        if seat.last_job < self._last_unrepeated or not self._families:
            return True
        return self.has_unused_salt() and len(self._families[-1]) < MOST_VARIANTS

    def unseen(self, seat: Seat) -> IssuedJob | None:
        if not (self._families and self.has_unseen(seat)):
            return None
        family = self._families[-1]
        index = bisect_right(family, seat.last_job, key=attrgetter("serial"))
        if index == len(family):
            family.append(self._salted(family[0].feed, family[0].work, family[0].split))
            family[-1].stale = family[0].stale
        return family[index]

    def void(self, feed: Feed) -> None:
        for job in self.by_id.values():
            if job.feed is feed:
                job.stale = True

    def amend(self, feed: Feed, work: Work) -> None:
        """A new version mask applies at once to all of a pool's jobs, a difficulty only to one."""
        for job in self.by_id.values():
            if job.feed is feed:
                same = job.work.job is work.job
                job.adopt(work if same else replace(job.work, version_mask=work.version_mask))

    def _salted(self, feed: Feed, work: Work, split: Split) -> IssuedJob:
        identity, size = _identity(work), split.salt_size(work)
        number = self._next_salts.pop(identity, 0)
        self._next_salts[identity] = number + 1
        if len(self._next_salts) > SALTED_JOBS_KEPT:
            del self._next_salts[next(iter(self._next_salts))]
        job = IssuedJob(self._validator, feed, work, split, (number % 256**size).to_bytes(size))
        if number < 256**size:
            self._last_unrepeated = job.serial
        self.by_id[job.job.id] = job
        return job

    def _forget(self, family: list[IssuedJob]) -> None:
        self._families.remove(family)
        for job in family:
            del self.by_id[job.job.id]


def _identity(work: Work) -> int:
    """Equal for jobs whose headers can coincide. Miners roll ntime and version, so those can."""
    job = work.job
    return hash((job.prevhash, job.coinb1, work.extranonce1, job.coinb2, job.branches))
