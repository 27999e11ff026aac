"""Remembers, by their addresses, where miners are to go that were asked to connect anew."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from cachetools import TTLCache

# Firmware waits up to half a minute before it connects again.
KEPT_SECONDS = 120
MOST_ADDRESSES = 10_000
MOST_FOR_AN_ADDRESS = 1024


class Expected(NamedTuple):
    login: str
    home: str
    target: str
    """The route that it is to work for, which under a split is not its own."""


class ExpectedMiners:
    """Rigs behind one address may take each other's turn. Those are only asked once more."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._miners: TTLCache[str, deque[Expected]] = TTLCache(MOST_ADDRESSES, KEPT_SECONDS, clock)

    def add(self, address: str, expected: Expected) -> None:
        miners = self._miners.get(address) or deque(maxlen=MOST_FOR_AN_ADDRESS)
        miners.append(expected)
        self._miners[address] = miners

    def has(self, address: str) -> bool:
        return bool(self._miners.get(address))

    def take(self, address: str, login: str | None) -> Expected | None:
        """The miner's `login` may not be known yet."""
        miners = self._miners.get(address) or deque()
        found = next((it for it in miners if login in (None, it.login)), None)
        if found:
            miners.remove(found)
        return found
