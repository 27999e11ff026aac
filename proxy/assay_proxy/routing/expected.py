"""Remembers the routes of miners that were asked to connect anew, by their addresses."""

from collections import deque
from collections.abc import Callable

from cachetools import TTLCache

# Firmware waits up to half a minute before it connects again.
KEPT_SECONDS = 120
MOST_ADDRESSES = 10_000
MOST_FOR_AN_ADDRESS = 1024


class ExpectedMiners:
    """Rigs behind one address may take each other's turn. Those are only asked once more."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._routes: TTLCache[str, deque[str]] = TTLCache(MOST_ADDRESSES, KEPT_SECONDS, clock)

    def add(self, address: str, route: str) -> None:
        routes = self._routes.get(address) or deque(maxlen=MOST_FOR_AN_ADDRESS)
        routes.append(route)
        self._routes[address] = routes

    def take(self, address: str) -> str | None:
        routes = self._routes.get(address)
        return routes.popleft() if routes else None
