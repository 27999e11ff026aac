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

    def give(self, clean: bool) -> bool:
        loop = asyncio.get_running_loop()
        self._is_clean |= clean
        if not self._is_waiting and loop.time() >= self._free_at:
            return self._give_now()
        if not self._is_waiting:
            self._is_waiting = True
            loop.call_at(self._free_at, self._give_now)
        return True

    def _give_now(self) -> bool:
        clean, self._is_clean, self._is_waiting = self._is_clean, False, False
        if was_given := self._give(clean):
            self._free_at = asyncio.get_running_loop().time() + self._gap
        return was_given
