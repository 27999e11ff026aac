"""A miner's socket: replies in order, back-pressure, and the price of errors."""

from __future__ import annotations

import asyncio
from enum import IntFlag, auto
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from assay_proxy.judging import MinerShare
    from assay_proxy.port import Port
    from assay_proxy.recording import Tap

# Errors fade at this rate, so the limits are on bursts; a steady rate settles at 14 s' worth.
ERROR_HALF_LIFE = 10
# The rest between reads for a connection whose errors are above the first limit.
SLOWED_SECONDS = 0.02
# How long a miner may leave its replies unread.
BLOCKED_SECONDS = 20


class Pause(IntFlag):
    """Why a connection is not being read."""

    BLOCKED = auto()
    SLOWED = auto()
    OVERLOADED = auto()
    UNSEATED = auto()
    CLOSING = auto()


class Connection(asyncio.Protocol):
    """While a share awaits its verdict, whatever else is sent waits behind it."""

    __slots__ = (
        "_blocked_for",
        "_outbox",
        "_pauses",
        "_transport",
        "address",
        "errors",
        "port",
        "tap",
        "unanswered",
    )

    def __init__(self, port: Port, address: str) -> None:
        self.port, self.address = port, address
        self.tap: Tap | None = port.daemon.recorder.tap()
        self.errors = self._blocked_for = 0.0
        self.unanswered: MinerShare | None = None
        """The newest share that has no reply yet."""
        self._pauses = 0
        self._outbox: bytearray | None = None

    @property
    def is_closing(self) -> bool:
        return bool(self._pauses & Pause.CLOSING)

    @property
    def was_connected(self) -> bool:
        return hasattr(self, "_transport")

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, error: Exception | None) -> None:
        self._pauses |= Pause.CLOSING
        if self.tap:
            self.tap.close()

    def eof_received(self) -> bool:
        self.close()
        return self._transport.can_write_eof()

    def pause_writing(self) -> None:
        self.pause(Pause.BLOCKED)

    def resume_writing(self) -> None:
        self._blocked_for = 0.0
        self.resume(Pause.BLOCKED)

    def pause(self, reason: Pause) -> None:
        if not self._pauses and not self._transport.is_closing():
            self._transport.pause_reading()
        self._pauses |= reason.value

    def resume(self, reason: Pause) -> None:
        paused, self._pauses = self._pauses, self._pauses & ~reason.value
        if paused and not self._pauses and not self._transport.is_closing():
            self._transport.resume_reading()

    def send(self, data: bytes) -> None:
        if self.unanswered is None:
            self._write(data)
        else:
            self.unanswered.trailer = self.unanswered.trailer or bytearray()
            self.unanswered.trailer += data

    def answer(self, share: MinerShare, reply: bytes) -> None:
        """Shares are answered in the order they came, and written out with the last of them."""
        if share is not self.unanswered:
            if self._outbox is None:
                self._outbox = bytearray()
            self._outbox += reply + share.trailer
            return
        self.unanswered = None
        if self._outbox is not None:
            reply, self._outbox = bytes(self._outbox + reply), None
        self._write(reply + share.trailer)
        if self._pauses and self.is_closing:
            self._transport.close()

    def flush(self) -> None:
        """Write the replies that are ready, although a newer share has none yet."""
        if self._outbox is not None:
            replies, self._outbox = bytes(self._outbox), None
            self._write(replies)

    def close(self) -> None:
        """Read no more, and hang up once everything has been answered."""
        self.pause(Pause.CLOSING)
        if self.unanswered is None:
            self._transport.close()

    def dismiss(self, cause: str) -> None:
        if not self.is_closing:
            self.port.count_disconnect(cause, self.address)
            self.close()

    def charge(self, errors: float) -> None:
        self.errors += errors
        limits = self.port.limits
        if self.errors > limits.errors_to_close:
            if not self.is_closing:
                self.dismiss("errors")
                self.port.daemon.admission.strike(self.address)
        elif self.errors > limits.errors_to_slow and not self._pauses & Pause.SLOWED:
            self.pause(Pause.SLOWED)
            asyncio.get_running_loop().call_later(SLOWED_SECONDS, self.resume, Pause.SLOWED)

    def tick(self, elapsed: float) -> None:
        if self.errors:
            self.errors = self.errors * 0.5 ** (elapsed / ERROR_HALF_LIFE) // 1
        if self._pauses and self._pauses & (Pause.BLOCKED | Pause.CLOSING):
            self._blocked_for += elapsed
            unread = self._transport.get_write_buffer_size()
            if self._blocked_for > BLOCKED_SECONDS or unread > self.port.limits.write_buffer_bytes:
                self.dismiss("not-reading")
                self._transport.abort()

    def _write(self, data: bytes) -> None:
        if self.tap is not None:
            self.tap.said(data)
        try:
            self._transport.write(data)
        except RuntimeError:
            # uvloop's word for a socket that has failed; `connection_lost` is on its way.
            return
