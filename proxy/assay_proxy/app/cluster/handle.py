"""A member as the supervisor holds it: a process, and the calls that it has yet to answer."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from assay_proxy.app.cluster.member import MemberDaemon
from assay_proxy.app.upgrade.state import SavedMember
from assay_proxy.pipe import NoAnswerError, Pipe
from assay_proxy.snapshot import Snapshot, WorkerState
from assay_proxy.world import World
from assay_proxy.world.processes import Process

P = ParamSpec("P")
R = TypeVar("R")

# Seconds that a scrape waits for a member, before it makes do with that member's last figures.
ANSWER_SECONDS = 2.0
# Seconds that a member has for its last shares. It waits five for its upstreams' answers.
STOP_SECONDS = 15.0


def member_command(world: World, number: int) -> list[str]:
    return world.processes.command_for("assay_proxy.app.cluster", str(number))


class Handle:
    def __init__(self, world: World, pipe: Pipe, process: Process) -> None:
        self.pid = process.pid
        self.snapshot: Snapshot | None = None
        self.workers: list[WorkerState] = []
        """The latest that it sent, however late, as is `snapshot`."""
        self._clock = world.clock
        self._process = process
        self._pipe = pipe
        self._called_at: deque[float] = deque()
        self.ended = asyncio.create_task(self._listen())
        """Gives the exit status."""

    @classmethod
    async def spawn(cls, world: World, number: int) -> Self:
        connection, process = await world.processes.spawn(member_command(world, number))
        return cls(world, await Pipe.on(connection), process)

    @classmethod
    async def inherit(cls, world: World, saved: SavedMember) -> Self:
        pipe = await Pipe.on(world.sockets.adopt(saved.descriptor))
        return cls(world, pipe, world.processes.child(saved.pid))

    def save(self) -> SavedMember | None:
        """None unless it is running, and owes no answer."""
        if self._pipe.is_closed or self._pipe.owes_answer:
            return None
        return SavedMember(self.pid, self._pipe.descriptor)

    @property
    def is_overdue(self) -> bool:
        calls = self._called_at
        return bool(calls) and self._clock.monotonic() - calls[0] > ANSWER_SECONDS

    def call(
        self,
        method: Callable[Concatenate[Any, P], Awaitable[R]],
        *arguments: P.args,
        **keywords: P.kwargs,
    ) -> asyncio.Future[R]:
        """Have its `MemberDaemon` run a method."""
        self._called_at.append(self._clock.monotonic())
        answer = self._pipe.call(method, *arguments, **keywords)
        answer.add_done_callback(lambda _: self._called_at.popleft())
        return answer

    def refresh_snapshot(self) -> asyncio.Future[Snapshot]:
        answer = self.call(MemberDaemon.snapshot)
        answer.add_done_callback(self._keep_snapshot)
        return answer

    def refresh_workers(self) -> asyncio.Future[list[WorkerState]]:
        answer = self.call(MemberDaemon.workers)
        answer.add_done_callback(self._keep_workers)
        return answer

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()

    async def stop(self) -> None:
        self._pipe.close()
        await asyncio.wait([self.ended])

    def _keep_snapshot(self, answer: asyncio.Future[Snapshot]) -> None:
        self.snapshot = self.snapshot if answer.exception() else answer.result()

    def _keep_workers(self, answer: asyncio.Future[list[WorkerState]]) -> None:
        self.workers = self.workers if answer.exception() else answer.result()

    async def _listen(self) -> int:
        await self._pipe.listen()
        deadline = asyncio.get_running_loop().call_later(STOP_SECONDS, self.kill)
        status = await self._process.wait()
        deadline.cancel()
        return status


async def result_of(answer: asyncio.Future[R], seconds: float) -> R:
    """Raises `NoAnswerError`, or the `ConfigError` that the member raised."""
    await asyncio.wait([answer], timeout=seconds)
    if not answer.done():
        raise NoAnswerError
    return answer.result()


async def prompt_results(answers: list[asyncio.Future[R]]) -> list[R]:
    """Those that come in time, and are no errors."""
    if answers:
        await asyncio.wait(answers, timeout=ANSWER_SECONDS)
    return [it.result() for it in answers if it.done() and not it.exception()]
