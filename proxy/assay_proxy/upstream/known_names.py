"""What a pool has made of rigs' names. It is remembered across all the connections to it."""

import re
from collections.abc import Callable

from cachetools import LRUCache, TTLCache

from assay_proxy.config.names import account_in

# As many as there can be miners on one connection. A name that is forgotten is tried again.
MOST_NAMES = 65_536
# What a pool has refused is tried again after this many seconds, since it may have been put right.
REFUSAL_SECONDS = 3600
# Hardly a pool objects to a rig's name that has this form.
_PLAIN = re.compile("[A-Za-z0-9._-]{0,32}")

_EVERY_NAME, _EVERY_NEW_NAME = "every name", "every new name"


class KnownNames:
    def __init__(self, clock: Callable[[], float]) -> None:
        self.hangs_up = False
        """Whether it has ended a connection on being given a name."""
        self._taken: LRUCache[str, None] = LRUCache(MOST_NAMES)
        self._refused: TTLCache[str, str] = TTLCache(MOST_NAMES, REFUSAL_SECONDS, clock)
        self._limits: TTLCache[str, str] = TTLCache(2, REFUSAL_SECONDS, clock)

    @property
    def takes_one_name(self) -> bool:
        return _EVERY_NAME in self._limits

    def objection_to(self, name: str) -> str | None:
        """It completes "The upstream ..."."""
        objection = self._limits.get(_EVERY_NAME) or self._refused.get(name)
        return objection or (None if name in self._taken else self._limits.get(_EVERY_NEW_NAME))

    def is_risky(self, name: str) -> bool:
        """Whether giving it might cost other rigs their connection."""
        is_plain = _PLAIN.fullmatch(name.removeprefix(account_in(name)))
        return name not in self._taken and (self.hangs_up or not is_plain)

    def take(self, name: str) -> None:
        self._taken[name] = None

    def refuse(self, name: str, objection: str) -> None:
        self._taken.pop(name, None)
        self._refused[name] = objection

    def refuse_new_names(self, objection: str) -> None:
        self._limits[_EVERY_NEW_NAME] = objection

    def refuse_all(self, objection: str) -> None:
        self._limits[_EVERY_NAME] = objection
