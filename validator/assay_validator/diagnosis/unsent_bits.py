"""Finds the version that a miner hashed when its submit does not say."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from assay_stratum.job import USUAL_VERSION_MASK
from assay_validator.diagnosis.evidence import WEAKEST_TEST, Fit, chance_of
from assay_validator.diagnosis.hypothesis import Hypothesis
from assay_validator.diagnosis.rejected_share import RejectedShare

# Software that rolls the version counts up from zero, and seldom gets far.
FIRST_COUNTS = 16
# All of BIP 320's mask: a few milliseconds of SHA-256.
MOST_SEARCHED = 2**16
# With a hash that takes longer than this, in microseconds, that would hold up a daemon's replies.
SLOWEST_SEARCHED = 10
# Bits that fit one share are tried on the next. More than this would fit by luck alone.
MOST_LIKELY = 64


def _counting(mask: int) -> Iterator[int]:
    """Every non-zero value within `mask`, in rising order."""
    bits = 0
    while bits := (bits - mask) & mask:
        yield bits


@lru_cache(maxsize=16)
def _obvious_bits(mask: int) -> tuple[int, ...]:
    singles = (1 << place for place in range(32) if mask >> place & 1)
    return (*islice(_counting(mask), FIRST_COUNTS), *singles, mask)


def likely_versions(share: RejectedShare) -> list[bytes]:
    if share.bits or (share.algorithm.hash.costly and not share.mask):
        return []
    mask = share.mask or USUAL_VERSION_MASK
    return _with_bits(share, mask, [*_obvious_bits(mask), *share.likely_bits])


def _with_bits(share: RejectedShare, mask: int, choices: list[int]) -> list[bytes]:
    fixed = share.job.version & ~mask
    return share.with_versions([fixed | bits for bits in choices])


@dataclass(frozen=True, eq=False)
class AnyVersion(Hypothesis):
    """Tries the whole of an agreed mask.

    At a low difficulty some version always fits, which proves nothing. But a miner's bits often
    stay the same, so those that fit are left in `likely_bits`, for the next share to prove.
    """

    def test(self, share: RejectedShare) -> Fit | None:
        algorithm, mask = share.algorithm, share.mask
        is_slow = algorithm.hash.microseconds > SLOWEST_SEARCHED
        if share.bits or not mask or is_slow or not share.layout.version_size:
            return None
        chance = min(1 << mask.bit_count(), MOST_SEARCHED) * chance_of(share.target)
        if chance > MOST_LIKELY:
            return None
        # With a wider mask, rolling chips still use BIP 320's bits.
        searched = mask if 1 << mask.bit_count() <= MOST_SEARCHED else mask & USUAL_VERSION_MASK
        choices = list(_counting(searched))
        digests = share.hash(algorithm.hash, _with_bits(share, mask, choices))
        order, target = algorithm.digest_order, share.target
        winners = {
            bits: value
            for bits, digest in zip(choices, digests, strict=True)
            if (value := int.from_bytes(digest, order)) <= target
        }
        share.likely_bits[:] = winners
        return Fit(chance, min(winners.values(), default=None)) if chance <= WEAKEST_TEST else None
