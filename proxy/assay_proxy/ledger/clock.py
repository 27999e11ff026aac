"""The two times that the ledger puts on what it records.

The wall clock dates a share for reports. It can be stepped either way, so the order of shares and
blocks, which decides who is paid, goes by a steady time instead.
"""

from typing import NamedTuple

from assay_stratum.clock import Clock

# The steady time runs up to this much fast or slow to rejoin the wall clock, which is all that the
# machines of a fleet have in common.
LARGEST_SLEW = 0.1


class Moment(NamedTuple):
    time: float = 0.0
    steady_time: float = 0.0


class SteadyClock:
    """Starts at the wall clock's time, or at `not_before` if that is later, and never steps."""

    def __init__(self, clock: Clock, not_before: float = 0.0) -> None:
        self._clock = clock
        self._last_read = clock.monotonic()
        self._offset = clock.time() - self._last_read
        self.lead = max(0.0, not_before - (self._last_read + self._offset))
        """How far `not_before` has put the steady time ahead."""

    def now(self) -> Moment:
        wall, monotonic = self._clock.time(), self._clock.monotonic()
        most = (monotonic - self._last_read) * LARGEST_SLEW
        self._offset += min(max(wall - monotonic - self._offset, -most), most)
        self._last_read = monotonic
        return Moment(wall, monotonic + self._offset + self.lead)
