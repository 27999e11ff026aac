"""Reads a log or a transcript. The text around a message tells its time and its connection."""

import re
from collections.abc import Hashable

import msgspec

from assay_stratum import MalformedError, messages
from assay_stratum.messages import UNDECODABLE
from assay_validator.reading.clock import LogClock
from assay_validator.reading.finder import MessageFinder, Spotted
from assay_validator.reading.heard import Damage, Heard
from assay_validator.transcript import TO_MINER, TO_POOL, Record

_CONNECTION = re.compile(
    r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?::\d{1,5})?"
    r"|\[[0-9a-f:]{3,39}\]:\d{1,5}"
    r"|\b(?:pool|client|conn|connection|session|peer|miner)(?:[ _-]?id)?\"?[ =:#\"]{1,3}\d\w*"
    # Miningcore's ids: a long word in brackets, with both digits and letters.
    r"|\[(?=\w*\d)(?=\w*[a-z])\w{12,40}\]",
    re.IGNORECASE,
)
_RECORD_START = re.compile(rf'\{{[^{{]{{0,40}}"({TO_POOL}|{TO_MINER})"')
_decode_record = msgspec.json.Decoder(Record).decode


class LogReader:
    def __init__(self, damage: Damage) -> None:
        self._damage = damage
        self._finder = MessageFinder(damage)
        self._clock = LogClock()

    def feed(self, line: str, place: str) -> list[Heard]:
        if "->" in line and (heard := self._read_record(line, place)) is not None:
            return heard
        return self._heard(self._finder.feed(line, place))

    def end(self) -> list[Heard]:
        return self._heard(self._finder.end())

    def _heard(self, spotted: list[Spotted]) -> list[Heard]:
        heard: list[Heard] = []
        for found, context in spotted:
            seconds, connection = self._clock.read(context), _connection_in(context)
            heard += [Heard(message, seconds, connection) for message in found]
        return heard

    def _read_record(self, line: str, place: str) -> list[Heard] | None:
        try:
            record = _decode_record(line)
        except UNDECODABLE as error:
            if not _RECORD_START.match(line):
                return None
            self._damage.note(place, f"line is not one transcript record: {error}")
            return []
        try:
            message = messages.decode(record.line.encode())
        except MalformedError as error:
            self._damage.note(place, error)
            return []
        seconds = record.t if isinstance(record.t, int | float) and abs(record.t) < 1e12 else None
        return [Heard(message, seconds, sender=record.direction == TO_POOL)]


def _connection_in(context: str) -> Hashable:
    """A set, since a reply may have the request's two addresses the other way round."""
    return frozenset(_CONNECTION.findall(context)) or None
