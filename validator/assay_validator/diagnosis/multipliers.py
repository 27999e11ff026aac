"""The factors by which a miner and a pool may disagree about what a difficulty means."""

from functools import lru_cache
from math import ceil, log2

MULTIPLIERS = (1, 128, 256, 4096)
"""Those that miners and pools give to one and the same algorithm."""
USUAL_FACTORS = (256, 65536)
"""Those that people put into a miner's options, whatever the algorithm."""

# A factor is told from its neighbour once the neighbour's shares would fit it once in 1,000 times.
_TELLING_BITS = 10


@lru_cache(maxsize=64)
def easier_factors(multiplier: float) -> tuple[float, ...]:
    """How many times too easy a miner's shares may be, at a pool with this multiplier."""
    larger = (other / multiplier for other in MULTIPLIERS if other >= 2 * multiplier)
    return tuple(sorted({*USUAL_FACTORS, *larger}))


@lru_cache(maxsize=64)
def harder_factors(multiplier: float) -> tuple[float, ...]:
    """How many times too hard they may be. Both are in rising order."""
    is_disputed = multiplier <= MULTIPLIERS[-1]
    smaller = (multiplier / other for other in MULTIPLIERS if 2 * other <= multiplier)
    return tuple(sorted({*USUAL_FACTORS, *(smaller if is_disputed else ())}))


def shares_to_tell_apart(smaller: float, larger: float) -> int:
    return ceil(_TELLING_BITS / log2(larger / smaller))
