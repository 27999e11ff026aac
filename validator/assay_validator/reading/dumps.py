"""Reads what `tcpdump -A`, `tcpdump -X` and `socat -v` print: a heading, and then a segment."""

import re
from collections.abc import Iterator

from assay_validator.reading.clock import LogClock
from assay_validator.reading.finder import LONGEST_LINE
from assay_validator.reading.heard import Damage, Heard
from assay_validator.reading.streams import Endpoint, Segment, Streams

# The hex dump of the largest segment, with room to spare.
LONGEST_BODY = 4 * LONGEST_LINE
# A heading is looked for only so far into a line.
LONGEST_HEADING = 600

_TCPDUMP = re.compile(
    r"(?<!\S)(?P<source>\S+)\.(?P<source_port>[\w-]+) > (?P<to>\S+)\.(?P<to_port>[\w-]+): "
    r"(?:Flags \[(?P<flags>[\w.]+)\](?:.*? seq (?P<sequence>\d{1,10}))?.*, length|tcp) "
    r"(?P<length>\d{1,6})"
)
# Any other packet, or with -v the first of a heading's two lines.
_OTHER_HEADING = re.compile(r"^[\d:. -]{8,}(?:\S+ +\S+ +)?(?:IP6?|ARP),? ")
_HEX_ROW = re.compile(
    r"^\W*0x[0-9a-f]{4}:\s+((?:[0-9a-f]{4} ){0,7}[0-9a-f]{2}(?:[0-9a-f]{2})?)\b", re.I
)
_SOCAT = re.compile(r"([<>]) \d{4}/\d\d/\d\d ([\d:.]{8,20}) +length=\d+ from=(\d{1,20}) to=\d+\s*$")
_SOCAT_ESCAPES = re.compile(r"\\([\\r])")
_SOCAT_ENDS = (Endpoint("socat", 0), Endpoint("socat", 1))


def is_heading(line: str) -> bool:
    return bool(_tcpdump_heading(line) or _socat_heading(line))


class DumpReader:
    def __init__(self, damage: Damage) -> None:
        self._streams = Streams(damage)
        self._clock = LogClock()
        self._seconds: float | None = None
        self._heading: Segment | None = None
        self._length: int | None = None
        """Of the payload, which tcpdump prints after the packet's headers. socat prints no more."""
        self._body: list[str] = []
        self._size = 0

    def feed(self, line: str, place: str) -> Iterator[Heard]:
        line = line.rstrip("\r\n")
        if heading := _tcpdump_heading(line):
            yield from self._end_segment()
            self._begin_tcpdump(heading, self._clock.read(line[:LONGEST_HEADING]), place)
        elif heading := _socat_heading(line):
            # After a segment that does not end a line, the next heading follows at once.
            self._add(line[: heading.start()])
            yield from self._end_segment()
            self._begin_socat(heading, place)
        elif _OTHER_HEADING.match(line[:LONGEST_HEADING]):
            yield from self._end_segment()
            self._seconds = self._clock.read(line[:LONGEST_HEADING])
        elif line.strip():
            self._add(line + "\n")

    def end(self) -> Iterator[Heard]:
        yield from self._end_segment()
        yield from self._streams.end()

    def _begin_tcpdump(self, heading: re.Match[str], seconds: float | None, place: str) -> None:
        source = Endpoint(heading["source"], heading["source_port"])
        destination = Endpoint(heading["to"], heading["to_port"])
        is_syn = "S" in (heading["flags"] or "")
        # tcpdump prints a connection's first number as it is, and the rest relative to that.
        is_first = is_syn or not self._streams.has_seen(source, destination)
        sequence = int(heading["sequence"]) if heading["sequence"] and not is_first else None
        seconds = self._seconds if seconds is None else seconds
        self._heading = Segment(source, destination, sequence, b"", seconds, place, is_syn)
        self._length = int(heading["length"])

    def _begin_socat(self, heading: re.Match[str], place: str) -> None:
        source, destination = _SOCAT_ENDS if heading[1] == ">" else _SOCAT_ENDS[::-1]
        # socat 1.7 prints microseconds with nine digits.
        seconds = self._clock.read(re.sub(r"\.000(\d{6})$", r".\1", heading[2]))
        self._heading = Segment(source, destination, None, b"", seconds, place)
        self._length = None

    def _add(self, text: str) -> None:
        if self._heading and self._size < LONGEST_BODY:
            self._body.append(text)
            self._size += len(text)

    def _end_segment(self) -> Iterator[Heard]:
        heading, data = self._heading, self._payload()
        self._heading = None
        self._body = []
        self._size = 0
        if heading:
            yield from self._streams.feed(heading._replace(data=data))

    def _payload(self) -> bytes:
        text = "".join(self._body)
        if self._length is None:
            return _SOCAT_ESCAPES.sub(lambda it: "\r" if it[1] == "r" else "\\", text).encode()
        if rows := [row[1] for line in self._body if (row := _HEX_ROW.match(line))]:
            packet = bytes.fromhex("".join(rows))
        else:
            # The last line feed is tcpdump's own, unless a message ends there.
            end = text.rfind("}") + 1
            is_whole = end and not _goes_on(text[end:])
            packet = (text[:end] + "\n" if is_whole else text.removesuffix("\n")).encode()
        return packet[-self._length :] if self._length else b""


def _goes_on(rest: str) -> bool:
    """Whether the text after a segment's last brace is stratum, and not tcpdump's closing words."""
    return not rest.startswith("\n") or rest.startswith("\n{")


def _tcpdump_heading(line: str) -> re.Match[str] | None:
    return _TCPDUMP.search(line, 0, LONGEST_HEADING) if " > " in line else None


def _socat_heading(line: str) -> re.Match[str] | None:
    return _SOCAT.search(line, max(len(line) - LONGEST_HEADING, 0)) if "from=" in line else None
