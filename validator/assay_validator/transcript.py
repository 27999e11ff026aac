"""Reads and writes recorded conversations.

A transcript has one JSON record for each line that was sent. The dump that cpuminer and ccminer
print with `-P` is read too: there a line follows `> ` if the miner sent it and `< ` if it came
from the pool, among time stamps, colour codes and the miner's other output.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

import msgspec

from assay_stratum import MalformedError, messages
from assay_stratum.messages import UNDECODABLE, Message

Direction = Literal["miner->pool", "pool->miner"]
TO_POOL: Direction = "miner->pool"
TO_MINER: Direction = "pool->miner"


class Record(msgspec.Struct, kw_only=True, gc=False):
    t: float = 0.0
    """Seconds since the connection was made."""
    direction: Direction
    line: str


_decode_record = msgspec.json.Decoder(Record).decode
_COLOUR = re.compile(r"(?:\x1b|\^\[|\\e|\\033|#033)\[[0-9;]*[A-Za-z]")
_DUMPED = re.compile(r"([<>])\s*(?=\{)")


def read_messages(lines: Iterable[str]) -> Iterator[tuple[Direction, Message]]:
    """The stratum messages among `lines`. Whatever else is there is passed over."""
    for line in lines:
        if record := _record(line):
            try:
                yield record.direction, messages.decode(record.line.encode())
            except MalformedError:
                continue


def _record(line: str) -> Record | None:
    try:
        return _decode_record(line)
    except UNDECODABLE:
        line = _COLOUR.sub("", line)
    if not (arrow := _DUMPED.search(line)):
        return None
    text = line[arrow.end() : line.rfind("}") + 1]
    return Record(direction=TO_POOL if arrow[1] == ">" else TO_MINER, line=text)
