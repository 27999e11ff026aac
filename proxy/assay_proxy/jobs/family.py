"""The jobs that are made from one upstream job.

Most firmware restarts its search at every job. So when the same work must be sent again, it gets a
new salt, or failing that a later time. The miners that need such a job share it.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import partial

from assay_proxy.blocks.template import BlockWork
from assay_proxy.jobs.block_job import BlockJob
from assay_proxy.jobs.context import JobContext
from assay_proxy.jobs.job import IssuedJob, Variant
from assay_proxy.jobs.prices import tariff_for
from assay_proxy.jobs.records import WorkRecord
from assay_proxy.jobs.slots import OPENING_PRICE, Slot, Slots
from assay_proxy.upstream.connection import UpstreamConnection
from assay_stratum.job import Work
from assay_validator.duplicates import SeenShares

# The jobs that one family may have at the standing price, and on each rung.
MOST_STANDING = 256
MOST_ON_A_RUNG = 16
# The step is long so that firmware which rolls ntime itself seldom gets there, and every pool takes
# a share that is ten minutes ahead.
NTIME_STEP = 60
LARGEST_NTIME_SHIFT = 540


class Need(Enum):
    """Why a miner is to have a job."""

    WORK = auto()
    DIFFICULTY = auto()
    """Its present job will do, unless the new one lets it have the difficulty that it wants."""


class JobFamily:
    __slots__ = (
        "_context",
        "_on_new_job",
        "_on_rungs",
        "connection",
        "merged",
        "record",
        "slots",
        "standing",
        "work",
    )

    def __init__(
        self,
        context: JobContext,
        connection: UpstreamConnection,
        work: Work,
        record: WorkRecord,
        slots: Slots,
        on_new_job: Callable[[IssuedJob], None],
    ) -> None:
        """It is empty until `begin` or `add` is called."""
        self.connection = connection
        self.work = work
        self.merged = context.merged.work
        """What its jobs commit to, if the work is a node's."""
        self.record = record
        self.slots = slots
        self.standing: list[IssuedJob] = []
        self._on_rungs: dict[int, list[IssuedJob]] = {}
        self._context = context
        self._on_new_job = on_new_job

    def __iter__(self) -> Iterator[IssuedJob]:
        yield from self.standing
        for jobs in self._on_rungs.values():
            yield from jobs

    @property
    def is_void(self) -> bool:
        return self.standing[0].stale

    @property
    def has_salt(self) -> bool:
        return self.record.has_salt(self._salt_size)

    def begin(self) -> IssuedJob:
        """The first job. If nothing can make it new, only the slots that have not had it get it."""
        record = self.record
        job = self._salted(None) or self._with_last_salt(self.work.job.ntime)
        if record.tariff is None:
            record.tariff = tariff_for(self._context.config.port, job.ceiling)
            if (headers := self._context.open_headers) and headers.includes(self.work):
                record.is_open = True
                # The highest price lets every miner be told the difficulty that it wants.
                chain, highest = self._context.chain, record.tariff.highest
                record.flat_price = headers.price_of(self.work.job.header, highest, chain)
        self._share_memory(job)
        return job

    def add(self, variant: Variant, seen: SeenShares | None = None) -> IssuedJob:
        kind = partial(BlockJob, self.merged) if isinstance(self.work, BlockWork) else IssuedJob
        # An open header's memory is the machine's, so what was saved of it is empty.
        known = None if self.record.is_open else seen
        job = kind(self._context, self.connection, self.work, self.slots.layout, variant, known)
        rung = variant.rung
        (self.standing if rung is None else self._on_rungs.setdefault(rung, [])).append(job)
        self._share_memory(job)
        self._on_new_job(job)
        return job

    def adopt(self, work: Work) -> None:
        self.work = work
        for job in self:
            job.adopt(work)

    def price_of(self, job: IssuedJob, slot: Slot) -> float | None:
        """None if the slot has forgotten it."""
        rung, tariff = job.variant.rung, self.record.tariff
        assert tariff
        return self._standing_price(slot) if rung is None else tariff.price_of(rung)

    def note_wish(self, slot: Slot, wanted: float) -> None:
        """For later work. A miner that is content with this opening price gets the next one too."""
        assert self.record.tariff
        price = OPENING_PRICE if wanted == self.record.tariff.opening else wanted
        slot.stand_at(price, self._context.clock)

    def has_job_for(self, slot: Slot) -> bool:
        return bool(self._standing_price(slot) and self._unseen(None, slot))

    def job_for(self, slot: Slot, wanted: float, need: Need) -> tuple[IssuedJob, float] | None:
        """One that is new to the slot, and its price, which is as near to `wanted` as can be."""
        price, first = self._standing_price(slot), self.standing[0]
        job = None
        if price == wanted:
            job = first if slot.last_job < first.variant.first_serial else self._unseen(None, slot)
        if job is None and self._salt_size and (offer := self._on_a_rung(slot, wanted)):
            return offer
        if job is None and price and (price > wanted or need is Need.WORK):
            job = self._unseen(None, slot) or (self._later() if need is Need.WORK else None)
        if not (job and price):
            return None
        if not self.slots.layout.prefix_size:
            # A pool may give this extranonce to another connection, whose slot knows no prices.
            self.record.flat_price = price
        return job, price

    @property
    def _salt_size(self) -> int:
        return self.slots.layout.salt_size(self.work)

    def _standing_price(self, slot: Slot) -> float | None:
        record = self.record
        price = record.flat_price or (
            slot.price_at(record.arrived_at) if slot.prices else OPENING_PRICE
        )
        assert record.tariff
        return record.tariff.opening if price == OPENING_PRICE else price

    def _on_a_rung(self, slot: Slot, wanted: float) -> tuple[IssuedJob, float] | None:
        tariff = self.record.tariff
        assert tariff
        for rung in tariff.rungs_for(wanted):
            if job := self._unseen(rung, slot):
                return job, tariff.price_of(rung)
        return None

    def _unseen(self, rung: int | None, slot: Slot) -> IssuedJob | None:
        jobs = self.standing if rung is None else self._on_rungs.get(rung, [])
        index = bisect_right(jobs, slot.last_job, key=lambda job: job.variant.first_serial)
        if index < len(jobs):
            return jobs[index]
        has_room = index < (MOST_STANDING if rung is None else MOST_ON_A_RUNG)
        return self._salted(rung) if has_room else None

    def _salted(self, rung: int | None) -> IssuedJob | None:
        record, ntime = self.record, self.work.job.ntime
        if (salt := record.take_salt(rung, self._salt_size)) is None:
            return None
        serial = self._context.serials.take()
        if rung is None:
            record.given_at, record.given_to, record.latest_ntime = serial, self.slots.id, ntime
        return self.add(Variant(serial, serial, salt, ntime, rung))

    def _later(self) -> IssuedJob | None:
        ntime = self.record.latest_ntime + NTIME_STEP
        latest = min(self.work.job.ntime + LARGEST_NTIME_SHIFT, self._context.chain.nonces - 1)
        has_time = self._context.chain.algorithm.layout.time_size
        return self._with_last_salt(ntime) if has_time and ntime <= latest else None

    def _with_last_salt(self, ntime: int) -> IssuedJob:
        record, serial = self.record, self._context.serials.take()
        if record.given_to != self.slots.id:
            record.given_at = 0
        first_serial = serial if ntime > record.latest_ntime else record.given_at
        record.latest_ntime = max(ntime, record.latest_ntime)
        return self.add(Variant(serial, first_serial, record.last_salt(self._salt_size), ntime))

    def _share_memory(self, job: IssuedJob) -> None:
        record, headers = self.record, self._context.open_headers
        if headers and record.flat_price and record.is_open:
            job.seen = headers.seen_at(record.flat_price, self._context.chain)
        elif not self.has_salt:
            # The memory must last for as long as these very headers may be given out again.
            record.seen = job.seen
