"""A miner's difficulty: what the port allows, what the miner asks for and what its rate shows."""

import math

from msgspec import Struct

from assay_proxy.config.settings import PortSettings
from assay_proxy.jobs.prices import START_DIFFICULTY
from assay_proxy.session.vardiff import Vardiff, power_of_two
from assay_stratum.firmware import Firmware, Rounding
from assay_validator.chain import Chain

# Without `min_difficulty`, no hint makes a share cost fewer hashes than this. Free shares would
# defeat every limit that counts on accepted ones. NerdMiner's 0.00015 is 644,000 hashes.
FEWEST_HINTED_HASHES = 2**18
FEWEST_HINTED_COSTLY_HASHES = 2**12
# Whatever the port's multiplier, a miner may ask for this.
HIGHEST_HINT_FLOOR = 2.0**-4
# A silent miner is lowered this many times further than a hint can go.
SEARCH_DEPTH = 256
# A miner floods once it is this many shares ahead of this rate. Its hints then give way to the
# difficulty at which it would send `SHARES_AFTER_FLOOD` a second.
FLOOD_SHARES = 1000
FLOOD_SHARES_PER_SECOND = 100
SHARES_AFTER_FLOOD = 10
# A miner that has worked at this difficulty is an ASIC. It stays at 1 or more even if the pool asks
# for less, since some stop for good below 1, and at 1 it soon makes the pool raise its difficulty.
ASIC_DIFFICULTY = 64.0
_UNROUNDED = Rounding.NONE


def hint_floor(port: PortSettings, chain: Chain) -> float:
    if port.min_difficulty:
        return port.min_difficulty
    hashes = FEWEST_HINTED_COSTLY_HASHES if chain.algorithm.hash.costly else FEWEST_HINTED_HASHES
    floor = min(hashes / chain.hashes(1), HIGHEST_HINT_FLOOR)
    return min(floor, port.start_difficulty or floor)


class DifficultyPolicy(Struct, gc=False):
    wanted: float | None = None
    is_pinned: bool = False
    own_minimum: float = 0.0
    flood_floor: float = 0.0
    excess_shares: float = 0.0
    highest_worked: float = 0.0
    vardiff: Vardiff | None = None
    required: float = 0.0
    """A V2 miner sends no easier share, so any lower difficulty would underpay it."""
    rounding: Rounding = Rounding.NONE

    def suggest(self, difficulty: float, floor: float) -> None:
        if not self.is_pinned:
            self.wanted = max(difficulty, floor, self.flood_floor)

    def pin(self, difficulty: float, floor: float) -> None:
        self.wanted = max(difficulty, floor, self.flood_floor)
        self.is_pinned = True

    def keep_above(self, difficulty: float) -> None:
        self.own_minimum = max(difficulty, 1.0 if self.rounding is Rounding.WHOLE else 0.0)

    def require(self, difficulty: float) -> None:
        self.required = difficulty

    def suit(self, firmware: Firmware) -> None:
        if firmware.rounding is not self.rounding:
            self.rounding = firmware.rounding
            self.keep_above(self.own_minimum)
        if firmware.stops_below_one:
            self.highest_worked = max(self.highest_worked, ASIC_DIFFICULTY)

    def under(self, ceiling: float, port: PortSettings) -> float:
        """The difficulty for a job whose own is `ceiling`."""
        if ceiling < 1 and self.highest_worked >= ASIC_DIFFICULTY:
            ceiling = 1.0
        if port.difficulty:
            difficulty = port.difficulty if port.difficulty < ceiling else ceiling
        else:
            wanted = self.wanted or port.start_difficulty or START_DIFFICULTY
            wanted = max(wanted, port.min_difficulty or 0, self.own_minimum)
            difficulty = min(wanted, port.max_difficulty or ceiling, ceiling)
        if self.rounding is not _UNROUNDED:
            difficulty = _rounded_down(difficulty, self.rounding)
        return difficulty if difficulty > self.required else self.required

    def restart(self) -> None:
        """Call when the miner has been given another difficulty."""
        if self.vardiff:
            self.vardiff.restart()

    def advise(
        self,
        told: float,
        shares: int,
        work: float,
        elapsed: float,
        ceiling: float,
        port: PortSettings,
        chain: Chain,
    ) -> float:
        """The difficulty to use, given the shares of the last `elapsed` seconds, good and bad."""
        self._count(shares, work, elapsed)
        wanted = self.under(ceiling, port)
        if wanted != told or port.difficulty or self.is_pinned:
            return wanted
        self._vary(told, work, elapsed, port, chain)
        return self.under(ceiling, port)

    def _count(self, shares: int, work: float, elapsed: float) -> None:
        if shares:
            self.highest_worked = max(self.highest_worked, work / shares)
        if shares or self.excess_shares:
            allowed = FLOOD_SHARES_PER_SECOND * elapsed
            self.excess_shares = max(0.0, self.excess_shares + shares - allowed)
        if self.excess_shares > FLOOD_SHARES and shares:
            self.excess_shares = 0.0
            self.flood_floor = power_of_two(work / elapsed / SHARES_AFTER_FLOOD)
            self.wanted = self.wanted and max(self.wanted, self.flood_floor)

    def _vary(
        self, current: float, work: float, elapsed: float, port: PortSettings, chain: Chain
    ) -> None:
        """Weigh the work that came in the last `elapsed` seconds at the difficulty `current`."""
        self.vardiff = self.vardiff or Vardiff()
        advice = self.vardiff.advise(current, work, elapsed / port.share_interval)
        if advice != current:
            lowest = port.min_difficulty or hint_floor(port, chain) / SEARCH_DEPTH
            if self.highest_worked >= 1:
                lowest = max(lowest, 1.0)
            self.wanted = max(advice, min(current, lowest))
            self.vardiff.restart()


def _rounded_down(difficulty: float, rounding: Rounding) -> float:
    """Downwards, since a higher one than the pool's would withhold shares."""
    if rounding is Rounding.POWER_OF_TWO:
        return math.ldexp(0.5, math.frexp(difficulty)[1])
    return float(math.floor(difficulty)) or difficulty
