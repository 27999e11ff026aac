"""A miner's socket: replies in order, and back-pressure."""

import asyncio
from collections import deque
from socket import socket
from typing import cast

from assay_proxy.downstream.recording import TranscriptWriter

# How long a miner may leave its replies unread.
BLOCKED_SECONDS = 20


class Pause:
    """Why a connection is not being read. These are bits; an enum's would be slow to combine."""

    BLOCKED = 1
    SLOWED = 2
    OVERLOADED = 4
    AWAITING_UPSTREAM = 8
    CLOSING = 16
    UPGRADING = 32


class Connection(asyncio.Protocol):
    """While a share awaits its verdict, whatever else is sent waits behind it."""

    __slots__ = (
        "_answered",
        "_asked",
        "_behind",
        "_blocked_for",
        "_outbox",
        "_pauses",
        "_socket",
        "_transcript",
        "_transport",
    )

    def __init__(self, plain_socket: socket | None, transcript: TranscriptWriter | None) -> None:
        """Without TLS, sending on the socket itself is cheaper than through its transport."""
        self._socket = None if transcript else plain_socket
        self._transcript = transcript
        self._asked = 0
        """How many shares the miner has sent."""
        self._answered = 0
        self._behind: deque[tuple[int, bytes]] | None = None
        """Other messages, each with the number of the share that it is to follow."""
        self._outbox: bytearray | None = None
        """Replies that will be written together with that to the miner's latest share."""
        self._pauses = 0
        self._blocked_for = 0.0

    @property
    def is_closing(self) -> bool:
        return bool(self._pauses & Pause.CLOSING)

    @property
    def was_connected(self) -> bool:
        return hasattr(self, "_transport")

    @property
    def is_encrypted(self) -> bool:
        return self._transport.get_extra_info("sslcontext") is not None

    @property
    def has_written_all(self) -> bool:
        return self._transport.is_closing() or not self._transport.get_write_buffer_size()

    @property
    def descriptor(self) -> int | None:
        """Its socket's, if another program could go on with it from here."""
        if self.is_closing or self._transport.is_closing() or not self.has_written_all:
            return None
        return int(self._transport.get_extra_info("socket").fileno())

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, error: Exception | None) -> None:
        self._pauses |= Pause.CLOSING
        self._socket = None
        if self._transcript:
            self._transcript.close()

    def eof_received(self) -> bool:
        self.close()
        return self._transport.can_write_eof()

    def pause_writing(self) -> None:
        self.pause(Pause.BLOCKED)

    def resume_writing(self) -> None:
        self._blocked_for = 0.0
        self.resume(Pause.BLOCKED)

    def pause(self, reason: int) -> None:
        if not self._pauses and not self._transport.is_closing():
            self._transport.pause_reading()
        self._pauses |= reason

    def resume(self, reason: int) -> None:
        was_paused = bool(self._pauses)
        self._pauses &= ~reason
        if was_paused and not self._pauses and not self._transport.is_closing():
            self._transport.resume_reading()

    def send(self, data: bytes) -> None:
        if self._answered == self._asked:
            self._write(data)
            return
        if self._behind is None:
            self._behind = deque()
        self._behind.append((self._asked, data))

    def answer(self, reply: bytes) -> socket | None:
        """Answer the oldest open share, or return the socket on which the caller is to do so."""
        self._answered += 1
        if self._answered == self._asked and not (self._outbox or self._behind or self._pauses):
            if self._socket is None:
                self.write_buffered(reply)
            return self._socket
        if self._outbox is None:
            self._outbox = bytearray()
        self._outbox += reply
        while self._behind and self._behind[0][0] == self._answered:
            self._outbox += self._behind.popleft()[1]
        if self._answered == self._asked:
            self._behind = None
            self.flush()
            if self.is_closing:
                self._hang_up()
        return None

    def flush(self) -> None:
        """Write the replies that are ready, although a newer share may have none yet."""
        if self._outbox is not None:
            replies, self._outbox = bytes(self._outbox), None
            self._write(replies)

    def close(self) -> None:
        """Read no more, and hang up once everything has been answered."""
        self.pause(Pause.CLOSING)
        if self._answered == self._asked:
            self._hang_up()

    def _hang_up(self) -> None:
        self._transport.close()

    def _is_stuck(self, elapsed: float, most_unread: int) -> bool:
        if not self._pauses & (Pause.BLOCKED | Pause.CLOSING):
            return False
        self._blocked_for += elapsed
        unread = self._transport.get_write_buffer_size()
        return self._blocked_for > BLOCKED_SECONDS or unread > most_unread

    def _write(self, data: bytes) -> None:
        try:
            sent = 0 if self._socket is None else self._socket.send(data)
        except OSError:
            sent = 0
        if sent < len(data):
            self.write_buffered(data[sent:])

    def write_buffered(self, data: bytes) -> None:
        """The transport keeps what cannot go yet, and reports errors. Nothing may overtake it."""
        self._socket = None
        if self._transcript is not None:
            self._transcript.said(data)
        try:
            self._transport.write(data)
        except RuntimeError:
            # This is how uvloop says that the socket has failed; `connection_lost` is on its way.
            return
