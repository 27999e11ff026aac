"""Finds out which dialect a pool speaks, with as few wrong guesses as can be.

open-etc-pool bans an address for half an hour after five requests that it does not know. So one
connection guesses while the others wait, and what it finds is kept through the pool's outages.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from math import inf

from assay_stratum.dialects import Dialect
from assay_stratum.waiting import until

# How long other connections wait for the first one's result.
GUESS_SECONDS = 1.0
# A pool that no longer answers may have changed. The pause between new rounds of guesses
# grows eightfold each time.
FIRST_DOUBT_SECONDS, LONGEST_DOUBT_SECONDS = 60.0, 3600.0


class DialectChoice:
    """For all the connections to one pool that prefer the same `dialects`."""

    def __init__(self, dialects: Sequence[Dialect], clock: Callable[[], float]) -> None:
        self._dialects = dialects
        self._clock = clock
        self._known = dialects[0] if len(dialects) == 1 else None
        self._doubted_at = -inf
        self._pause = FIRST_DOUBT_SECONDS
        self._is_guessing = False
        self._has_news = asyncio.Event()

    @asynccontextmanager
    async def attempt(self) -> AsyncIterator[list[Dialect]]:
        """Those to try in turn, until one is understood."""
        if self._is_guessing:
            await until(lambda: not self._is_guessing, self._has_news, GUESS_SECONDS)
        known, is_first = self._known, not (self._known or self._is_guessing)
        self._is_guessing |= is_first
        try:
            yield [known] if known else list(self._dialects)
        finally:
            if is_first:
                self._tell_others()

    def confirm(self, dialect: Dialect) -> None:
        """The pool has agreed to something in it."""
        self._pause = FIRST_DOUBT_SECONDS
        self.presume(dialect)

    def presume(self, dialect: Dialect) -> None:
        """The pool has refused the login in it, which may be its answer to any strange method."""
        self._known = dialect
        self._tell_others()

    def doubt(self) -> None:
        """The pool has not understood, or has refused the login."""
        now = self._clock()
        if len(self._dialects) > 1 and now - self._doubted_at >= self._pause:
            self._known, self._doubted_at = None, now
            self._pause = min(8 * self._pause, LONGEST_DOUBT_SECONDS)

    def _tell_others(self) -> None:
        self._is_guessing = False
        self._has_news.set()
