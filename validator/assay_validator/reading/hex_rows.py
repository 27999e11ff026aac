"""Reads the rows of a hex dump, as tcpdump, Wireshark, xxd and `hexdump -C` print them."""

import re
from typing import NamedTuple

from assay_validator.reading.scanning import scan

# hexdump prints a star in place of rows that repeat. It is believed for this many bytes.
LONGEST_REPETITION = 1024
# The bars around a column of text, or the space in its middle.
COLUMN_EDGES = 2
# A web page spells a quotation mark with so many.
LONGEST_CHARACTER = len("&quot;")

_BYTE = "[0-9a-f]{2}"
_WORDS = rf"(?:{_BYTE}{_BYTE} ){{0,7}}{_BYTE}(?:{_BYTE})?"
_EIGHT_BYTES = rf"{_BYTE}(?: {_BYTE}){{7}}"
_BYTES = rf"(?:{_EIGHT_BYTES} {{1,4}})?{_BYTE}(?: {_BYTE}){{0,7}}"
_ROW = re.compile(rf"\W*+(?:0x)?([0-9a-f]{{4}}|[0-9a-f]{{8}}):?\s++({_BYTES}|{_WORDS})(?!\S)", re.I)
_BARE_ROW = re.compile(rf"\s*+({_BYTES})(?!\S)")


class Row(NamedTuple):
    offset: int
    data: bytes


def row_in(line: str) -> Row | None:
    match = _ROW.match(line)
    return Row(int(match[1], 16), data) if match and (data := _data_of(match, 2)) else None


def bare_row_in(line: str) -> bytes | None:
    """ngrep prints no offsets."""
    match = _BARE_ROW.match(line)
    return _data_of(match, 1) if match else None


def _data_of(match: re.Match[str], group: int) -> bytes | None:
    """None if more follows than a column of text, as on a log's line that begins with numbers."""
    data, column = bytes.fromhex(match[group]), match.string[match.end() :].strip()
    room = len(data) + COLUMN_EDGES
    is_column = len(column) <= room or (
        len(column) <= LONGEST_CHARACTER * room and not scan(column)
    )
    return data if is_column else None


class Block:
    """Rows that follow each other."""

    def __init__(self, first: Row, place: str) -> None:
        self.place = place
        self.data = bytearray(first.data)
        self._last = first
        self._may_skip = False

    def repeat(self) -> None:
        """The last row stands for all up to the next."""
        self._may_skip = True

    def add(self, row: Row) -> bool:
        """False if the row begins another block."""
        last = self._last
        gap = row.offset - last.offset - len(last.data)
        if gap and not (self._may_skip and 0 < gap <= LONGEST_REPETITION):
            return False
        self.data += last.data * (gap // len(last.data)) + row.data
        self._last, self._may_skip = row, False
        return True
