"""Visits thousands of things without holding up the event loop."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from typing import TypeVar

# Most visits take a few microseconds, so a share waits for well under a millisecond.
SLICE_SIZE = 64

T = TypeVar("T")


async def slices(items: Iterable[T], size: int = SLICE_SIZE) -> AsyncIterator[list[T]]:
    """Those that are there at the start, a few for each turn of the loop."""
    listed = list(items)
    for start in range(0, len(listed), size):
        await asyncio.sleep(0)
        yield listed[start : start + size]
