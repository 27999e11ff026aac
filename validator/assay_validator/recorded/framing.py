"""Finds the records in a file or a request: one on each line, or all in one JSON document."""

import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from io import BytesIO
from itertools import takewhile

import msgspec

from assay_stratum.errors import LineTooLongError, MalformedError
from assay_stratum.framing import LONGEST_POOL_LINE
from assay_stratum.messages import UNDECODABLE

# A record holds one notify, and may carry as much again in fields that are ignored.
LONGEST_RECORD = 2 * LONGEST_POOL_LINE
# A document is held whole, unlike lines.
LARGEST_DOCUMENT = 64 * 1024 * 1024
# The form of a text is told from so much of its start, at most.
_TELLING_BYTES = 16 * 1024

# A line of junk may begin with a bracket too, and must spoil no other.
_ARRAY = re.compile(rb"\[\s*+(\{|\]\s*+\Z|\Z)")
_OPEN_ENDS = (b"{", b"[", b",", b":")
_BRACE = ord("{")

_decode_array = msgspec.json.Decoder(list[msgspec.Raw]).decode
_decode_values = msgspec.json.Decoder(msgspec.Raw).decode_lines

Text = bytes | msgspec.Raw
"""That of one record."""


def record_in(line: Text) -> bytes:
    """Empty if the line is blank."""
    return bytes(line).removeprefix(BOM_UTF8).strip()


def without_blanks(lines: Sequence[bytes]) -> list[bytes]:
    return [line for line in lines if line[0] == _BRACE or record_in(line)]


class Framer:
    """Takes a text in pieces. A document is an array, or records that are pretty-printed.

    On lines as long as records are, it takes a sixth of the time that a `LineBuffer` takes.
    """

    __slots__ = ("_held", "_is_told", "is_array", "is_document")

    def __init__(self) -> None:
        self.is_array = self.is_document = self._is_told = False
        self._held = bytearray()

    def feed(self, piece: bytes, *, is_last: bool = False) -> list[bytes]:
        """The lines that the piece completes, blank ones included. A document has none.

        Raises `MalformedError`. A `LineTooLongError` has the lines before the long one.
        """
        if not self._is_told:
            if self._held:
                piece, self._held = bytes(self._held) + piece, bytearray()
            self._tell_form(piece[:_TELLING_BYTES], is_last or len(piece) >= _TELLING_BYTES)
        if self._is_told and not self.is_document:
            return self._lines(piece, is_last)
        self._held += piece
        if len(self._held) > LARGEST_DOCUMENT:
            raise MalformedError(
                f"an array, or pretty-printed records, may have {LARGEST_DOCUMENT >> 20} MiB; "
                "use JSON Lines for more"
            )
        return []

    def records_of_document(self) -> list[msgspec.Raw]:
        """After the last piece. Raises `MalformedError` if it is no JSON."""
        decode = _decode_array if self.is_array else _decode_values
        start = len(BOM_UTF8) * self._held.startswith(BOM_UTF8)
        try:
            return decode(memoryview(self._held)[start:])
        except UNDECODABLE as error:
            raise MalformedError(str(error)) from None

    def _tell_form(self, start: bytes, must_tell: bool) -> None:
        start = start.removeprefix(BOM_UTF8).lstrip()
        first, newline, rest = start.partition(b"\n")
        goes_on, following = first.rstrip().endswith(_OPEN_ENDS), rest.lstrip()[:1]
        if must_tell or (newline and (following or not goes_on)):
            self._is_told = True
            self.is_array = bool(_ARRAY.match(start))
            # A line that was cut short is followed by the next record's brace.
            is_spread = goes_on and first.startswith(b"{") and following not in b"{"
            self.is_document = self.is_array or is_spread

    def _lines(self, piece: bytes, is_last: bool) -> list[bytes]:
        lines = BytesIO(piece).readlines()
        rest = b"" if is_last or not lines or piece.endswith(b"\n") else lines.pop()
        if self._held and (lines or is_last):
            lines[:1], self._held = [b"".join([self._held, *lines[:1]])], bytearray()
            may_be_long = True
        else:
            may_be_long = len(piece) > LONGEST_RECORD
        self._held += rest
        longest = max(map(len, lines), default=0) if may_be_long else 0
        if longest > LONGEST_RECORD or len(self._held) > LONGEST_RECORD:
            before = takewhile(lambda line: len(line) <= LONGEST_RECORD, lines)
            raise LineTooLongError(LONGEST_RECORD, list(before))
        return lines
