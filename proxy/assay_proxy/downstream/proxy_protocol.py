"""Reads HAProxy's PROXY header, version 1 or 2, and not one byte beyond it."""

from collections.abc import Awaitable, Callable
from ipaddress import ip_address

_V2_SIGNATURE = b"\r\n\r\n\x00\r\nQUIT\n"
_V2_PROXIED = 0x21
_V2_ADDRESS_SIZES = {1: 4, 2: 16}
_V1_LONGEST = 107


async def read_source(read_exactly: Callable[[int], Awaitable[bytes]]) -> str | None:
    """The client's address, or None for the balancer's own connection. Raises `ValueError`."""
    header = await read_exactly(len(_V2_SIGNATURE))
    if header == _V2_SIGNATURE:
        command, family, *length = await read_exactly(4)
        addresses = await read_exactly(int.from_bytes(length))
        size = _V2_ADDRESS_SIZES.get(family >> 4)
        return str(ip_address(addresses[:size])) if command == _V2_PROXIED and size else None
    if not header.startswith(b"PROXY "):
        raise ValueError("no PROXY header")
    while not header.endswith(b"\r\n"):
        if len(header) == _V1_LONGEST:
            raise ValueError("the PROXY header does not end")
        header += await read_exactly(1)
    match header.decode().split():
        case [_, "TCP4" | "TCP6", source, _, _, _]:
            return str(ip_address(source))
        case [_, "UNKNOWN", *_]:
            return None
    raise ValueError("the PROXY header is malformed")
