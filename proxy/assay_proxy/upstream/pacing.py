"""Limits how many connections to one upstream are opening at once."""

import asyncio
from collections import deque

# At 50 ms from the pool, this opens about 600 connections a second.
MOST_OPENING = 128
# The pause between attempts while the upstream cannot be reached.
PROBE_SECONDS = 0.05


class OpeningLimit:
    """While attempts fail, only one is made at a time, however many connections are wanted."""

    def __init__(self) -> None:
        self.is_unreachable = False
        """Whether the latest attempt ended before the upstream had answered."""
        self._opening = 0
        self._waiting: deque[asyncio.Future[None]] = deque()

    async def enter(self) -> None:
        """Wait for a turn. `leave` must follow."""
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self._release()
            raise

    def leave(self, *, reached: bool | None) -> None:
        """`reached` is None if the attempt was called off."""
        if reached is not None:
            self.is_unreachable = not reached
        if reached is False:
            asyncio.get_running_loop().call_later(PROBE_SECONDS, self._release)
        else:
            self._release()

    def _release(self) -> None:
        self._opening -= 1
        self._admit()

    def _admit(self) -> None:
        while self._waiting and self._opening < (1 if self.is_unreachable else MOST_OPENING):
            if not (turn := self._waiting.popleft()).cancelled():
                self._opening += 1
                turn.set_result(None)
