"""One job that miners are given: an upstream's, under a new id and with a salt."""

import re
from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple, Self

from assay_proxy.blocks.addresses import Payee
from assay_proxy.jobs.extranonce import ExtranonceLayout
from assay_proxy.upstream.connection import UpstreamConnection
from assay_stratum.difficulty import network_target
from assay_stratum.job import Job, Work
from assay_stratum.server_events import Announcement
from assay_validator import OpenJob, Validator
from assay_validator.chain import Chain
from assay_validator.duplicates import SeenShares
from assay_validator.shares import comparable

_JOB_IDS = {16: re.compile("[1-9a-f][0-9a-f]{0,7}"), 10: re.compile("[1-9][0-9]{0,9}")}


class Serials:
    def __init__(self, now: float) -> None:
        # Starting from the clock keeps a restart from repeating ids, which NiceHash cannot bear.
        self.latest = int(now) * 16 % 2**30

    def take(self) -> int:
        self.latest += 1
        return self.latest

    def continue_from(self, latest: int) -> None:
        self.latest = max(self.latest, latest)


class Replacement(NamedTuple):
    """The first job that miners were sent after another had become void."""

    job_id: str
    time: float


def id_of(serial: int, chain: Chain) -> str:
    return format(serial % 2**32, "x" if chain.dialect.job_id_base == 16 else "d")


def serial_of(job_id: str, chain: Chain) -> int | None:
    """None if no job could have that id."""
    base = chain.dialect.job_id_base
    return int(job_id, base) if _JOB_IDS[base].fullmatch(job_id) else None


class IssuedJob(OpenJob):
    __slots__ = (
        "_chain",
        "_folded",
        "_notifications",
        "ceiling",
        "destination",
        "easiest_target",
        "forward_target",
        "layout",
        "origin",
        "replacement",
        "salt",
        "serial",
        "work",
    )

    def __init__(
        self,
        chain: Chain,
        validator: Validator,
        destination: UpstreamConnection,
        work: Work,
        layout: ExtranonceLayout,
        salt: bytes,
        *,
        origin: int | None = None,
        ntime_shift: int = 0,
        serial: int,
        seen: SeenShares | None = None,
    ) -> None:
        """`serial` and `seen` are for a job that an earlier version issued."""
        self.serial = serial
        self.origin = origin or self.serial
        """The serial of the first job that had these coinbases, which may be this one."""
        self.destination = destination
        self.layout = layout
        self.salt = salt
        self.replacement: Replacement | None = None
        self._chain = chain
        self._notifications: dict[Hashable, Announcement] = {}
        self._folded = work.extranonce1 + salt if layout.folds(work) else b""
        given = work.job
        # Written out, since `replace` would take a tenth of the time for all of a job's way.
        job = Job(
            id_of(self.serial, chain),
            given.prevhash,
            given.coinb1 + self._folded,
            given.coinb2,
            given.branches,
            given.version,
            given.nbits,
            (given.ntime + ntime_shift) % chain.nonces,
            given.clean,
            given.header,
        )
        seen = validator.seen_in(job, seen)
        super().__init__(chain.algorithm, job, layout.miner_bytes, seen, validator.ntime_roll)
        validator.hasher.prepare(self.template)
        self.adopt(work)

    def adopt(self, work: Work) -> None:
        """Take on the upstream's latest terms for this job."""
        chain = self._chain
        block_target = network_target(work.job.nbits) if chain.dialect.takes_every_block else 0
        self.work = work
        self.rollable = work.version_mask
        self.forward_target = comparable(max(chain.target(work.difficulty), block_target))
        self.easiest_target = self.forward_target
        """A share above this is of no use upstream, nor to any merged chain."""
        self.ceiling = min(work.difficulty, chain.difficulty(block_target))
        """A miner set above this difficulty would withhold shares that pay."""

    def retire(self) -> None:
        self.stale = True

    def restore(self, work: Work) -> None:
        self.stale = False
        self.adopt(work)

    def note_replacement(self, replacement: Replacement) -> None:
        self.replacement = self.replacement or replacement

    def paying(self, payee: Payee) -> Self:
        """The job as a miner with this address was given it."""
        return self

    def notification(self, clean: bool, payee: Payee | None) -> Announcement:
        if clean not in self._notifications:
            self._notifications[clean] = self._chain.codec.notify(replace(self.job, clean=clean))
        return self._notifications[clean]

    def notification_in(self, dialect: str, clean: bool, difficulty: float) -> Announcement:
        """For a chain whose miners are not all sent the same line."""
        key = (dialect, clean, difficulty)
        if (notification := self._notifications.get(key)) is None:
            job = self.job if clean == self.job.clean else replace(self.job, clean=clean)
            notification = self._chain.codec.notify(job, dialect, self._chain.target(difficulty))
            self._notifications[key] = notification
        return notification
