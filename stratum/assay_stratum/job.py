"""A job, and the terms on which a pool offers it."""

from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from assay_kernels import Algorithm, Template
from assay_kernels.layouts import Layout
from assay_stratum.difficulty import network_target

USUAL_VERSION_MASK = 0x1FFFE000  # BIP 320
WIDEST_VERSION_MASK = 0x1FFFFFE0  # BIP 323
# Sia's path has a branch for each set bit of the leaf count, Bitcoin's one for each level.
MOST_BRANCHES = 64
LONGEST_COINBASE = 60 * 1024

T = TypeVar("T")


def swap_words(data: bytes) -> bytes:
    """Reverse each four bytes: the difference between a prevhash on the wire and in a header."""
    words = array("I", data)
    words.byteswap()
    return words.tobytes()


def field_hex(value: int, layout: Layout) -> str:
    """An ntime or a nonce as the wire spells it."""
    return value.to_bytes(layout.field_size, layout.field_order).hex()


@dataclass(frozen=True, slots=True)
class Job:
    """The parameters of `mining.notify`. Byte strings are in the order of the wire."""

    id: str
    prevhash: bytes
    coinb1: bytes
    coinb2: bytes
    branches: tuple[bytes, ...]
    version: int
    nbits: int
    ntime: int
    clean: bool
    header: bytes = b""
    """On a chain with no coinbase: the header, with zeros for what a share brings."""

    @classmethod
    def of_header(
        cls,
        job_id: str,
        header: bytes,
        *,
        clean: bool = False,
        prevhash: bytes = b"",
        nbits: int = 0,
        ntime: int = 0,
    ) -> "Job":
        return cls(job_id, prevhash, b"", b"", (), 0, nbits, ntime, clean, header)

    @classmethod
    def from_params(cls, params: Sequence[Any], algorithm: Algorithm) -> "Job":
        return for_chain(algorithm, JOB_FORMS).read_job(params, algorithm)

    def params(self, algorithm: Algorithm) -> list[Any]:
        """Where a chain's jobs bring their target, this has the network's."""
        form = for_chain(algorithm, JOB_FORMS)
        return form.job_params(self, algorithm, network_target(self.nbits))

    def version_hex(self, layout: Layout) -> str:
        return f"{self.version:08x}" if layout.version_size else ""

    def template(self, algorithm: Algorithm, extranonce_size: int) -> Template:
        """`extranonce_size` counts extranonce1 and extranonce2 together."""
        header = for_chain(algorithm, JOB_FORMS).blank_header(self, algorithm)
        return Template(algorithm, header, self.coinb1, self.coinb2, self.branches, extranonce_size)


class JobForm(Protocol):
    """What a job needs of its chain's dialect."""

    def read_job(self, params: Sequence[Any], algorithm: Algorithm) -> Job: ...

    def job_params(self, job: Job, algorithm: Algorithm, target: int) -> list[Any]: ...

    def blank_header(self, job: Job, algorithm: Algorithm) -> bytes: ...


JOB_FORMS: dict[Layout | str, JobForm] = {}
"""The dialects are built on this module, so it is they that fill this in."""


def for_chain(algorithm: Algorithm, table: Mapping[Layout | str, T]) -> T:
    """A chain is known by its header's layout, unless the table has the algorithm's name."""
    return table.get(algorithm.name) or table[algorithm.layout]


@dataclass(frozen=True, slots=True)
class Work:
    """A job with everything that was in force when it came."""

    job: Job
    extranonce1: bytes
    extranonce2_size: int
    difficulty: float
    version_mask: int = 0

    @property
    def coinbase_size(self) -> int:
        job = self.job
        return len(job.coinb1) + len(self.extranonce1) + self.extranonce2_size + len(job.coinb2)
