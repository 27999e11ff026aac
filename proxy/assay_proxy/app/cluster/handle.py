"""A member as the supervisor holds it: a process, and the requests it has yet to answer.

A request is a method's name and its arguments. Each gets one reply, in order. The request
"upgrade" comes from a later version than the member's, so its form must never change.
"""

import asyncio
import os
import signal
from collections import deque
from contextlib import suppress
from time import monotonic
from typing import Any, NamedTuple, Self

from assay_proxy.app.upgrade.handover import SavedMember
from assay_proxy.channel import Channel
from assay_proxy.config.settings import Settings
from assay_proxy.snapshot import Snapshot, WorkerState

# Seconds that a scrape waits for a member, before it makes do with that member's last figures.
ANSWER_SECONDS = 2.0
# Seconds that a member has for its last shares. It waits five for its upstreams' answers.
STOP_SECONDS = 15.0


class NoAnswerError(Exception):
    def __str__(self) -> str:
        return "it ended, or took too long to answer"


class _Request(NamedTuple):
    method: str
    sent_at: float
    reply: asyncio.Future[Any]


class _Inherited:
    """A child that this process started before it was upgraded, of which asyncio knows nothing."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self._has_ended = False

    def kill(self) -> None:
        if not self._has_ended:
            os.kill(self.pid, signal.SIGKILL)

    async def wait(self) -> int:
        while not (ended := os.waitpid(self.pid, os.WNOHANG))[0]:
            await asyncio.sleep(0.02)
        self._has_ended = True
        return os.waitstatus_to_exitcode(ended[1])


class Handle:
    def __init__(self, channel: Channel, process: asyncio.subprocess.Process | _Inherited) -> None:
        self.pid = process.pid
        self.snapshot: Snapshot | None = None
        self.workers: list[WorkerState] = []
        """The latest that it sent, however late, as is `snapshot`."""
        self._process = process
        self._channel = channel
        self._requests: deque[_Request] = deque()
        self.ended = asyncio.create_task(self._listen())
        """Gives the exit status."""

    @classmethod
    async def spawn(cls) -> Self:
        return cls(*await Channel.to_child("-m", "assay_proxy.app.cluster"))

    @classmethod
    async def inherit(cls, saved: SavedMember) -> Self:
        return cls(await Channel.on(saved.descriptor), _Inherited(saved.pid))

    def save(self) -> SavedMember | None:
        """None unless it is running, and owes no reply."""
        if self._channel.is_closed or self._requests:
            return None
        return SavedMember(self.pid, self._channel.descriptor)

    @property
    def is_overdue(self) -> bool:
        return bool(self._requests) and monotonic() - self._requests[0].sent_at > ANSWER_SECONDS

    def brief(self, settings: Settings, number: int) -> None:
        """Comes before any request. Settings hold secrets, so they are no arguments."""
        self._channel.send((settings, number))

    def request(self, method: str, *arguments: object) -> asyncio.Future[Any]:
        """Have its daemon run a method. An error is the future's result too."""
        reply = asyncio.get_running_loop().create_future()
        if self._channel.is_closed:
            reply.set_result(NoAnswerError())
        else:
            self._requests.append(_Request(method, monotonic(), reply))
            self._channel.send((method, arguments))
        return reply

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()

    async def stop(self) -> None:
        self._channel.close()
        await asyncio.wait([self.ended])

    async def _listen(self) -> int:
        with suppress(EOFError):
            while True:
                result = await self._channel.receive()
                request = self._requests.popleft()
                if request.method == "snapshot":
                    self.snapshot = result
                elif request.method == "workers":
                    self.workers = result
                request.reply.set_result(result)
        self._channel.close()
        while self._requests:
            self._requests.popleft().reply.set_result(NoAnswerError())
        deadline = asyncio.get_running_loop().call_later(STOP_SECONDS, self.kill)
        status = await self._process.wait()
        deadline.cancel()
        return status


async def result_of(reply: asyncio.Future[Any], seconds: float) -> Any:
    """Raises `NoAnswerError`, or the `ConfigError` that the member raised."""
    await asyncio.wait([reply], timeout=seconds)
    result = reply.result() if reply.done() else NoAnswerError()
    if isinstance(result, Exception):
        raise result
    return result
