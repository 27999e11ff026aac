"""All that the proxy needs to know of a chain, as one record."""

from dataclasses import dataclass, field
from typing import NamedTuple

from assay_kernels import Algorithm
from assay_stratum import dialect_of, difficulty_of, target_of
from assay_stratum.dialects import Dialect
from assay_stratum.difficulty import expected_hashes, network_difficulty
from assay_stratum.job import USUAL_VERSION_MASK
from assay_stratum.server import ServerCodec, submit_pattern
from assay_stratum.server_events import Codec
from assay_validator.shares import OpenJob, Terms


class ShareFields(NamedTuple):
    extranonce: bytes
    version: int
    ntime: int
    nonce: int
    proof: bytes


@dataclass(frozen=True, slots=True)
class Chain:
    """How miners speak of it, how a job and a share make a proof, and what a difficulty means."""

    algorithm: Algorithm
    codec: Codec
    dialect: Dialect = field(init=False)
    """Its usual one."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "dialect", dialect_of(self.algorithm))

    @classmethod
    def of(cls, algorithm: Algorithm) -> "Chain":
        return cls(algorithm, ServerCodec(algorithm))

    @property
    def usual_version_mask(self) -> int:
        return USUAL_VERSION_MASK if self.algorithm.layout.version_size else 0

    @property
    def nonces(self) -> int:
        """How many headers a miner can try with one extranonce2."""
        return 1 << 8 * self.algorithm.layout.field_size

    def target(self, difficulty: float) -> int:
        return target_of(difficulty, self.algorithm.multiplier)

    def difficulty(self, value: int) -> float:
        return difficulty_of(value, self.algorithm.multiplier)

    def network_difficulty(self, nbits: int) -> float:
        return network_difficulty(nbits, self.algorithm.multiplier)

    def hashes(self, work: float) -> float:
        return expected_hashes(work, self.algorithm.multiplier)

    def submit_pattern(self, worker: str, job: OpenJob, terms: Terms, longest_line: int) -> bytes:
        """For `read_submit`, which gives the same rows as `read_row` and is much faster."""
        if not job.dialect.has_usual_submit:
            return b""
        extranonce1 = terms.extranonce1
        return submit_pattern(
            worker,
            job.job,
            extranonce1,
            job.template.extranonce_size - len(extranonce1),
            granted_bits=terms.version_mask,
            rollable_bits=job.rollable,
            times=job.times,
            longest_line=longest_line,
        )

    def fields(self, job: OpenJob, row: bytes) -> ShareFields:
        order, nonce = job.field_order, job.time_place.stop
        proof = nonce + self.algorithm.layout.field_size
        return ShareFields(
            extranonce=row[: job.version_place.start],
            version=int.from_bytes(row[job.version_place], order),
            ntime=int.from_bytes(row[job.time_place], order),
            nonce=int.from_bytes(row[nonce:proof], order),
            proof=row[proof:],
        )
