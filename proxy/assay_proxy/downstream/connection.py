"""A socket from downstream, in either version of stratum: pauses, and back-pressure."""

import asyncio
from typing import cast

from assay_proxy.downstream.miner import MinerContext
from assay_proxy.downstream.output import Carrier, Pause

# How long a miner may leave its replies unread, and how often that is looked at.
BLOCKED_SECONDS = 20
BLOCKED_LOOK_SECONDS = 1


class Connection(Carrier, asyncio.Protocol):
    __slots__ = ("_context", "_is_watched", "_pauses", "_transport", "_written")

    def __init__(self, context: MinerContext) -> None:
        self._context = context
        self._pauses = 0
        self._is_watched = False
        self._written: asyncio.Event | None = None

    @property
    def was_connected(self) -> bool:
        return hasattr(self, "_transport")

    def dismiss(self, cause: str) -> None:
        raise NotImplementedError

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, error: Exception | None) -> None:
        self._pauses = self._pauses & ~Pause.BLOCKED | Pause.CLOSING
        if self._written:
            self._written.set()

    def pause_writing(self) -> None:
        self.pause(Pause.BLOCKED)
        self._watch()

    def resume_writing(self) -> None:
        self.resume(Pause.BLOCKED)
        if self._written:
            self._written.set()

    def pause(self, reason: int) -> None:
        if not self._pauses and not self._transport.is_closing():
            self._transport.pause_reading()
        self._pauses |= reason

    def resume(self, reason: int) -> None:
        was_paused = bool(self._pauses)
        self._pauses &= ~reason
        if was_paused and not self._pauses and not self._transport.is_closing():
            self._transport.resume_reading()

    def write(self, data: bytes) -> None:
        try:
            self._transport.write(data)
        except RuntimeError:
            # This is how uvloop says that the socket has failed; `connection_lost` is on its way.
            return

    def hang_up(self) -> None:
        if self._unwritten:
            self._watch()
        self._transport.close()

    async def drain(self) -> None:
        """Return once the system has all that was written."""
        if self._unwritten and not self._transport.is_closing():
            self._written = asyncio.Event()
            self._transport.set_write_buffer_limits(0)
            await self._written.wait()

    @property
    def _unwritten(self) -> int:
        return self._transport.get_write_buffer_size()

    def _watch(self, blocked_for: float = 0.0) -> None:
        if blocked_for or not self._is_watched:
            self._is_watched = True
            later = blocked_for + BLOCKED_LOOK_SECONDS
            asyncio.get_running_loop().call_later(BLOCKED_LOOK_SECONDS, self._look, later)

    def _look(self, blocked_for: float) -> None:
        most = self._context.rules.config.limits.write_buffer_bytes
        if not (self._pauses & (Pause.BLOCKED | Pause.CLOSING) and self._unwritten):
            self._is_watched = False
        elif blocked_for > BLOCKED_SECONDS or self._unwritten > most:
            self.dismiss("not-reading")
            self._transport.abort()
        else:
            self._watch(blocked_for)
