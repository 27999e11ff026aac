"""Tries names at a pool on a connection that has no miners, in case the pool hangs up at one."""

import asyncio
from collections.abc import Callable
from functools import partial

from assay_proxy.upstream.known_names import MOST_NAMES, KnownNames
from assay_stratum.errors import PoolError
from assay_stratum.events import Event, NameAnswer
from assay_stratum.job import Work
from assay_stratum.link import PoolLink
from assay_stratum.text import printable

# How long a pool gets to answer a name.
NAME_SECONDS = 3.0
# Pools ban an address for bad logins. So after each there is a pause, and after so many in a row
# no new name is tried for a long time.
PAUSE_SECONDS = 5.0
MOST_FAILURES = 8


def refusal_of(name: str, words: str) -> str:
    return f'refused the name {printable(name)}, saying "{words}"'


def silence_at(name: str) -> str:
    return f"did not answer the login of {printable(name)}"


class NameScout:
    def __init__(self, known: KnownNames, new_link: Callable[[], PoolLink]) -> None:
        self._known = known
        self._new_link = new_link
        self._waiting: dict[str, None] = {}
        self._asked: str | None = None
        self._has_work = False
        self._failures = 0
        self._task: asyncio.Task[None] | None = None

    def try_out(self, name: str) -> None:
        if name != self._asked and len(self._waiting) < MOST_NAMES:
            self._waiting[name] = None
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._try_all())

    def stop(self) -> None:
        self._waiting.clear()
        self._asked = None
        if self._task:
            self._task.cancel()

    async def _try_all(self) -> None:
        while self._waiting:
            link, self._has_work = self._new_link(), False
            try:
                async with asyncio.timeout(None) as deadline:
                    await link.run(partial(self._hear, link, deadline))
            except TimeoutError:
                self._fail(silence_at)
            except PoolError:
                self._fail(lambda name: f"hangs up at the name {printable(name)}")
                if not self._has_work:
                    self._waiting.clear()
            await asyncio.sleep(PAUSE_SECONDS)

    def _hear(self, link: PoolLink, deadline: asyncio.Timeout, event: Event) -> None:
        if deadline.expired():
            return
        now = asyncio.get_running_loop().time()
        match event:
            case NameAnswer(_, str(words)):
                # If the pool hangs up now, the next name must not be blamed.
                self._fail(partial(refusal_of, words=words))
                deadline.reschedule(now)
                return
            case NameAnswer(name):
                self._known.take(name)
                self._asked, self._failures = None, 0
            case Work() if not self._has_work:
                self._has_work = True
            case _:
                return
        deadline.reschedule(now + NAME_SECONDS * bool(self._waiting))
        if self._waiting:
            del self._waiting[name := next(iter(self._waiting))]
            self._asked = name
            link.add_name(name)

    def _fail(self, objection_to: Callable[[str], str]) -> None:
        if (name := self._asked) is not None:
            self._asked = None
            self._known.refuse(name, objection_to(name))
            self._failures += 1
        if self._failures >= MOST_FAILURES:
            self._known.refuse_new_names(f"has taken none of the last {MOST_FAILURES} new names")
            self._failures = 0
            self._waiting.clear()
