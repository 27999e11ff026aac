"""Waits for a state that callbacks bring about, or for a time."""

import asyncio
from collections.abc import Callable
from contextlib import suppress


async def until(
    condition: Callable[[], object], changed: asyncio.Event, seconds: float | None = None
) -> None:
    """Whoever may have made the condition true sets `changed`. After `seconds` it gives up."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while not condition():
                changed.clear()
                await changed.wait()


class Alarm:
    """Calls `ring` again and again, each time after the seconds that it last returned.

    A timeout around each read of a socket would cost a new timer for every message.
    """

    def __init__(self, ring: Callable[[], float], seconds: float) -> None:
        self._ring = ring
        self._set(seconds)

    def hasten(self, seconds: float) -> None:
        """If it is set for longer than that, set it anew."""
        if seconds < self._seconds:
            self._timer.cancel()
            self._set(seconds)

    def close(self) -> None:
        self._timer.cancel()

    def _set(self, seconds: float) -> None:
        self._seconds = seconds
        self._timer = asyncio.get_running_loop().call_later(seconds, self._go_off)

    def _go_off(self) -> None:
        self._seconds = 0
        self._set(self._ring())
