"""Reads pcap and pcapng files, as tcpdump and Wireshark write them."""

import struct
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import dpkt

from assay_validator.reading.heard import Damage, Heard, UnreadableError
from assay_validator.reading.streams import Endpoint, Segment, Streams

# Four times the largest packet that tcpdump captures.
LARGEST_RECORD = 1024 * 1024

_PCAPNG = b"\n\r\r\n"
_PCAP = (0xA1B2C3D4, 0xA1B23C4D)
MAGIC_NUMBERS = (
    _PCAPNG,
    *(struct.pack(order, number) for number in _PCAP for order in ("<I", ">I")),
)
# dpkt lets these through from a damaged file.
_DAMAGED = (dpkt.UnpackError, struct.error, ValueError, LookupError, AttributeError, RecursionError)


def _bare_ip(packet: bytes) -> Any:
    return dpkt.ip6.IP6(packet) if packet[0] >> 4 == 6 else dpkt.ip.IP(packet)


# From the number of a link type to what takes its header off.
_LINKS: dict[int, Callable[[bytes], Any]] = {
    **dict.fromkeys((0, 108), lambda frame: _bare_ip(frame[4:])),
    1: lambda frame: dpkt.ethernet.Ethernet(frame).data,
    **dict.fromkeys((12, 14, 101, 228, 229), _bare_ip),
    113: lambda frame: dpkt.sll.SLL(frame).data,
    276: lambda frame: dpkt.sll2.SLL2(frame).data,
}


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
    except _DAMAGED as error:
        raise UnreadableError(f"the capture's header is damaged: {error}") from None
    if (unwrap := _LINKS.get(reader.datalink())) is None:
        raise UnreadableError(
            f"the capture has link type {reader.datalink()}: capture on an Ethernet, loopback or "
            "tunnel interface, or with -i any"
        )
    number = 0
    try:
        for number, (seconds, frame) in enumerate(reader, 1):
            if segment := _segment_in(frame, unwrap, float(seconds), f"packet {number}"):
                yield segment
    except _DAMAGED:
        damage.note(f"packet {number + 1}", "the file is cut short or damaged from here on")


def _segment_in(
    frame: bytes, unwrap: Callable[[bytes], Any], seconds: float, place: str
) -> Segment | None:
    try:
        ip = unwrap(frame)
    except _DAMAGED:
        return None
    if not (isinstance(ip, dpkt.ip.IP | dpkt.ip6.IP6) and isinstance(tcp := ip.data, dpkt.tcp.TCP)):
        return None
    source, destination = Endpoint(ip.src, tcp.sport), Endpoint(ip.dst, tcp.dport)
    is_syn = bool(tcp.flags & dpkt.tcp.TH_SYN)
    return Segment(source, destination, tcp.seq, bytes(tcp.data), seconds, place, is_syn)
