"""The programs that print packets as text: a heading for each, and then what it carries."""

import re
from abc import ABC, abstractmethod
from typing import NamedTuple

from assay_validator.reading.clock import LogClock
from assay_validator.reading.hex_rows import bare_row_in
from assay_validator.reading.scanning import BEGINNING
from assay_validator.reading.streams import Endpoint, Segment, Streams

# A heading is looked for only so far into a line.
LONGEST_HEADING = 600


class Heading(NamedTuple):
    printer: "Printer"
    segment: Segment
    """It has no data yet."""
    before: str = ""
    """The end of the last packet's text, if that stands on the heading's line."""
    after: str = ""
    """Likewise the start of this one's."""
    margin: str = ""
    """What a paste has put before each line."""
    length: int | None = None
    """Of the payload, if the packet's own headers are printed before it."""


class Printer(ABC):
    def __init__(self) -> None:
        self._clock = LogClock()

    @abstractmethod
    def heading_in(self, line: str, place: str) -> Heading | None: ...

    @abstractmethod
    def payload(self, heading: Heading, lines: list[str]) -> bytes | None:
        """None if the lines are not the packet's, or not all of them."""


class Tcpdump(Printer):
    """With -A. The rows of -X are read as any hex dump is."""

    _HEADING = re.compile(
        r"(?<!\S)(?P<source>\S+)\.(?P<source_port>[\w-]++) > (?P<to>\S+)\.(?P<to_port>[\w-]++): "
        r"(?:Flags \[(?P<flags>[\w.]+)\](?>.*? seq (?P<sequence>\d{1,10}))?.*, length|tcp) "
        r"(?P<length>\d{1,6})"
    )
    # Any other packet, or with -v the first of a heading's two lines.
    _OTHER_HEADING = re.compile(r"[\d:. -]{8,40}(?:(?<= )\S++ ++\S++ ++)?(?:IP6?|ARP),? ")
    _NOBODY = Endpoint(None, 0)

    def __init__(self, streams: Streams) -> None:
        super().__init__()
        self._streams = streams
        self._seconds: float | None = None

    def heading_in(self, line: str, place: str) -> Heading | None:
        line = line[:LONGEST_HEADING]
        if " > " in line and (match := self._HEADING.search(line)):
            return Heading(self, self._segment(match, place), length=int(match["length"]))
        if ("IP" in line or "ARP" in line) and "{" not in line and self._OTHER_HEADING.match(line):
            self._seconds = self._clock.read(line)
            nothing = Segment(self._NOBODY, self._NOBODY, None, b"", self._seconds, place)
            return Heading(self, nothing, length=0)
        return None

    def payload(self, heading: Heading, lines: list[str]) -> bytes | None:
        text = "".join(lines)
        # The last line feed is tcpdump's own, unless a message ends there.
        end = text.rfind("}") + 1
        is_whole = end and not self._goes_on(text[end:])
        packet = (text[:end] + "\n" if is_whole else text.removesuffix("\n")).encode()
        start = max(len(packet) - (heading.length or 0), 0)
        return None if BEGINNING.search(packet[:start].decode("latin-1")) else packet[start:]

    def _segment(self, match: re.Match[str], place: str) -> Segment:
        source = Endpoint(match["source"], match["source_port"])
        destination = Endpoint(match["to"], match["to_port"])
        is_syn = "S" in (match["flags"] or "")
        # tcpdump prints a connection's first number as it is, and the rest relative to that.
        is_first = is_syn or not self._streams.has_seen(source, destination)
        sequence = int(match["sequence"]) if match["sequence"] and not is_first else None
        seconds = self._clock.read(match.string)
        seconds = self._seconds if seconds is None else seconds
        return Segment(source, destination, sequence, b"", seconds, place, is_syn)

    @staticmethod
    def _goes_on(rest: str) -> bool:
        """Whether the text after the last brace is stratum, and not tcpdump's closing words."""
        return not rest.startswith("\n") or rest.startswith("\n{")


