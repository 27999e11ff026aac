"""What goes into the validator, and what comes out."""

from enum import StrEnum
from functools import lru_cache

import msgspec

from assay_kernels import Algorithm
from assay_stratum import Job, Submit, dialect_of, difficulty_of, target_of
from assay_stratum.difficulty import network_target
from assay_validator.duplicates import SeenShares

# Seconds that a miner may add to a job's ntime: what most pools, and Bitcoin itself, allow.
NTIME_ROLL = 7200


class Reason(StrEnum):
    MALFORMED = "malformed"
    STALE = "stale"
    NTIME = "ntime"
    VERSION_BITS = "version-bits"
    LOW_DIFFICULTY = "low-difficulty"
    DUPLICATE = "duplicate"
    NONCE_PREFIX = "nonce-prefix"
    """The nonce lies outside the part that the miner was given."""
    INVALID_PROOF = "invalid-proof"
    """The Equihash solution is none, or the mix that was claimed is not the nonce's."""
    HASH_FAILED = "hash-failed"
    """The algorithm is a user's function, which gave no digest for this share."""


class Rejection(msgspec.Struct, frozen=True, gc=False):
    reason: Reason
    detail: str
    """The reason in words, for the miner."""


@lru_cache(maxsize=1024)  # So that miners of one difficulty share one object.
def comparable(target: int) -> bytes:
    """A target in the form of a share's value, so that the two compare as bytes."""
    return target.to_bytes(32, "big")


class OpenJob:
    """A job made ready for shares, by `Validator.open`. Set `stale` once it is void."""

    __slots__ = (
        "algorithm",
        "dialect",
        "field_order",
        "job",
        "network_target",
        "rollable",
        "row_size",
        "seen",
        "stale",
        "template",
        "time_place",
        "times",
        "version_place",
    )

    def __init__(
        self,
        algorithm: Algorithm,
        job: Job,
        extranonce_size: int,
        seen: SeenShares,
        ntime_roll: int = NTIME_ROLL,
    ) -> None:
        self.algorithm = algorithm
        self.job = job
        self.seen = seen
        self.dialect = dialect_of(algorithm)
        earliest = job.ntime - ntime_roll if self.dialect.takes_earlier_time else job.ntime
        self.times = range(earliest, job.ntime + ntime_roll + 1)
        """Those that a share may have."""
        self.template = job.template(algorithm, extranonce_size)
        self.row_size = self.template.row_size
        layout = algorithm.layout
        time = extranonce_size + layout.version_size
        self.version_place = slice(extranonce_size, time)
        self.time_place = slice(time, time + layout.time_size)
        """In a row."""
        self.field_order = layout.field_order
        self.network_target = comparable(network_target(job.nbits))
        self.rollable = 0xFFFFFFFF
        """The version bits that may differ from the job's, whatever a miner was granted."""
        self.stale = False

    def is_block(self, value: bytes) -> bool:
        return b"" < value <= self.network_target


class Terms:
    """What one miner was told. One object serves all the shares that it applies to."""

    __slots__ = ("difficulty", "easier", "extranonce1", "target", "version_mask")

    def __init__(
        self,
        algorithm: Algorithm,
        extranonce1: bytes,
        difficulty: float,
        version_mask: int = 0,
        *,
        target: int | None = None,
    ) -> None:
        """`target` is for a pool that gave one, which a difficulty may only come close to."""
        self.extranonce1 = extranonce1
        self.difficulty = difficulty
        self.target = comparable(target or target_of(difficulty, algorithm.multiplier))
        self.version_mask = version_mask
        self.easier: Terms | None = None
        """A lower difficulty that the miner may work to. It is accepted, and earns nothing."""


class Share(msgspec.Struct, gc=False):
    submit: Submit
    job: OpenJob | None
    """None if the submit names a job that is not known."""
    terms: Terms


class Verdict(msgspec.Struct, gc=False):
    share: Share
    row: bytes = b""
    """The share as `Template` takes it; empty if it could not be read."""
    reason: Reason | None = None
    detail: str = ""
    """The reason in words, for the miner."""
    value: bytes = b""
    """The digest with its most significant byte first; empty if there was nothing to hash."""
    credit: float = 0.0
    """The difficulty that an accepted share is worth."""

    @property
    def accepted(self) -> bool:
        return self.reason is None

    @property
    def is_block(self) -> bool:
        """True of a rejected share too: a stale or badly timed block may still be paid."""
        job = self.share.job
        return job is not None and job.is_block(self.value)

    @property
    def header(self) -> bytes | None:
        job = self.share.job
        return job.template.header_of(self.row) if job and self.row else None

    @property
    def digest(self) -> bytes | None:
        """In the order that the hash function emits it."""
        if not (self.share.job and self.value):
            return None
        return self.value if self.share.job.algorithm.digest_order == "big" else self.value[::-1]

    @property
    def share_difficulty(self) -> float | None:
        if not (self.share.job and self.value):
            return None
        return difficulty_of(int.from_bytes(self.value), self.share.job.algorithm.multiplier)
