"""Reads the parameters of the requests that most dialects have. Each raises `MalformedError`."""

import re

from assay_stratum import fields
from assay_stratum.errors import MalformedError
from assay_stratum.messages import Message
from assay_stratum.server_events import Authorize, Configure, Suggest

# A payout address and a rig's name take about 110 characters.
LONGEST_WORKER_NAME = 256
LONGEST_AGENT = 100

_split_password = re.compile("[,;]").split


def first_two(message: Message) -> list[object]:
    """Of its parameters. Those that are missing are None."""
    params = message.params
    return (
        params
        if type(params) is list and len(params) == 2
        else [*message.arguments, None, None][:2]
    )


def read_authorize(request_id: object, worker: object, password: object) -> Authorize:
    if not isinstance(worker, str) or len(worker) > LONGEST_WORKER_NAME:
        raise MalformedError(f"worker must be a string of at most {LONGEST_WORKER_NAME} characters")
    text = password if isinstance(password, str) else ""
    parts = [text] if text.isalnum() else list(map(str.strip, _split_password(text)))
    request = Authorize(request_id, worker, text, parts)
    for part in request.password_parts if "=" in text else ():
        key, _, value = part.lower().partition("=")
        if key == "d":
            request.fixed_difficulty = _number_or_none(value) or request.fixed_difficulty
        elif key == "md":
            request.minimum_difficulty = _number_or_none(value) or request.minimum_difficulty
    return request


def read_configure(message: Message) -> Configure:
    extensions, options = first_two(message)
    if not isinstance(extensions, list) or not all(isinstance(name, str) for name in extensions):
        raise MalformedError("extensions must be a list of names")
    if not isinstance(options := options or {}, dict):
        raise MalformedError("the extensions' options must be an object")
    request = Configure(message.id, extensions)
    if "version-rolling" in extensions:
        wanted = options.get("version-rolling.mask", "ffffffff")
        request.version_mask = fields.hex_number("version-rolling.mask", wanted)
    if "minimum-difficulty" in extensions:
        request.minimum_difficulty = _number_or_none(options.get("minimum-difficulty.value"))
    request.follows_extranonce = "subscribe-extranonce" in extensions
    return request


def read_suggestion(message: Message) -> Suggest:
    # ESP-Miner sends 0 when its owner has set no preference.
    if (difficulty := first_two(message)[0]) == 0:
        return Suggest(message.id, None)
    return Suggest(message.id, fields.positive_number("difficulty", difficulty))


def _number_or_none(value: object) -> float | None:
    try:
        return fields.positive_number("difficulty", value)
    except MalformedError:
        return None