class Socat(Printer):
    """With -v. After a segment that does not end a line, the next heading follows at once."""

    _HEADING = re.compile(
        r"([<>]) \d{4}/\d\d/\d\d ([\d:.]{8,20}) +length=\d+ from=(\d{1,20}) to=\d+\s*$"
    )
    _ESCAPES = re.compile(r"\\([\\r])")
    _ENDS = (Endpoint("socat", 0), Endpoint("socat", 1))

    def heading_in(self, line: str, place: str) -> Heading | None:
        start = max(len(line) - LONGEST_HEADING, 0)
        if "from=" not in line or not (match := self._HEADING.search(line, start)):
            return None
        source, destination = self._ENDS if match[1] == ">" else self._ENDS[::-1]
        # socat 1.7 prints microseconds with nine digits.
        seconds = self._clock.read(re.sub(r"\.000(\d{6})$", r".\1", match[2]))
        segment = Segment(source, destination, None, b"", seconds, place)
        return Heading(self, segment, before=line[: match.start()])

    def payload(self, heading: Heading, lines: list[str]) -> bytes:
        return self._ESCAPES.sub(lambda it: "\r" if it[1] == "r" else "\\", "".join(lines)).encode()


class Ngrep(Printer):
    """In each mode of -W, and with -x. It wraps the text, and prints a dot for a line feed."""

    _HEADING = re.compile(
        r"([\s>]*+)#*+[TU](?:\(\d++\))? (?:\+[\d.]++ |[\d/]{10} ([\d:.]++) )?"
        r"(\S+):(\d{1,5}) -> (\S+):(\d{1,5})(?: \[([A-Z]*+)\])?(?: #\d++)? ?"
    )
    _MESSAGE_END = re.compile(r"\}\.*+(?=\{|$)")

    def heading_in(self, line: str, place: str) -> Heading | None:
        if " -> " not in line or not (match := self._HEADING.match(line, 0, LONGEST_HEADING)):
            return None
        margin, time, source, source_port, to, to_port, flags = match.groups("")
        ends = Endpoint(source, source_port), Endpoint(to, to_port)
        segment = Segment(
            *ends, None, b"", self._clock.read(time), place, "S" in flags, may_repeat=True
        )
        return Heading(self, segment, after=line[match.end() :], margin=margin)

    def payload(self, heading: Heading, lines: list[str]) -> bytes:
        rows = [line.removeprefix(heading.margin).removesuffix("\n") for line in lines]
        # A hash mark stands for each packet.
        rows = [row for row in rows if row.strip("#> \t")]
        if rows and bare_row_in(rows[0]):
            return b"".join(filter(None, map(bare_row_in, rows)))
        # The last row is padded. In any other, a single space at the end is the message's own.
        rows = [row.rstrip() if row.endswith("  ") else row for row in rows]
        text = "".join(row.removeprefix("  ") for row in rows).rstrip()
        return self._MESSAGE_END.sub("}\n", text).encode()


class Tcpflow(Printer):
    """With -c. It adds a line feed to each segment."""

    _HEADING = re.compile(r"([\s>]*+)([\da-f.:]{3,45})\.(\d{5})-([\da-f.:]{3,45})\.(\d{5}): ")

    def heading_in(self, line: str, place: str) -> Heading | None:
        if not (match := self._HEADING.match(line)):
            return None
        margin, source, source_port, to, to_port = match.groups()
        ends = Endpoint(source, source_port), Endpoint(to, to_port)
        segment = Segment(*ends, None, b"", None, place, may_repeat=True)
        return Heading(self, segment, after=line[match.end() :], margin=margin)

    def payload(self, heading: Heading, lines: list[str]) -> bytes:
        text = "".join(line.removeprefix(heading.margin) for line in lines)
        return text.removesuffix("\n").encode()
