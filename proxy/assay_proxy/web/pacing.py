"""Long jobs share the event loop with miners, so they run in turns of about a millisecond."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")


async def in_turns(items: Sequence[Item], size: int) -> AsyncIterator[Sequence[Item]]:
    for start in range(0, len(items), size):
        await asyncio.sleep(0)
        yield items[start : start + size]
