"""What a job says of the block that it would make."""

from functools import lru_cache

from msgspec import Struct

from assay_kernels import Algorithm
from assay_kernels.layouts import BITCOIN
from assay_stratum.job import Work, swap_words
from assay_validator.bitcoin.coinbase import (
    WITNESS_FLAG,
    CoinbaseError,
    ParsedCoinbase,
    parse_coinbase,
)


class JobReading(Struct, frozen=True, gc=False):
    parent: str
    """The id of the block that it builds on, as a node writes it."""
    nbits: int
    branches: tuple[bytes, ...]
    coinbase: ParsedCoinbase | None
    unreadable: str = ""
    """Why there is no coinbase. It completes "the coinbase ..."."""

    @property
    def height(self) -> int | None:
        return self.coinbase.height if self.coinbase else None

    @property
    def is_empty(self) -> bool:
        """Whether its block would hold no transaction but the coinbase."""
        return self.coinbase is not None and not self.branches


def shows_coinbase(algorithm: Algorithm) -> bool:
    """Whether its jobs can be audited. Sia's hold a transaction, but not the one that pays."""
    return algorithm.layout is BITCOIN


def read_job(work: Work, algorithm: Algorithm) -> JobReading:
    """Never fails: a coinbase that cannot be read is left out, with the reason."""
    job = work.job
    if not shows_coinbase(algorithm):
        return JobReading(job.prevhash.hex(), job.nbits, (), None, "is not in this chain's jobs")
    parent = swap_words(job.prevhash)[::-1].hex()
    try:
        # A pool may change extranonce1 while a job is in hand, so that is not fixed either.
        size = len(work.extranonce1) + work.extranonce2_size
        return JobReading(parent, job.nbits, job.branches, _parse(job.coinb1, size, job.coinb2))
    except CoinbaseError as error:
        return JobReading(parent, job.nbits, job.branches, None, str(error))


@lru_cache(maxsize=16)
def _parse(start: bytes, extranonce_size: int, end: bytes) -> ParsedCoinbase:
    """Cached, since thousands of connections to one pool may each get the same job."""
    if start[4:].startswith(WITNESS_FLAG + b"\x01\x00\x00\x00"):
        raise CoinbaseError("holds its witness, which makes the block's merkle root wrong")
    extranonce = range(len(start), len(start) + extranonce_size)
    return parse_coinbase(start + bytes(extranonce_size) + end, extranonce)
