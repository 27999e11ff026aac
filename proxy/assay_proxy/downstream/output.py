"""What a miner is sent, in order, and whatever carries that to it."""

from collections import deque
from collections.abc import Callable
from socket import socket

from msgspec import Struct

from assay_stratum.server_events import Response


class Pause:
    """Why a miner is not being read. These are bits; an enum's would be slow to combine."""

    BLOCKED = 1
    SLOWED = 2
    OVERLOADED = 4
    AWAITING_UPSTREAM = 8
    CLOSING = 16
    UPGRADING = 32


class Carrier:
    """A V1 socket or a V2 channel. This base does nothing, and stands in once that has gone."""

    __slots__ = ()

    def encode(self, response: Response, dialect: str) -> bytes:
        return b""

    def farewell(self, cause: str) -> bytes:
        """What a miner is told when it is dismissed."""
        return b""

    def write(self, data: bytes) -> None:
        """It keeps what cannot go yet."""

    def pause(self, reason: int) -> None:
        """Read nothing until every reason has been given to `resume`."""

    def resume(self, reason: int) -> None: ...

    def resume_handshake(self) -> None:
        """What the miner was waiting for may be there now."""

    def forget_usual_share(self) -> None:
        """The next share must be read in full."""

    def freeze(self) -> None:
        """Come to rest for an upgrade, or leave."""

    def hang_up(self) -> None: ...


NO_CARRIER = Carrier()


class Output(Struct, eq=False):
    """While a share awaits its verdict, whatever else is sent waits behind it."""

    carrier: Carrier
    direct: socket | None = None
    """Sending on a plain socket is cheaper than through its carrier, until that holds something."""
    asked: int = 0
    """How many shares the miner has sent."""
    answered: int = 0
    when_answered: Callable[[], None] | None = None
    """There is one once the output is closing."""
    _behind: deque[tuple[int, bytes]] | None = None
    """Other messages, each with the number of the share that it is to follow."""
    _outbox: list[bytes] | None = None
    """What will be written together, with the reply to the latest share or at `flush`."""

    def send(self, data: bytes) -> None:
        if self.answered != self.asked:
            self._behind = self._behind or deque()
            self._behind.append((self.asked, data))
        elif self._outbox is None:
            self.write(data)
        else:
            self._outbox.append(data)

    def answer(self, reply: bytes) -> socket | None:
        """Answer the oldest open share, or return the socket on which the caller is to do so."""
        self.answered += 1
        if self.answered == self.asked and not (self._outbox or self._behind or self.when_answered):
            if self.direct is None:
                self.carrier.write(reply)
            return self.direct
        if self._outbox is None:
            self._outbox = []
        self._outbox.append(reply)
        while self._behind and self._behind[0][0] == self.answered:
            self._outbox.append(self._behind.popleft()[1])
        if self.answered == self.asked:
            self._behind = None
            self.flush()
            if self.when_answered:
                self.when_answered()
        return None

    def gather(self) -> None:
        """Save system calls by holding what is sent until `flush`."""
        if self._outbox is None:
            self._outbox = []

    def flush(self) -> None:
        """Write what is ready, although a newer share may have no reply yet."""
        gathered, self._outbox = self._outbox, None
        if gathered:
            self.write(b"".join(gathered))

    def close(self, when_answered: Callable[[], None]) -> None:
        self.when_answered = when_answered
        if self.answered == self.asked:
            self.flush()
            when_answered()

    def write(self, data: bytes) -> None:
        try:
            sent = 0 if self.direct is None else self.direct.send(data)
        except OSError:
            sent = 0
        if sent < len(data):
            self.write_buffered(data[sent:])

    def write_buffered(self, data: bytes) -> None:
        """The carrier keeps what cannot go yet, and reports errors. Nothing may overtake it."""
        self.direct = None
        self.carrier.write(data)
