"""Lets a task wait for a state that callbacks bring about."""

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
