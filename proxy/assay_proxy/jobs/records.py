"""Remembers what has been made of each upstream job, for as long as it could come again.

Pools repeat jobs, also on a new connection, and miners return to a pool that has not moved on. Most
firmware restarts its search at every job, so the same headers must never be given out twice.
"""

from collections.abc import Callable
from weakref import WeakValueDictionary

from cachetools import TTLCache
from msgspec import Struct

from assay_proxy.jobs.prices import Tariff, salt_for
from assay_stratum.job import Work
from assay_validator.duplicates import SeenShares

# The last work of so many ended connections is remembered, for longer than a pool keeps one job.
MOST_KEPT = 4096
KEPT_SECONDS = 600

Identity = tuple[bytes, ...]


class WorkRecord(Struct, eq=False, weakref=True):
    identity: Identity
    arrived_at: float
    """From then on a miner might know it, even if it came on a standby connection."""
    tariff: Tariff | None = None
    """It is fixed when the first job is made."""
    flat_price: float | None = None
    """If there is one, it stands for every slot's standing price."""
    is_open: bool = False
    """Whether miners with no prefix may have its header, so that the machine must agree on it."""
    salt_size: int = 32
    """The shortest that it has had. The further bytes of a longer salt make nothing new."""
    standing_salts: int = 0
    rung_salts: dict[int, int] | None = None
    """How many have been used, by rung."""

    # The rest is about the last standing salt, which is used again when no other is left.
    given_at: int = 0
    """The serial of the first job that had it, or 0 if nobody knows which slots have had it."""
    given_to: int = 0
    """The id of those slots."""
    latest_ntime: int = -1
    seen: SeenShares | None = None

    def has_salt(self, size: int) -> bool:
        return salt_for(None, self.standing_salts, min(size, self.salt_size)) is not None

    def take_salt(self, rung: int | None, size: int) -> bytes | None:
        """One that has not been used, for that rung or for the standing price."""
        self.salt_size = min(size, self.salt_size)
        used = self.standing_salts if rung is None else (self.rung_salts or {}).get(rung, 0)
        if (salt := salt_for(rung, used, self.salt_size)) is None:
            return None
        if rung is None:
            self.standing_salts += 1
        else:
            self.rung_salts = {**(self.rung_salts or {}), rung: used + 1}
        return salt.ljust(size, b"\0")

    def last_salt(self, size: int) -> bytes:
        return (salt_for(None, self.standing_salts - 1, self.salt_size) or b"").ljust(size, b"\0")


class WorkRecords:
    """Those of one process. A record lasts for as long as a job or a connection has it."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.by_identity: WeakValueDictionary[Identity, WorkRecord] = WeakValueDictionary()
        self._clock = clock
        self._kept: TTLCache[WorkRecord, None] = TTLCache(MOST_KEPT, KEPT_SECONDS, clock)

    def of(self, work: Work, region: bytes = b"") -> WorkRecord:
        """Where the pool gives no prefix, each `region` of the nonces has a record of its own."""
        job = work.job
        # Miners roll the time and the version, so jobs that differ only in those have one record.
        identity = (
            job.header,
            job.prevhash,
            job.coinb1,
            work.extranonce1 or region,
            job.coinb2,
            *job.branches,
        )
        if (record := self.by_identity.get(identity)) is None:
            record = self.by_identity[identity] = WorkRecord(identity, self._clock())
            if not work.extranonce1:
                # Another connection may bring this very header, after its jobs here are forgotten.
                self._kept[record] = None
        return record

    def keep(self, record: WorkRecord) -> None:
        """Its connection has ended, and another may bring the same work."""
        self.by_identity.setdefault(record.identity, record)
        self._kept[record] = None
