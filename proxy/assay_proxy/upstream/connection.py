"""One connection to an upstream, which is opened again whenever it fails."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from math import inf
from typing import NamedTuple

from assay_proxy.config.names import PLACEHOLDER
from assay_proxy.upstream.load import Load
from assay_proxy.upstream.record import Upstream
from assay_proxy.upstream.source import (
    MinedBlock,
    Outcome,
    RefusedLoginError,
    Solution,
    SourceError,
    UnpaidSourceError,
    WorkSource,
)
from assay_proxy.world import World
from assay_stratum.backoff import Backoff
from assay_stratum.client import Login
from assay_stratum.events import Amended, Subscribed
from assay_stratum.failover import PoolHealth
from assay_stratum.job import Work
from assay_stratum.outbox import Pace
from assay_stratum.waiting import until

# How long a connection that is being closed waits for the answers to its last shares.
DRAIN_SECONDS = 5
# With ten jobs a second on each, these take about a tenth of a core.
MANY_CONNECTIONS = 100


class Lost(NamedTuple):
    """The connection's jobs are void. There is no error if it was Assay that ended it."""

    error: Exception | None = None


Change = Subscribed | Work | Amended | Lost
OnChange = Callable[["UpstreamConnection", Change], None]
OnAnswer = Callable[[Upstream, Solution | MinedBlock, Outcome], None]


class UpstreamConnection:
    """Implements `SourceListener`. Nothing happens until `start`."""

    def __init__(
        self,
        upstream: Upstream,
        source: WorkSource,
        least_extranonce2: Callable[[], int | None],
        on_change: OnChange,
        on_answer: OnAnswer,
        world: World,
        pace: Pace,
    ) -> None:
        self.upstream = upstream
        self.source = source
        self._front = source
        self.health = upstream.health
        self.work: Work | None = None
        self.first_difficulty = 0.0
        """What the upstream asked for when it last came up."""
        self.has_failed = False
        self.load = Load(pace.most_in_a_second) if pace.most_in_a_second < inf else None
        self.run = 0
        """It rises whenever the connection loses its work."""
        self._least_extranonce2 = least_extranonce2
        self._has_news: asyncio.Event | None = None
        self._on_change = on_change
        self._on_answer = on_answer
        self._clock = world.clock
        self._random = world.random
        self._up_since: float | None = None
        self._is_opening = False
        self._task: asyncio.Task[None] | None = None
        self._attempt: asyncio.Timeout | None = None

    @property
    def up_since(self) -> float | None:
        return self._up_since if self.work else None

    @property
    def is_one_of_many(self) -> bool:
        return self.upstream.connections >= MANY_CONNECTIONS

    def start(self, front: WorkSource) -> None:
        """`front` stands before the source: its work and its solutions all pass through that."""
        self._front = front
        self._task = asyncio.create_task(self._stay_connected())

    def log_in(self, login: Login) -> None:
        """Work for a miner's own account, where the settings leave that to its login."""
        user = self.upstream.settings.user
        if not user or PLACEHOLDER.search(user):
            # That a pool refuses one account's shares says little of the other accounts.
            self.health = PoolHealth()
        self._front.log_in(login)

    def submit(self, solution: Solution, run: int) -> None:
        """`run` is the one that brought its work. A node takes a block from any."""
        if run == self.run or solution.is_block:
            self._front.submit(solution if run == self.run else replace(solution, is_doubtful=True))
            if self.load:
                self.load.note_share(self._clock.monotonic())
        else:
            outcome = Outcome(None, "its connection ended while it was being hashed")
            asyncio.get_running_loop().call_soon(self.answered, solution, outcome)

    async def settle(self, seconds: float) -> None:
        """Return once it has work or has failed."""
        self._has_news = asyncio.Event()
        await until(lambda: self.work or self.has_failed, self._has_news, seconds)

    def restart(self) -> None:
        """Connect anew. This is no failure, and a probation goes on."""
        if self._attempt and not self._attempt.expired():
            self._attempt.reschedule(0)

    async def close(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_SECONDS):
                await self._front.drain()
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])
        self._drop_work()

    def subscribed(self, extranonce1: bytes, extranonce2_size: int) -> None:
        self._end_opening(reached=True)
        self._on_change(self, Subscribed(extranonce1, extranonce2_size))

    def offered(self, work: Work) -> None:
        self._end_opening(reached=True)
        if work.extranonce2_size < (wanted := self._least_extranonce2() or 0):
            raise SourceError(
                f"its extranonce2 has {work.extranonce2_size} bytes, and miners need {wanted}"
            )
        if self.work is None:
            self._up_since = self._up_since or self._clock.monotonic()
            self.first_difficulty = work.difficulty
            self.upstream.note_up(work)
            self._tell_news()
        self.work = work
        self.upstream.note_work(work)
        self._on_change(self, work)

    def amended(self, work: Work) -> None:
        self.work = work
        self.upstream.note_work(work)
        self._on_change(self, Amended(work))

    def answered(self, solution: Solution | MinedBlock, outcome: Outcome) -> None:
        if isinstance(solution, Solution):
            self.upstream.note_answer(solution, outcome)
        if outcome.accepted:
            for health in dict.fromkeys((self.health, self.upstream.health)):
                health.accepted(self._clock.monotonic())
        elif outcome.refused and isinstance(solution, Solution) and not solution.is_block:
            patience = self.upstream.settings.answer_timeout
            if self.health.rejected(self._clock.monotonic(), patience):
                self.upstream.note_loss(outcome.text)
        self._on_answer(self.upstream, solution, outcome)

    def refused_name(self, text: str) -> None:
        self.upstream.note_refused_name(text)

    def failed(self, error: Exception) -> None:
        self._end_opening(reached=isinstance(error, RefusedLoginError))
        if self._up_since is not None:
            unpaid = isinstance(error, UnpaidSourceError)
            for health in dict.fromkeys((self.health, self.upstream.health)):
                health.failed(self._up_since, self._clock.monotonic(), unpaid=unpaid)
        self.upstream.note_failure(str(error), had_work=self.work is not None)
        self.has_failed = True
        self._tell_news()
        self._up_since = None
        self._drop_work()
        self._on_change(self, Lost(error))

    def restarted(self) -> None:
        self._drop_work()
        self._on_change(self, Lost())

    def _tell_news(self) -> None:
        if self._has_news:
            self._has_news.set()

    def _drop_work(self) -> None:
        if self.work:
            self.run += 1
            self.work = None
            self.upstream.note_down()

    def _end_opening(self, *, reached: bool | None) -> None:
        if self._is_opening:
            self._is_opening = False
            self.upstream.openings.leave(reached=reached)

    async def _stay_connected(self) -> None:
        backoff = Backoff(self._random)
        while True:
            await self.upstream.openings.enter()
            self._is_opening = True
            started = self._clock.monotonic()
            try:
                await self._run_until_restart()
            except Exception as error:  # No fault in one source may end its reconnecting.
                if not isinstance(error, SourceError):
                    self.upstream.log.exception("upstream connection crashed")
                self.failed(error)
                await asyncio.sleep(backoff.after(self._clock.monotonic() - started))
            else:
                self.restarted()
            finally:
                self._end_opening(reached=None)

    async def _run_until_restart(self) -> None:
        attempt = self._attempt = asyncio.timeout(None)
        try:
            async with attempt:
                await self._front.run(self)
        except TimeoutError:
            if not attempt.expired():
                raise
        finally:
            self._attempt = None
