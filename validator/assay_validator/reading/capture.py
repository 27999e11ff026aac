"""Reads pcap and pcapng files, as tcpdump and Wireshark write them."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

import dpkt

from assay_validator.reading.heard import Damage, Heard, UnreadableError
from assay_validator.reading.packets import DAMAGED, LINKS, segment_in
from assay_validator.reading.streams import Segment, Streams

# Four times the largest packet that tcpdump captures.
LARGEST_RECORD = 1024 * 1024

_PCAPNG = b"\n\r\r\n"
_PCAP = (0xA1B2C3D4, 0xA1B23C4D)
MAGIC_NUMBERS = (
    _PCAPNG,
    *(struct.pack(order, number) for number in _PCAP for order in ("<I", ">I")),
)


class _BoundedReads:
    """dpkt reads as much as a record claims to hold, and a damaged one may claim gigabytes."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def read(self, size: int) -> bytes:
        if not 0 <= size <= LARGEST_RECORD:
            raise ValueError(f"a record claims to have {size} bytes")
        return self._file.read(size)


def read_capture(file: BinaryIO, magic_number: bytes, damage: Damage) -> Iterator[Heard]:
    streams = Streams(damage)
    for segment in _segments(file, magic_number, damage):
        yield from streams.feed(segment)
    yield from streams.end()


def _segments(file: BinaryIO, magic_number: bytes, damage: Damage) -> Iterator[Segment]:
    try:
        reader = (dpkt.pcapng if magic_number == _PCAPNG else dpkt.pcap).Reader(_BoundedReads(file))
    except DAMAGED as error:
        raise UnreadableError(f"the capture's header is damaged: {error}") from None
    if (unwrap := LINKS.get(reader.datalink())) is None:
        raise UnreadableError(
            f"the capture has link type {reader.datalink()}: capture on an Ethernet, loopback or "
            "tunnel interface, or with -i any"
        )
    number = 0
    try:
        for number, (seconds, frame) in enumerate(reader, 1):
            if segment := segment_in(frame, unwrap, float(seconds), f"packet {number}"):
                yield segment
    except DAMAGED:
        damage.note(f"packet {number + 1}", "the file is cut short or damaged from here on")
