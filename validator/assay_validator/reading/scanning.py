"""Finds the stratum messages in one piece of text, wherever they stand and however they are quoted.

Whatever the text holds, it is passed over a fixed number of times at most.
"""

import json
import re
from itertools import islice
from typing import Any, NamedTuple

import msgspec

from assay_stratum import messages
from assay_stratum.messages import UNDECODABLE, Message
from assay_validator.reading.spelling import QUOTES, as_plain_json

# Objects that may turn out to be no JSON, since each can take a pass over the text.
MOST_FALSE_STARTS = 16
# A message may stand within so many objects of the log's own.
DEEPEST_WRAPPING = 8
# The spellings that are tried are those of the first keys.
KEYS_LOOKED_AT, MOST_SPELLINGS = 16, 4

_KEYS = "id|method|params|result|error|jsonrpc|reject-reason"
_MEMBERS = frozenset((*_KEYS.split("|"), "status", "worker"))
_KEY = re.compile(rf"[{{,]\s*+({QUOTES}|)({_KEYS})(?:{QUOTES}|) ?:")
_OPENING = re.compile(r'\{\s*+"')
_PLAIN_BEGINNING = re.compile(rf'\{{\s*+"(?:{_KEYS})" ?:')
BEGINNING = re.compile(rf"\{{\s*+({QUOTES}|)(?:{_KEYS})(?:{QUOTES}|) ?:")
METHOD = re.compile(r"(?:mining|client)\.[a-z]|eth_(?:submit|getWork)|set_extranonce")

_find_end = json.JSONDecoder().raw_decode
_decode_object = msgspec.json.Decoder(dict[str, Any]).decode


class Scan(NamedTuple):
    messages: list[Message]
    before: str
    """The text before the first message, in plain spelling."""
    after: str
    has_remains: bool = False
    """Whether a message that cannot be read stands before one that can."""


def scan(text: str) -> Scan | None:
    """None if there is no message."""
    start, end = text.find("{"), text.rfind("}") + 1
    if not (0 <= start < end and _has_telling_key(text)):
        return None
    if message := _only_message(text[start:end]):
        return Scan([message], text[:start], text[end:])
    # A message may be quoted within an object that is spelled in another way.
    quotes = dict.fromkeys(key[1] for key in islice(_KEY.finditer(text), KEYS_LOOKED_AT))
    for quote in islice(quotes, MOST_SPELLINGS):
        if found := _scan_plain(as_plain_json(text, quote)):
            return found
    return None


def looks_like_stratum(text: str) -> bool:
    """Of text in which no message was found."""
    is_cut = text.count("{") > text.count("}")
    if not (is_cut or _has_telling_key(text)):
        return False
    if METHOD.search(text):
        return is_cut or bool(_KEY.search(text))
    if is_cut:
        return "result" in text or any(beginning[1] for beginning in BEGINNING.finditer(text))
    keys = {key[2] for key in _KEY.finditer(text) if key[1]}
    return "id" in keys and not keys.isdisjoint(("result", "error"))


def _has_telling_key(text: str) -> bool:
    """Every message has one. Most of a log's lines do not, and this is all that they cost."""
    return "method" in text or "result" in text or "error" in text


def _only_message(text: str) -> Message | None:
    """A short cut for the usual line, which has one message in plain JSON."""
    try:
        return _message_of(_decode_object(text), text)
    except (ValueError, *UNDECODABLE):
        return None


def _scan_plain(text: str) -> Scan | None:
    found: list[Message] = []
    first = last = position = false_starts = 0
    has_remains, allowance = False, DEEPEST_WRAPPING * len(text)
    while false_starts < MOST_FALSE_STARTS and (opening := _OPENING.search(text, position)):
        start, position = opening.span()
        position -= 1
        try:
            fields, end = _find_end(text, start)
            message = _message_of(fields, text[start:end])
        except (ValueError, RecursionError):
            false_starts += 1
            continue
        if message:
            remains = _PLAIN_BEGINNING.search(text, last, start)
            has_remains |= bool(remains and looks_like_stratum(text[remains.start() : start] + "}"))
            first = first if found else start
            found.append(message)
            position = last = end
        elif (allowance := allowance - (end - start)) < 0:
            break
    return Scan(found, text[:first], text[last:], has_remains) if found else None


def _message_of(fields: dict[str, Any], text: str) -> Message | None:
    """Raises `ValueError`."""
    return messages.decode(text.encode()) if _is_stratum(fields) else None


def _is_stratum(fields: dict[str, Any]) -> bool:
    """Peers add members of their own, but a log's own records have ids, methods and errors too."""
    is_plain = fields.keys() <= _MEMBERS
    if not is_plain and any(_holds_a_message(fields[key]) for key in fields.keys() - _MEMBERS):
        return False
    if method := fields.get("method"):
        if isinstance(method, str) and METHOD.match(method):
            return is_plain or "params" in fields
        return isinstance(method, str) and {"id", "params"} <= fields.keys()
    has_answer = "result" in fields or {"id", "error"} <= fields.keys()
    return has_answer and (is_plain or _has_a_pools_form(fields))


def _has_a_pools_form(reply: dict[str, Any]) -> bool:
    """A refusal must be most like a pool's, since it is believed even without its request."""
    result, error = reply.get("result"), reply.get("error")
    if "id" not in reply:
        return False
    if not error and result is not False:
        return not isinstance(result, str)
    match error:
        case [int(), *_] | {"code": int()}:
            return True
    return "result" in reply and isinstance(messages.plain_id(reply["id"]), int)


def _holds_a_message(value: object) -> bool:
    if isinstance(value, dict):
        return "method" in value or "result" in value
    return isinstance(value, str) and bool(BEGINNING.search(value))
