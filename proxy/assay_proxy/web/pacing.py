"""Long jobs share the event loop with miners, so they run in short turns."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")

# Items in one turn: about a millisecond of Python.
TURN = 500


async def in_turns(items: Sequence[Item]) -> AsyncIterator[Sequence[Item]]:
    for start in range(0, len(items), TURN):
        await asyncio.sleep(0)
        yield items[start : start + TURN]
