"""Finds stratum messages in lines of text, and follows one that runs over several."""

import re
from typing import NamedTuple

from assay_stratum.framing import LONGEST_POOL_LINE
from assay_stratum.messages import Message
from assay_validator.reading.heard import Damage
from assay_validator.reading.scanning import BEGINNING, METHOD, Scan, looks_like_stratum, scan

# The longest stratum line, with room for being quoted.
LONGEST_LINE = 2 * LONGEST_POOL_LINE
# A message that a terminal has wrapped, or a person has indented, is followed this far.
MOST_CONTINUATIONS = 400
# The text that stands further from a message tells nothing about it.
LONGEST_CONTEXT = 400

_COLOUR = re.compile(r"(?:\x1b|\^\[|\\e|\\033|#033)\[[0-9;]{0,20}[A-Za-z]")
_UNREADABLE = "a message is cut short, is not JSON, or is not stratum"


class Spotted(NamedTuple):
    messages: list[Message]
    context: str
    """The text around them, which may tell the time and the connection."""


class MessageFinder:
    """For one source of lines.

    The lines of an unfinished message are scanned together twice at most: when its braces are
    closed, and when no more of it can come, since a brace may have stood in a string.
    """

    __slots__ = ("_damage", "_open_braces", "_pieces", "_place", "_scanned", "held")

    def __init__(self, damage: Damage) -> None:
        self.held = 0
        """The characters in `_pieces`."""
        self._damage = damage
        self._pieces: list[str] = []
        """The lines of a message that has yet to end."""
        self._scanned = 0
        """How many of them were there when they were last scanned."""
        self._open_braces = 0
        self._place = ""

    def feed(self, line: str, place: str) -> list[Spotted]:
        """`place` says where the line is, for a warning."""
        if not (self._pieces or "{" in line):
            if "}" in line and '"params"' in line and METHOD.search(line):
                self._damage.note(place, "the start of a message is missing")
            return []
        line = _COLOUR.sub("", line).strip()
        found = scan(line)
        if not self._pieces:
            return self._take(found, line, place)
        beginning = BEGINNING.search(line)
        if not (found or beginning):
            return self._continue(line, place)
        # The line may also hold the end of the unfinished message.
        if beginning and "}" in (rest := line[: beginning.start()]):
            self._hold(rest)
            if earlier := self.end():
                line = line[beginning.start() :]
                return earlier + self._take(scan(line), line, place)
        return self.end() + self._take(found, line, place)

    def end(self) -> list[Spotted]:
        """No more is to come of an unfinished message."""
        if not self._pieces:
            return []
        text, has_grown = "".join(self._pieces), len(self._pieces) > self._scanned
        self._forget()
        found = scan(text) if has_grown else None
        if looks_like_stratum(found.after if found else text):
            self._damage.note(self._place, _UNREADABLE)
        return self._spotted(found, self._place) if found else []

    def _take(self, found: Scan | None, line: str, place: str) -> list[Spotted]:
        rest = found.after if found else line
        if "{" in rest and (rest.count("{") > rest.count("}") or looks_like_stratum(rest)):
            self._hold(rest)
            self._scanned = 1
            self._place = place
        return self._spotted(found, place) if found else []

    def _continue(self, line: str, place: str) -> list[Spotted]:
        # tshark prints each segment's length on a line of its own, even in the midst of a field.
        is_length = len(line) <= 5 and line.isdigit() and self._pieces[-1][-1] not in ",[:"
        if is_length or not line:
            return []
        self._hold(line)
        if self._open_braces <= 0 and self._scanned == 1 and "}" in line:
            self._scanned = len(self._pieces)
            if found := scan("".join(self._pieces)):
                self._forget()
                return self._take(found, "", place)
        is_too_long = len(self._pieces) > MOST_CONTINUATIONS or self.held > LONGEST_LINE
        return self.end() if is_too_long else []

    def _spotted(self, found: Scan, place: str) -> list[Spotted]:
        if found.has_remains:
            self._damage.note(place, _UNREADABLE)
        context = f"{found.before} {found.after}"[:LONGEST_CONTEXT]
        return [Spotted(found.messages, context)]

    def _hold(self, text: str) -> None:
        self._pieces.append(text)
        self._open_braces += text.count("{") - text.count("}")
        self.held += len(text)

    def _forget(self) -> None:
        self._pieces = []
        self._open_braces = self.held = 0
