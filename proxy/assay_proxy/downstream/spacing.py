"""Keeps one miner's jobs apart in time, for firmware that would miss the second of a pair."""

import asyncio
from collections.abc import Callable
from math import inf


class JobSpacer:
    __slots__ = ("_free_at", "_gap", "_give", "_is_clean", "_is_waiting")

    def __init__(self, gap: float, give: Callable[[bool], bool]) -> None:
        """`give` sends the newest job, if there is one that the miner has not had."""
        self._gap = gap
        self._give = give
        self._free_at = -inf
        self._is_waiting = False
        self._is_clean = False
        """Whether any of the jobs that were held back was."""

    def lets_pass(self, clean: bool) -> bool:
        """If not, the miner is given the newest job when its time has come."""
        loop = asyncio.get_running_loop()
        if not self._is_waiting and loop.time() >= self._free_at:
            return True
        self._is_clean |= clean
        if not self._is_waiting:
            self._is_waiting = True
            loop.call_at(self._free_at, self._release)
        return False

    def note_job(self) -> None:
        self._free_at = asyncio.get_running_loop().time() + self._gap

    def _release(self) -> None:
        clean, self._is_clean, self._is_waiting = self._is_clean, False, False
        self._free_at = -inf
        self._give(clean)
