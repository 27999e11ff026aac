"""Puts TCP segments back in order, keeps the connections apart, and reads the messages in them."""

from collections import OrderedDict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from assay_validator.reading.finder import LONGEST_LINE, MessageFinder, Spotted
from assay_validator.reading.heard import MOST_CONNECTIONS, Damage, Heard

# Segments that may wait for an earlier one. After that it is taken to be missing from the capture.
MOST_EARLY = 16
# A sequence number further than this from the expected one starts the count anew, as when a port
# is used again and the capture lacks the SYN.
LARGEST_WINDOW = 1 << 24
# Bytes in all unfinished lines and waiting segments together.
MOST_HELD = 64 * 1024 * 1024

_TLS_RECORDS = (b"\x16\x03", b"\x17\x03")


class Endpoint(NamedTuple):
    host: Hashable
    port: int | str


class Segment(NamedTuple):
    source: Endpoint
    destination: Endpoint
    sequence: int | None
    data: bytes
    seconds: float | None
    place: str
    is_syn: bool = False
    may_repeat: bool = False
    """Whether it may be a retransmission that nothing marks as one."""


class Streams:
    def __init__(self, damage: Damage) -> None:
        self._damage = damage
        self._streams: OrderedDict[tuple[Endpoint, Endpoint], _Stream] = OrderedDict()
        self._held = 0

    def has_seen(self, one: Endpoint, other: Endpoint) -> bool:
        return (one, other) in self._streams or (other, one) in self._streams

    def feed(self, segment: Segment) -> Iterator[Heard]:
        key = segment.source, segment.destination
        if segment.is_syn and key in self._streams:
            yield from self._end(key)
        if not (segment.data or segment.is_syn):
            return
        if (stream := self._streams.get(key)) is None:
            stream = self._streams[key] = _Stream(self._damage)
        self._streams.move_to_end(key)
        self._held -= stream.held
        yield from stream.feed(segment)
        self._held += stream.held
        while len(self._streams) > 2 * MOST_CONNECTIONS or self._held > MOST_HELD:
            yield from self._end(next(iter(self._streams)))

    def end(self) -> Iterator[Heard]:
        for key in list(self._streams):
            yield from self._end(key)

    def _end(self, key: tuple[Endpoint, Endpoint]) -> Iterator[Heard]:
        stream = self._streams.pop(key)
        self._held -= stream.held
        return stream.end()


class _Stream:
    """One direction of one connection."""

    __slots__ = ("_damage", "_early", "_expected", "_finder", "_last", "_unfinished")

    def __init__(self, damage: Damage) -> None:
        self._damage = damage
        self._finder = MessageFinder(damage)
        self._expected: int | None = None
        self._early: list[Segment] = []
        self._unfinished = bytearray()
        self._last: Segment | None = None
        """The latest that was taken, without its data."""

    @property
    def held(self) -> int:
        waiting = sum(len(segment.data) for segment in self._early) if self._early else 0
        return len(self._unfinished) + waiting + self._finder.held

    def feed(self, segment: Segment) -> Iterator[Heard]:
        if segment.is_syn:
            self._expected = None if segment.sequence is None else segment.sequence + 1
        elif self._gap(segment) <= 0 and not self._early:
            yield from self._take(segment)
        else:
            self._early.append(segment)
            yield from self._drain(keep=MOST_EARLY)

    def end(self) -> Iterator[Heard]:
        yield from self._drain(keep=0)
        if last := self._last:
            yield from self._read([self._unfinished], last)
            yield from _heard(self._finder.end(), last)

    def _gap(self, segment: Segment) -> int:
        """The bytes that are missing before it. It is negative if some of its own have come."""
        if self._expected is None or segment.sequence is None:
            return 0
        gap = (segment.sequence - self._expected + 2**31) % 2**32 - 2**31
        return gap if abs(gap) < LARGEST_WINDOW else 0

    def _drain(self, keep: int) -> Iterator[Heard]:
        early = self._early
        early.sort(key=self._gap)
        while early and (self._gap(early[0]) <= 0 or len(early) > keep):
            yield from self._take(early.pop(0))

    def _take(self, segment: Segment) -> Iterator[Heard]:
        gap, data = self._gap(segment), segment.data
        if gap > 0:
            self._damage.note(segment.place, f"the {gap} bytes before it were not captured")
            self._unfinished.clear()
        elif not (data := data[-gap:]):
            return
        if self._last is None:
            self._damage.has_tls |= data.startswith(_TLS_RECORDS)
        self._last = segment._replace(data=b"")
        if segment.sequence is not None:
            self._expected = segment.sequence + len(segment.data)
        self._unfinished += data
        # A paste may have lost the line feed after a message.
        if b"\n" in data or data.endswith(b"}"):
            lines = self._unfinished.split(b"\n")
            self._unfinished = bytearray() if data.endswith(b"}") else lines.pop()
            yield from self._read(lines, segment)
        elif len(self._unfinished) > LONGEST_LINE:
            yield from self._read([self._unfinished], segment)
            self._unfinished.clear()

    def _read(self, lines: list[bytearray], segment: Segment) -> Iterator[Heard]:
        for line in lines:
            spotted = self._finder.feed(line.decode(errors="replace"), segment.place)
            yield from _heard(spotted, segment)


def _heard(spotted: list[Spotted], segment: Segment) -> list[Heard]:
    source, connection = segment.source, frozenset(segment[:2])
    sender = None if segment.may_repeat else source
    return [
        Heard(message, segment.seconds, connection, sender, source.host)
        for it in spotted
        for message in it.messages
    ]
