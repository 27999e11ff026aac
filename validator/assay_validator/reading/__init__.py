"""Finds the stratum messages in whatever a miner's owner can paste or capture."""

import io
from collections.abc import Iterable, Iterator
from typing import TextIO

from assay_validator.reading.capture import MAGIC_NUMBERS, read_capture
from assay_validator.reading.finder import LONGEST_LINE
from assay_validator.reading.heard import Damage, Heard, UnreadableError
from assay_validator.reading.text import TextReader


def read_file(file: io.BufferedReader, damage: Damage) -> Iterator[Heard]:
    """A capture, or text in UTF-8. It is read once from the start, so it may be a pipe."""
    start = file.peek(4)[:4]
    if start in MAGIC_NUMBERS:
        return read_capture(file, start, damage)
    return read_lines(_lines(io.TextIOWrapper(file, "utf-8-sig", errors="replace")), damage)


def read_lines(lines: Iterable[str], damage: Damage) -> Iterator[Heard]:
    reader = TextReader(damage)
    for number, line in enumerate(lines, 1):
        yield from reader.feed(line, f"line {number}")
    yield from reader.end()


def _lines(file: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE), ""), 1):
        if len(line) == LONGEST_LINE:
            raise UnreadableError(f"line {number} is longer than {LONGEST_LINE - 1} characters")
        yield line
