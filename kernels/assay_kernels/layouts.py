"""How a job and the fields of a share become the header that is hashed."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import Literal

HEADER_SIZE = 80
"""That of every chain with a coinbase."""
DIGEST_SIZE = 32


def sha256d(data: bytes) -> bytes:
    return hashlib.sha256(hashlib.sha256(data).digest()).digest()


def blake2b256(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=DIGEST_SIZE).digest()


class CoinbaseHash(Enum):
    """The function that turns the coinbase into the first leaf of the merkle tree."""

    SHA256D = "double SHA-256"
    SHA256 = "single SHA-256"
    SIA_LEAF = "BLAKE2b with prefix 00"
    SHA3D = "double SHA3-256"

    def __call__(self, coinbase: bytes) -> bytes:
        if self is CoinbaseHash.SIA_LEAF:
            return blake2b256(b"\x00" + coinbase)
        if self is CoinbaseHash.SHA256:
            return hashlib.sha256(coinbase).digest()
        if self is CoinbaseHash.SHA3D:
            return hashlib.sha3_256(hashlib.sha3_256(coinbase).digest()).digest()
        return sha256d(coinbase)


def _nowhere() -> slice:
    return slice(0, 0)


def _size_of(place: slice) -> int:
    return int(place.stop - place.start)


@dataclass(frozen=True, eq=False, kw_only=True)
class Layout:
    """Where each field lies in a header. A field that the layout lacks is an empty slice."""

    name: str
    size: int = HEADER_SIZE
    version: slice = field(default_factory=_nowhere)
    previous: slice = field(default_factory=_nowhere)
    root: slice = field(default_factory=_nowhere)
    time: slice = field(default_factory=_nowhere)
    bits: slice = field(default_factory=_nowhere)
    nonce: slice
    field_order: Literal["big", "little"]
    """How a share writes its fields. In the header they are always little-endian."""
    extranonce: slice = field(default_factory=_nowhere)
    """With no coinbase, the extranonce lies in the header. It is often the top of a long nonce."""
    proof_size: int = 0
    """Bytes that a share brings besides its fields: a solution, or the mix that it claims."""
    proof: slice = field(default_factory=_nowhere)
    """Where those lie, if they are hashed."""

    @cached_property
    def has_coinbase(self) -> bool:
        return _size_of(self.root) > 0

    @cached_property
    def version_size(self) -> int:
        return _size_of(self.version)

    @cached_property
    def time_size(self) -> int:
        return _size_of(self.time)

    @cached_property
    def field_size(self) -> int:
        """Bytes in the nonce, and in the time if there is one."""
        return _size_of(self.nonce)

    @cached_property
    def extranonce_size(self) -> int:
        return _size_of(self.extranonce)

    def merkle_root(self, leaf: bytes, branches: Iterable[bytes]) -> bytes:
        for branch in branches:
            leaf = blake2b256(b"\x01" + branch + leaf) if self is SIA else sha256d(leaf + branch)
        return leaf


BITCOIN = Layout(
    name="bitcoin",
    version=slice(0, 4),
    previous=slice(4, 36),
    root=slice(36, 68),
    time=slice(68, 72),
    bits=slice(72, 76),
    nonce=slice(76, 80),
    field_order="big",
)
SIA = Layout(
    name="sia",
    previous=slice(0, 32),
    root=slice(48, 80),
    time=slice(40, 48),
    nonce=slice(32, 40),
    field_order="little",
)
KASPA = Layout(name="kaspa", nonce=slice(72, 76), extranonce=slice(76, 80), field_order="big")
"""The job's hash, its time in milliseconds, 32 zeros and a nonce of 8 bytes."""
DECRED = Layout(
    name="decred",
    size=180,
    previous=slice(4, 36),
    time=slice(136, 140),
    nonce=slice(140, 144),
    extranonce=slice(144, 176),
    field_order="little",
)
ZCASH = Layout(
    name="zcash",
    size=1487,
    time=slice(100, 104),
    extranonce=slice(108, 136),
    nonce=slice(136, 140),
    field_order="little",
    proof_size=1347,
    proof=slice(140, 1487),
)
ETHASH = Layout(
    name="ethash",
    size=52,
    nonce=slice(32, 36),
    extranonce=slice(36, 40),
    field_order="big",
    proof_size=DIGEST_SIZE,
)
"""The header's hash and a nonce of 8 bytes. Three words follow that say what to hash them with:
the epoch's number, how many times its seed was hashed, and the height, which only KawPow needs."""
