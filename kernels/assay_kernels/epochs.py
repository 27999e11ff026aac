"""Which epoch a job of Ethash, Etchash or KawPow belongs to, and how large its tables are."""

import math
import struct
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from assay_kernels import _ethash
from assay_kernels.layouts import DIGEST_SIZE

EPOCH_LIMIT = 2048
"""Epoch numbers lie below this. The last has a cache of 272 MiB and a dataset of 17 GiB."""
SEED_LIMIT = 2 * EPOCH_LIMIT
"""Etchash hashes its seed twice for each epoch."""
ITEM_SIZE = 64
ROW_SIZE = 128

EPOCH_PLACE = slice(40, 48)
HEIGHT_PLACE = slice(48, 52)
_HEADER = struct.Struct("<32s8x3I")
_EPOCH = struct.Struct("<2I")


class Epoch(NamedTuple):
    number: int
    """It decides the sizes of the cache and the dataset."""
    seed_number: int
    """How many times 32 zeros are hashed to give the seed."""

    @property
    def seed(self) -> bytes:
        return _seeds()[self.checked().seed_number]

    @property
    def cache_size(self) -> int:
        return ITEM_SIZE * _prime_up_to((2**24 + self.number * 2**17) // ITEM_SIZE)

    @property
    def dataset_size(self) -> int:
        return ROW_SIZE * _prime_up_to((2**30 + self.number * 2**23) // ROW_SIZE)

    @property
    def is_within_limits(self) -> bool:
        return 0 <= self.number < EPOCH_LIMIT and 0 <= self.seed_number < SEED_LIMIT

    def checked(self) -> "Epoch":
        if not self.is_within_limits:
            raise ValueError(
                f"epoch {self.number} with seed number {self.seed_number} is out of range: "
                f"the last are {EPOCH_LIMIT - 1} and {SEED_LIMIT - 1}"
            )
        return self


@dataclass(frozen=True, slots=True)
class EpochRule:
    """How a chain divides its blocks into epochs."""

    seed_blocks: int
    """The seed is hashed once more after so many blocks."""
    doubled_from: int = SEED_LIMIT
    """From this seed number on, an epoch is twice as long and skips a seed (ECIP-1099)."""

    def of_seed(self, seed: bytes) -> Epoch:
        """A pool may send the seed that a long epoch skips. It stands for that epoch."""
        seed_number = _seed_numbers().get(seed)
        if seed_number is None or not self._containing(seed_number).is_within_limits:
            raise ValueError(
                f"{seed[:DIGEST_SIZE].hex()} is not the seed of any of the first "
                f"{EPOCH_LIMIT} epochs"
            )
        return self._containing(seed_number)

    def at_height(self, height: int) -> Epoch:
        epoch = self._containing(height // self.seed_blocks)
        if not epoch.is_within_limits:
            raise ValueError(f"the height is not in any of the first {EPOCH_LIMIT} epochs")
        return epoch

    def after(self, epoch: Epoch) -> Epoch:
        """After the last epoch comes one that is not within the limits."""
        is_doubled = epoch.seed_number >= self.doubled_from
        return self._containing(epoch.seed_number + (2 if is_doubled else 1))

    def _containing(self, seed_number: int) -> Epoch:
        if seed_number < self.doubled_from:
            return Epoch(seed_number, seed_number)
        return Epoch(seed_number // 2, seed_number // 2 * 2)


def epoch_header(header_hash: bytes, epoch: Epoch, height: int = 0) -> bytes:
    """The header that the kernels take, with a nonce of zero. Only KawPow needs the height."""
    if len(header_hash) != DIGEST_SIZE:
        raise ValueError(f"a header's hash is {DIGEST_SIZE} bytes, not {len(header_hash)}")
    if not 0 <= height < 2**32:
        raise ValueError("the height does not fit in 32 bits")
    return _HEADER.pack(header_hash, *epoch.checked(), height)


def epoch_in(header: bytes) -> Epoch:
    if len(header) != _HEADER.size:
        raise ValueError(f"a header is {_HEADER.size} bytes, not {len(header)}")
    return Epoch(*_EPOCH.unpack(header[EPOCH_PLACE])).checked()


def height_in(header: bytes) -> int:
    return int.from_bytes(header[HEIGHT_PLACE], "little")


@cache
def _seeds() -> list[bytes]:
    seeds = [bytes(DIGEST_SIZE)]
    while len(seeds) < SEED_LIMIT:
        seeds.append(_ethash.next_seed(seeds[-1]))
    return seeds


@cache
def _seed_numbers() -> dict[bytes, int]:
    return {seed: number for number, seed in enumerate(_seeds())}


@cache
def _prime_up_to(limit: int) -> int:
    return next(
        candidate
        for candidate in range(limit, 1, -1)
        if all(candidate % divisor for divisor in range(2, math.isqrt(candidate) + 1))
    )
