"""A job, and the terms on which a pool offers it."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from assay_kernels import Algorithm, Template
from assay_kernels.layouts import DIGEST_SIZE, HEADER_SIZE, Layout
from assay_stratum.errors import MalformedError
from assay_stratum.fields import hex_bytes, hex_number

USUAL_VERSION_MASK = 0x1FFFE000  # BIP 320
WIDEST_VERSION_MASK = 0x1FFFFFE0  # BIP 323
# Sia's path has a branch for each set bit of the leaf count, Bitcoin's one for each level.
MOST_BRANCHES = 64
LONGEST_COINBASE = 60 * 1024

_NOTIFY_FIELDS = ("job_id", "prevhash", "coinb1", "coinb2", "branches", "version", "nbits", "ntime")


def swap_words(data: bytes) -> bytes:
    """Reverse each four bytes: the difference between a prevhash on the wire and in a header."""
    count = len(data) // 4
    return struct.pack(f"<{count}I", *struct.unpack(f">{count}I", data))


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

    @classmethod
    def from_params(cls, params: Sequence[Any], algorithm: Algorithm) -> "Job":
        if len(params) < len(_NOTIFY_FIELDS):
            raise MalformedError(f"{_NOTIFY_FIELDS[len(params)]} is missing from the notify")
        job_id, prevhash, coinb1, coinb2, branches, version, nbits, ntime, *rest = params
        if not isinstance(job_id, str):
            raise MalformedError("job_id must be a string")
        if not isinstance(branches, list) or len(branches) > MOST_BRANCHES:
            raise MalformedError(f"branches must be a list of at most {MOST_BRANCHES} hashes")
        layout = algorithm.layout
        # Sia's header holds neither version nor nbits, so its pools may leave them empty.
        optional = not layout.version_size
        job = cls(
            job_id,
            hex_bytes("prevhash", prevhash, DIGEST_SIZE),
            hex_bytes("coinb1", coinb1),
            hex_bytes("coinb2", coinb2),
            tuple(hex_bytes("branch", branch, DIGEST_SIZE) for branch in branches),
            0 if optional else hex_number("version", version),
            0 if optional and not nbits else hex_number("nbits", nbits),
            hex_number("ntime", ntime, layout.field_size, layout.field_order),
            clean=bool(rest and rest[0]),
        )
        if len(job.coinb1) + len(job.coinb2) > LONGEST_COINBASE:
            raise MalformedError(f"coinb1 and coinb2 are longer than {LONGEST_COINBASE} bytes")
        return job

    def params(self, algorithm: Algorithm) -> list[Any]:
        return [
            self.id,
            self.prevhash.hex(),
            self.coinb1.hex(),
            self.coinb2.hex(),
            [branch.hex() for branch in self.branches],
            self.version_hex(algorithm.layout),
            f"{self.nbits:08x}",
            field_hex(self.ntime, algorithm.layout),
            self.clean,
        ]

    def version_hex(self, layout: Layout) -> str:
        return f"{self.version:08x}" if layout.version_size else ""

    def template(self, algorithm: Algorithm, extranonce_size: int) -> Template:
        """`extranonce_size` counts extranonce1 and extranonce2 together."""
        layout = algorithm.layout
        header = bytearray(HEADER_SIZE)
        if layout.field_order == "big":
            header[layout.previous] = swap_words(self.prevhash)
            header[layout.bits] = self.nbits.to_bytes(4, "little")
        else:
            header[layout.previous] = self.prevhash
        return Template(
            algorithm, bytes(header), self.coinb1, self.coinb2, self.branches, extranonce_size
        )


@dataclass(frozen=True, slots=True)
class Work:
    """A job with everything that was in force when it came."""

    job: Job
    extranonce1: bytes
    extranonce2_size: int
    difficulty: float
    version_mask: int = 0
