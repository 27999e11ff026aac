"""A bounded dictionary, in which a key that is in use costs no more than in a plain one."""

from collections.abc import Callable, Hashable
from typing import TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Recent(dict[K, V]):
    """It has at least the latest `limit` entries that were used, and at most twice as many.

    Only `[]` and `find` look among the older entries. Add to it by `put`.
    """

    __slots__ = ("_limit", "_make", "_room", "_weigh", "older")

    def __init__(
        self,
        limit: int,
        make: Callable[[K], V] | None = None,
        weigh: Callable[[V], int] | None = None,
    ) -> None:
        """`make` supplies what is missing. `weigh` says for how many entries a value counts."""
        self.older: dict[K, V] = {}
        self._limit = self._room = limit
        self._make = make
        self._weigh = weigh

    def __missing__(self, key: K) -> V:
        if key in self.older:
            return self.put(key, self.older.pop(key))
        if self._make is None:
            raise KeyError(key)
        return self.put(key, self._make(key))

    def find(self, key: K) -> V | None:
        """This does not count as a use."""
        value = self.get(key)
        return self.older.get(key) if value is None else value

    def put(self, key: K, value: V) -> V:
        if self._room <= 0:
            self.older = self.copy()
            self.clear()
            self._room = self._limit
        self._room -= self._weigh(value) if self._weigh else 1
        self[key] = value
        return value
