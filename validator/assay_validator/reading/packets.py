"""Takes the TCP segment out of a packet."""

import struct
from collections.abc import Callable
from typing import Any

import dpkt

from assay_validator.reading.streams import Endpoint, Segment

DAMAGED = (dpkt.UnpackError, struct.error, ValueError, LookupError, AttributeError, RecursionError)
"""dpkt lets these through from a damaged file."""

Unwrap = Callable[[bytes], Any]


def _bare_ip(packet: bytes) -> Any:
    return {4: dpkt.ip.IP, 6: dpkt.ip6.IP6}[packet[0] >> 4](packet)


LINKS: dict[int, Unwrap] = {
    **dict.fromkeys((12, 14, 101, 228, 229), _bare_ip),
    1: lambda frame: dpkt.ethernet.Ethernet(frame).data,
    113: lambda frame: dpkt.sll.SLL(frame).data,
    276: lambda frame: dpkt.sll2.SLL2(frame).data,
    **dict.fromkeys((0, 108), lambda frame: _bare_ip(frame[4:])),
}
"""From the number of a link type to what takes its header off."""

_EVERY_LINK = tuple(dict.fromkeys(LINKS.values()))


def segment_in(frame: bytes, unwrap: Unwrap, seconds: float | None, place: str) -> Segment | None:
    try:
        ip = unwrap(frame)
    except DAMAGED:
        return None
    if not (isinstance(ip, dpkt.ip.IP | dpkt.ip6.IP6) and isinstance(tcp := ip.data, dpkt.tcp.TCP)):
        return None
    source, destination = Endpoint(ip.src, tcp.sport), Endpoint(ip.dst, tcp.dport)
    is_syn = bool(tcp.flags & dpkt.tcp.TH_SYN)
    return Segment(source, destination, tcp.seq, bytes(tcp.data), seconds, place, is_syn)


def segment_on_any_link(frame: bytes, seconds: float | None, place: str) -> Segment | None:
    """For a hex dump, which does not name its link type."""
    segments = (segment_in(frame, unwrap, seconds, place) for unwrap in _EVERY_LINK)
    return next(filter(None, segments), None)
