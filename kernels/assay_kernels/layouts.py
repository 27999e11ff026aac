"""How a coinbase, its merkle branches and a few fields become the 80 bytes that are hashed."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Literal

HEADER_SIZE = 80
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


@dataclass(frozen=True, eq=False)
class Layout:
    """Where each field lies in a header. A field that the layout lacks is an empty slice."""

    name: str
    version: slice
    previous: slice
    root: slice
    time: slice
    bits: slice
    nonce: slice
    field_order: Literal["big", "little"]
    """How a share writes version, time and nonce. In the header they are always little-endian."""

    @property
    def version_size(self) -> int:
        return int(self.version.stop - self.version.start)

    @property
    def field_size(self) -> int:
        """Bytes in the time, and in the nonce."""
        return int(self.nonce.stop - self.nonce.start)

    def merkle_root(self, leaf: bytes, branches: Iterable[bytes]) -> bytes:
        for branch in branches:
            leaf = blake2b256(b"\x01" + branch + leaf) if self is SIA else sha256d(leaf + branch)
        return leaf


BITCOIN = Layout(
    "bitcoin",
    version=slice(0, 4),
    previous=slice(4, 36),
    root=slice(36, 68),
    time=slice(68, 72),
    bits=slice(72, 76),
    nonce=slice(76, 80),
    field_order="big",
)
SIA = Layout(
    "sia",
    version=slice(0, 0),
    previous=slice(0, 32),
    root=slice(48, 80),
    time=slice(40, 48),
    bits=slice(0, 0),
    nonce=slice(32, 40),
    field_order="little",
)
