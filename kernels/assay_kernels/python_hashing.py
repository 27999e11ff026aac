"""Runs a user's Python function where a kernel would run."""

from collections.abc import Callable

from assay_kernels.algorithms import HashFunction
from assay_kernels.device import DeviceError
from assay_kernels.layouts import DIGEST_SIZE, HEADER_SIZE


def hash_headers(function: HashFunction, headers: bytes) -> list[bytes]:
    if len(headers) % HEADER_SIZE:
        raise ValueError(f"headers are {HEADER_SIZE} bytes each")
    assert function.python
    return [
        _digest(function.python, function.description, bytes(headers[at : at + HEADER_SIZE]))
        for at in range(0, len(headers), HEADER_SIZE)
    ]


def _digest(function: Callable[[bytes], object], description: str, header: bytes) -> bytes:
    try:
        digest = function(header)
    except (Exception, SystemExit) as error:  # a user's code can raise anything
        raise DeviceError(f"{description} raised {error!r}") from error
    if not isinstance(digest, bytes | bytearray):
        raise DeviceError(f"{description} returned {type(digest).__name__}, not bytes")
    if len(digest) != DIGEST_SIZE:
        raise DeviceError(f"{description} returned {len(digest)} bytes, not {DIGEST_SIZE}")
    return bytes(digest)
