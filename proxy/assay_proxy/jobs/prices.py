"""What a header is worth. That is fixed before anyone can know the header.

Otherwise a miner could hash first, and then ask for the difficulty of its best hash. So nothing
that a miner says after an upstream's work has arrived changes the price of any header made from it:

- A job with an odd salt has one of 64 prices, the *rungs*. The salt says which.
- Any other job is worth the *standing* price of the miner's slot: the difficulty that its holder
  wanted a second before the work arrived. A slot that had no holder then has the *opening* price.

The price need not be the difficulty that the miner is told. If that is lower, the easier shares are
accepted and earn nothing, since those that meet the price already pay for all the work.
"""

import math
from bisect import bisect_left
from functools import lru_cache

from msgspec import Struct

from assay_proxy.config.settings import PortSettings

# Suits an ASIC, so that none floods the port; a slower miner is found within a minute.
START_DIFFICULTY = 65536.0
RUNGS = 64
# When the salts of a miner's own rung are used up, it is given one of the next higher.
RUNGS_TRIED = 4
# The rungs reach this many doublings above the pool's difficulty, which a V2 miner may ask for.
_DOUBLINGS_ABOVE = 4
# A difficulty that was worked out from a target may be a hair above the rung that was meant.
_NEARLY = 1 - 1e-9


class Tariff(Struct, frozen=True, gc=False, cache_hash=True):
    """The prices of one upstream job."""

    opening: float
    ceiling: float
    lowest: float
    highest: float
    """These two are the ends of the port's range. Like the others, each is a rung."""

    def rungs_for(self, difficulty: float) -> range:
        """The best first."""
        first = min(bisect_left(_ladder(self), difficulty * _NEARLY), RUNGS - 1)
        return range(first, min(first + RUNGS_TRIED, RUNGS))

    def price_of(self, rung: int) -> float:
        return _ladder(self)[rung]


def tariff_for(port: PortSettings, ceiling: float) -> Tariff:
    highest = min(port.difficulty or port.max_difficulty or ceiling, ceiling)
    lowest = min(port.difficulty or port.min_difficulty or 0, highest)
    opening = min(max(port.start_difficulty or START_DIFFICULTY, lowest), highest)
    return Tariff(opening, ceiling, lowest or opening, highest)


def salt_for(rung: int | None, count: int, size: int) -> bytes | None:
    """The salt that comes after `count` others of its rung, or of the standing price, if one fits.

    Its first byte decides its price, so that no two sizes of salt give one header two prices.
    """
    number = 2 * count if rung is None else 1 + 2 * (rung + RUNGS * count)
    return number.to_bytes(size, "little") if number < 256**size else None


@lru_cache(maxsize=256)
def _ladder(tariff: Tariff) -> list[float]:
    """Variable difficulty moves in powers of two, so those are the other rungs."""
    prices = {tariff.opening, tariff.ceiling, tariff.lowest, tariff.highest}
    power = math.frexp(min(max(tariff.ceiling, 1), 2.0**256))[1] + _DOUBLINGS_ABOVE
    while len(prices) < RUNGS:
        prices.add(2.0**power)
        power -= 1
    return sorted(prices)
