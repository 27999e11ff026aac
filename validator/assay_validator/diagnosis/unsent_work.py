"""Hypotheses about a miner that hashes another ntime than it sends, or a part of the coinbase."""

from collections.abc import Callable, Iterable

from assay_validator.diagnosis.finding import Cause
from assay_validator.diagnosis.hypothesis import OtherHash, Stage
from assay_validator.diagnosis.rejected_share import RejectedShare
from assay_validator.diagnosis.software import software_of
from assay_validator.shares import NTIME_ROLL

# Seconds added to ntime: by a miner that has just begun to roll, and by chips that roll 7 bits.
FIRST_SECONDS = 8
CHIP_SECONDS = 128
# A firmware's buffer has a round size, less perhaps the byte that ends a string.
_ROUND_SIZES = (64, 100, 128, 150, 200, 250, 256, 300, 400, 500, 512, 750, 1000, 1024, 2048, 4096)
BUFFER_SIZES = sorted({size - less for size in _ROUND_SIZES for less in (0, 1)})
# Each length takes a merkle path, so a search of this many takes a few milliseconds.
MOST_LENGTHS = 256

Choices = Callable[[RejectedShare], Iterable[int]]


def _one_that_fits(share: RejectedShare, choices: Choices, header: Callable[[int], bytes]) -> int:
    headers = {choice: header(choice) for choice in choices(share)}
    digests = share.hash(share.algorithm.hash, headers.values())
    ranks = [(not share.is_proved_by(it), share.algorithm.value_of(it)) for it in digests]
    return min(zip(ranks, headers, strict=True))[1]


def _unsent_ntime(offsets: Choices, stage: Stage) -> OtherHash:
    def claim(share: RejectedShare) -> str:
        offset = _one_that_fits(share, offsets, share.with_later_time)
        return f"rolls ntime but does not send the one that it hashed (off by {offset:+} s)"

    return OtherHash(
        Cause.NTIME,
        claim,
        lambda share: (
            "The miner, and any proxy before it, must submit the ntime that was hashed. "
            f"Turn ntime rolling off. {software_of(share.history.agent).update}"
        ),
        lambda share: map(share.with_later_time, offsets(share)),
        stage=stage,
    )


def _first_offsets(share: RejectedShare) -> Iterable[int]:
    back_to_the_jobs = share.job.ntime - int.from_bytes(share.field("time"), "little")
    return {back_to_the_jobs, *range(1, FIRST_SECONDS + 1)} - {0}


def _chips_offsets(share: RejectedShare) -> Iterable[int]:
    return () if share.algorithm.hash.cpu_only else range(1, CHIP_SECONDS + 1)


def _all_offsets(share: RejectedShare) -> Iterable[int]:
    return () if share.algorithm.hash.costly else range(1, NTIME_ROLL + 1)


def _cut_coinbase(lengths: Choices, stage: Stage) -> OtherHash:
    def claim(share: RejectedShare) -> str:
        length = _one_that_fits(share, lengths, share.with_coinbase_cut_to)
        return f"cuts the coinbase short: it hashes {length} of its {len(share.coinbase)} bytes"

    return OtherHash(
        Cause.COINBASE,
        claim,
        lambda share: (
            "Its firmware has too little room for this pool's coinbase. Use a pool or port with "
            f"a smaller one. {software_of(share.history.agent).update}"
        ),
        lambda share: map(share.with_coinbase_cut_to, lengths(share)),
        stage=stage,
    )


def _buffer_lengths(share: RejectedShare) -> Iterable[int]:
    """The buffer may hold the whole coinbase, or coinb2 alone."""
    whole = len(share.coinbase)
    starts = (0, whole - len(share.job.coinb2))
    return {start + size for start in starts for size in BUFFER_SIZES if start + size < whole}


def _last_lengths(share: RejectedShare) -> Iterable[int]:
    whole = len(share.coinbase)
    return () if share.algorithm.hash.costly else range(max(whole - MOST_LENGTHS, 1), whole)


FIRST_UNSENT_NTIME = _unsent_ntime(_first_offsets, Stage.HEADER)
UNSENT_NTIME = (
    FIRST_UNSENT_NTIME,
    _unsent_ntime(_chips_offsets, Stage.SEARCH),
    _unsent_ntime(_all_offsets, Stage.SEARCH),
)
CUT_COINBASE = (
    _cut_coinbase(_buffer_lengths, Stage.HEADER),
    _cut_coinbase(_last_lengths, Stage.SEARCH),
)
