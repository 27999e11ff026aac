"""A miner's difficulty: what the port allows, what the miner asks for and what its rate shows."""

from assay_proxy.config.settings import PortSettings
from assay_proxy.vardiff import Vardiff

# Suits an ASIC, so that none floods the port; a slower miner is found within a minute.
START_DIFFICULTY = 65536.0
# A silent miner is lowered no further: on sha256d one hash in 1,024 is then a share.
LOWEST_DIFFICULTY = 2.0**-22


class DifficultyPolicy:
    __slots__ = ("_vardiff", "floor", "pinned", "wanted")

    def __init__(self) -> None:
        self.wanted: float | None = None
        self.floor = 0.0
        self.pinned = False
        self._vardiff: Vardiff | None = None

    def suggest(self, difficulty: float) -> None:
        if not self.pinned:
            self.wanted = difficulty

    def pin(self, difficulty: float) -> None:
        self.wanted, self.pinned = difficulty, True

    def under(self, ceiling: float, port: PortSettings) -> float:
        """The difficulty for a job whose own is `ceiling`."""
        if port.difficulty:
            return min(port.difficulty, ceiling)
        wanted = self.wanted or port.start_difficulty or START_DIFFICULTY
        lowest = max(port.min_difficulty or 0, self.floor)
        return min(max(wanted, lowest), port.max_difficulty or ceiling, ceiling)

    def restart(self) -> None:
        if self._vardiff:
            self._vardiff.restart()

    def review(
        self, current: float, work: float, elapsed: float, ceiling: float, port: PortSettings
    ) -> None:
        """Weigh the work that came in the last `elapsed` seconds."""
        if port.difficulty or self.pinned or self.under(ceiling, port) != current:
            return
        self._vardiff = self._vardiff or Vardiff()
        advice = self._vardiff.advise(current, work, elapsed / port.share_interval)
        if advice != current:
            self.wanted = max(advice, min(current, port.min_difficulty or LOWEST_DIFFICULTY))
            self._vardiff.restart()
