"""The factors by which a miner and a pool may disagree about what a difficulty means."""

from functools import lru_cache
from math import ceil, log2

from assay_kernels import Algorithm

MULTIPLIERS = (1, 128, 256, 4096)
"""Those that miners and pools give to one and the same algorithm, on chains with a coinbase."""
USUAL_FACTORS = (256, 65536)
"""Those that people put into a miner's options, whatever the algorithm."""

# A factor is told from its neighbour once the neighbour's shares would fit it once in 1,000 times.
_TELLING_BITS = 10


def easier_factors(algorithm: Algorithm) -> tuple[float, ...]:
    """How many times too easy a miner's shares may be, at a pool with this multiplier."""
    return _easier(algorithm.multiplier) if algorithm.layout.has_coinbase else USUAL_FACTORS


def harder_factors(algorithm: Algorithm) -> tuple[float, ...]:
    """How many times too hard they may be. Both are in rising order."""
    return _harder(algorithm.multiplier) if algorithm.layout.has_coinbase else USUAL_FACTORS


@lru_cache(maxsize=64)
def _easier(multiplier: float) -> tuple[float, ...]:
    larger = (other / multiplier for other in MULTIPLIERS if other >= 2 * multiplier)
    return tuple(sorted({*USUAL_FACTORS, *larger}))


@lru_cache(maxsize=64)
def _harder(multiplier: float) -> tuple[float, ...]:
    is_disputed = multiplier <= MULTIPLIERS[-1]
    smaller = (multiplier / other for other in MULTIPLIERS if 2 * other <= multiplier)
    return tuple(sorted({*USUAL_FACTORS, *(smaller if is_disputed else ())}))


def shares_to_tell_apart(smaller: float, larger: float) -> int:
    return ceil(_TELLING_BITS / log2(larger / smaller))
