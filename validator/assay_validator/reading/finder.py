"""Finds stratum messages in text: wherever they stand in a line, and however they are quoted."""

import html
import json
import re
from itertools import islice
from typing import NamedTuple

from assay_stratum import messages
from assay_stratum.framing import LONGEST_POOL_LINE
from assay_stratum.messages import Message
from assay_validator.reading.heard import Damage

# The longest stratum line, with room for being quoted.
LONGEST_LINE = 2 * LONGEST_POOL_LINE
# Objects in one line that may turn out to be no message, since each can take a pass over it.
MOST_FALSE_STARTS = 16
# A message that a terminal has wrapped, or a person has indented, is followed this far.
MOST_CONTINUATIONS = 400

_COLOUR = re.compile(r"(?:\x1b|\^\[|\\e|\\033|#033)\[[0-9;]{0,20}[A-Za-z]")
_KEYS = "id|method|params|result|error|jsonrpc|reject-reason"
_QUOTES = r"""\\{0,7}["']|""|u'|&quot;|&#34;|\\x22|\\u0022|[\u201c\u201d]|"""
_KEY = re.compile(rf"[{{,]\s*({_QUOTES})(?:{_KEYS})(?:{_QUOTES}) ?:")
_NEW_MESSAGE = re.compile(rf"\{{\s*(?:{_QUOTES})(?:{_KEYS})(?:{_QUOTES}) ?:")
_OPENING = re.compile(r'\{\s*"')
_ESCAPED = re.compile(r"""\\(["'\\])""")
_LITERAL = re.compile(r""""(?:[^"\\]|\\.)*+"|u?'((?:[^'\\]|\\.)*+)'|(?<![\w.])([A-Za-z]\w*+)""")
_WORDS = {"None": "null", "True": "true", "False": "false", "undefined": "null"}
_METHOD = re.compile(r"(mining|client)\.[a-z]|eth_(submit|getWork)|set_extranonce")
_LOOKS_LIKE_STRATUM = re.compile(rf"{_METHOD.pattern}|result")
_REPLY_KEYS = {*_KEYS.split("|"), "status"}
_find_end = json.JSONDecoder().raw_decode


class Spotted(NamedTuple):
    message: Message
    context: str
    """The text around it, which may tell the time and the connection."""


class MessageFinder:
    """For one source of lines, since a message may run over several."""

    __slots__ = ("_damage", "_pieces", "_place")

    def __init__(self, damage: Damage) -> None:
        self._damage = damage
        self._pieces: list[str] = []
        """The lines of a message that has yet to end."""
        self._place = ""

    @property
    def held(self) -> int:
        return sum(map(len, self._pieces))

    def feed(self, line: str, place: str) -> list[Spotted]:
        """`place` says where the line is, for a warning."""
        if not (self._pieces or "{" in line):
            return []
        line = _COLOUR.sub("", line).strip()
        found, is_unfinished = _messages_in(line)
        if self._pieces and not (found or _NEW_MESSAGE.search(line)):
            return self._continue(line)
        self.end()
        if is_unfinished and not found:
            self._pieces = [line]
            self._place = place
        return found

    def end(self) -> None:
        """No more is to come of an unfinished message."""
        if self._pieces and _LOOKS_LIKE_STRATUM.search("".join(self._pieces)):
            self._damage.note(self._place, "a message is cut short, or is not JSON")
        self._pieces = []

    def _continue(self, line: str) -> list[Spotted]:
        pieces = self._pieces
        pieces += [line] if line else []
        if "}" in line and (found := _messages_in("".join(pieces))[0]):
            self._pieces = []
            return found
        if len(pieces) > MOST_CONTINUATIONS or self.held > LONGEST_LINE:
            self.end()
        return []


def _messages_in(text: str) -> tuple[list[Spotted], bool]:
    """Also says whether a message may have begun that the next line completes."""
    # A message may be quoted within an object that is spelled in another way.
    quotes = dict.fromkeys(key[1] for key in islice(_KEY.finditer(text), MOST_FALSE_STARTS))
    for quote in quotes:
        if found := _plain_messages_in(_as_plain_json(text, quote)):
            return found, False
    return [], text.count("{") > text.count("}") or bool(quotes and _METHOD.search(text))


def _as_plain_json(text: str, quote: str) -> str:
    while quote.startswith("\\") and quote[-1] in "\"'":
        text, quote = _ESCAPED.sub(r"\1", text), _ESCAPED.sub(r"\1", quote)
    if quote == '"':
        return text
    if quote in ("'", "u'", ""):
        # Python and JavaScript print objects so. A quote in the text before would be unpaired.
        start = text.index("{") if "{" in text else 0
        return text[:start] + _LITERAL.sub(_json_literal, text[start:])
    if quote.startswith("&"):
        return html.unescape(text)
    return text.replace(quote, '"').replace("\u201c", '"').replace("\u201d", '"')


def _json_literal(match: re.Match[str]) -> str:
    string, word = match.groups()
    if word is None:
        return match[0] if string is None else json.dumps(_ESCAPED.sub(r"\1", string))
    return _WORDS.get(word, word) if word in (*_WORDS, *_WORDS.values()) else f'"{word}"'


def _plain_messages_in(text: str) -> list[Spotted]:
    spans: list[tuple[Message, int, int]] = []
    position, false_starts = 0, 0
    while false_starts < MOST_FALSE_STARTS and (opening := _OPENING.search(text, position)):
        start = opening.start()
        try:
            fields, end = _find_end(text, start)
            message = messages.decode(text[start:end].encode()) if _is_stratum(fields) else None
        except (ValueError, RecursionError):
            message = None
        if message:
            spans.append((message, start, end))
            position = end
        else:
            position = start + 1
            false_starts += 1
    context = f"{text[: spans[0][1]]} {text[spans[-1][2] :]}" if spans else ""
    return [Spotted(message, context) for message, _, _ in spans]


def _is_stratum(fields: dict[str, object]) -> bool:
    if method := fields.get("method"):
        return isinstance(method, str) and bool(_METHOD.match(method))
    if not fields.keys() <= _REPLY_KEYS:
        return False
    return "result" in fields or {"id", "error"} <= fields.keys()
