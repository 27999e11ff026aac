"""Takes the records out of a request as its body arrives, within a limit on memory."""

from http import HTTPStatus

from aiohttp import web

from assay_proxy.web.bodies import RETRY_SOON, arrived, receive
from assay_proxy.web.wire import RefusalError
from assay_stratum.errors import LineTooLongError, MalformedError
from assay_stratum.text import printable
from assay_validator.recorded.framing import Framer, Text, without_blanks

# In one request: about a second of scrypt, and most of a minute of yespower.
MOST_SHARES = 10_000
# What the requests in progress may hold together: 1,000 whole records from each of 300 clients.
MOST_HELD_BYTES = 512 * 1024 * 1024
# A record counts as at least so much, for its result's sake.
_RESULT_BYTES = 1024

_FORM = "send JSON Lines or a JSON array of shares, in UTF-8 (with curl, use --data-binary)"


class Room:
    held_bytes = 0


class Intake:
    """One request's. Call `release` once it has been answered."""

    __slots__ = ("_held", "_room", "_size", "framer", "records")

    def __init__(self, room: Room) -> None:
        self.records: list[Text] = []
        """None is blank."""
        self.framer = Framer()
        self._room = room
        self._size = self._held = 0

    async def read(self, request: web.Request) -> None:
        """Raises `RefusalError`."""
        try:
            if (last := arrived(request)) is None:
                await receive(request, self._take)
            self._take(last or b"", is_last=True)
        except LineTooLongError as error:
            raise RefusalError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"a {error}") from None
        except MalformedError as error:
            raise bad_body(printable(error)) from None

    def release(self) -> None:
        self._room.held_bytes -= self._held

    def _take(self, piece: bytes, is_last: bool = False) -> None:
        self._size += len(piece)
        self.records += without_blanks(self.framer.feed(piece, is_last=is_last))
        if is_last and self.framer.is_document:
            self.records += self.framer.records_of_document()
        if len(self.records) > MOST_SHARES:
            reason = f"a request may hold {MOST_SHARES} shares"
            raise RefusalError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, reason)
        more = max(self._size, len(self.records) * _RESULT_BYTES) - self._held
        if self._room.held_bytes + more > MOST_HELD_BYTES:
            reason = f"{MOST_HELD_BYTES >> 20} MiB of records are already being validated"
            raise RefusalError(HTTPStatus.TOO_MANY_REQUESTS, reason, RETRY_SOON)
        self._room.held_bytes += more
        self._held += more


def bad_body(fault: str) -> RefusalError:
    return RefusalError(HTTPStatus.BAD_REQUEST, f"{fault}; {_FORM}")
