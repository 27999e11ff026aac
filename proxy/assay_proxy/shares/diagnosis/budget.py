"""Shares a capped part of the CPU among connections, one piece of work each in turn."""

import asyncio
from collections import deque
from collections.abc import Callable

from assay_stratum.clock import Clock

# Unused time is saved up for this long, which bounds how long replies can be held up at once.
SAVED_SECONDS = 1.0
# Aimed for, so that the cap holds over any five seconds, saved time included.
PART_OF_CAP = 0.8
# The newest pieces that wait for each connection: enough for a finding at a modest difficulty.
MOST_WAITING = 8

Piece = Callable[[], asyncio.Future[float] | None]
"""One that goes on in a thread returns the future of its CPU time there. The next waits for it."""


class CpuBudget:
    def __init__(self, clock: Clock, cap: Callable[[], float]) -> None:
        """`cap` gives the part of one core that may be used."""
        self.seconds = 0.0
        self._clock = clock
        self._cap = cap
        self._waiting: dict[object, deque[Piece]] = {}
        self._credit = 0.0
        self._credited_at = self._clock.monotonic() - SAVED_SECONDS
        self._is_scheduled = False
        self._is_in_thread = False

    def offer(self, owner: object, piece: Piece) -> None:
        """Do it now if there is time to spare; if not, later or never."""
        if owner in self._waiting:
            self._waiting[owner].append(piece)
        elif not (self._waiting or self._is_in_thread) and self._refill() > 0:
            self._credit -= self._run(piece)
        else:
            self._waiting[owner] = deque([piece], MOST_WAITING)
            self._schedule()

    def may_owe(self, owner: object) -> bool:
        """Whether a piece of this owner's may be unfinished."""
        return owner in self._waiting or self._is_in_thread

    def withdraw(self, owner: object) -> None:
        self._waiting.pop(owner, None)

    def _refill(self) -> float:
        now, rate = self._clock.monotonic(), self._cap() * PART_OF_CAP
        self._credit = min(self._credit + (now - self._credited_at) * rate, SAVED_SECONDS * rate)
        self._credited_at = now
        return self._credit

    def _run(self, piece: Piece) -> float:
        """Returns the CPU time that it took."""
        started = self._clock.thread_time()
        if rest := piece():
            self._is_in_thread = True
            rest.add_done_callback(self._pay_for_thread)
        spent = self._clock.thread_time() - started
        self.seconds += spent
        return spent

    def _pay_for_thread(self, rest: asyncio.Future[float]) -> None:
        self._is_in_thread = False
        self.seconds += rest.result()
        self._credit -= rest.result()
        self._schedule()

    def _schedule(self) -> None:
        rate = self._cap() * PART_OF_CAP
        if not rate:
            self._waiting.clear()
        elif self._waiting and not (self._is_scheduled or self._is_in_thread):
            self._is_scheduled = True
            asyncio.get_running_loop().call_later(max(-self._refill() / rate, 0), self._take_turn)

    def _take_turn(self) -> None:
        self._is_scheduled = False
        if self._waiting and not self._is_in_thread:
            owner = next(iter(self._waiting))
            pieces = self._waiting.pop(owner)
            piece = pieces.popleft()
            if pieces:
                self._waiting[owner] = pieces
            # On a crowded machine the loop has less than a core, and a backlog may only have
            # its part of that. So it pays by the clock.
            started = self._clock.monotonic()
            self._credit -= max(self._run(piece), self._clock.monotonic() - started)
        self._schedule()
