"""The formats of recorded conversations.

A transcript has one JSON record for each line that was sent. The dump that cpuminer and ccminer
print with `-P` is read too: there a line follows `> ` if the miner sent it and `< ` if it came
from the pool, among time stamps, colour codes and the miner's other output.
"""

import re
from typing import Literal

import msgspec

from assay_stratum import MalformedError, messages
from assay_stratum.messages import UNDECODABLE, Message

Direction = Literal["miner->pool", "pool->miner"]
TO_POOL: Direction = "miner->pool"
TO_MINER: Direction = "pool->miner"


class Record(msgspec.Struct, kw_only=True, gc=False):
    t: object = None
    """Seconds since the connection was made. Only people read it."""
    direction: Direction
    line: str


_decode_record = msgspec.json.Decoder(Record).decode
_COLOUR = re.compile(r"(?:\x1b|\^\[|\\e|\\033|#033)\[[0-9;]*[A-Za-z]")
_DUMPED = re.compile(r"([<>])\s*(?=\{)")


def read_message(line: str) -> tuple[Direction, Message] | None:
    """None for a line that is about something else. Raises `MalformedError` for a damaged one."""
    try:
        record = _decode_record(line)
    except UNDECODABLE as error:
        line = _COLOUR.sub("", line)
        if arrow := _DUMPED.search(line):
            text = line[arrow.end() : line.rfind("}") + 1]
            return TO_POOL if arrow[1] == ">" else TO_MINER, messages.decode(text.encode())
        if TO_POOL in line or TO_MINER in line:
            raise MalformedError(f"line is not one transcript record: {error}") from None
        return None
    return record.direction, messages.decode(record.line.encode())
