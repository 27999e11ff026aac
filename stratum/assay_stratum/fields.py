"""Reads single parameters. Each error names its field."""

import sys
from binascii import unhexlify
from typing import Literal

from assay_stratum.errors import MalformedError

# Pools offer 2 to 8 bytes of each; no firmware is known to take more than 16.
LONGEST_EXTRANONCE = 32


def hex_bytes(name: str, text: object, size: int | None = None) -> bytes:
    if not isinstance(text, str):
        raise MalformedError(f"{name} must be a string of hex digits")
    if size is not None and len(text) != 2 * size:
        raise MalformedError(f"{name} must be {2 * size} hex digits, not {len(text)}")
    try:
        return unhexlify(text)
    except ValueError:
        raise MalformedError(f"{name} must be hex digits, two for each byte") from None


def hex_number(
    name: str, text: object, size: int = 4, order: Literal["big", "little"] = "big"
) -> int:
    # NerdMiner drops leading zeros.
    if text and order == "big" and isinstance(text, str):
        text = text.rjust(2 * size, "0")
    return int.from_bytes(hex_bytes(name, text, size), order)


def positive_number(name: str, value: object) -> float:
    """A finite number above zero. Some peers send it as a string."""
    if isinstance(value, int | float | str) and not isinstance(value, bool):
        try:
            if 0 < (number := float(value)) <= sys.float_info.max:
                return number
        except (ValueError, OverflowError):
            pass
    raise MalformedError(f"{name} must be a positive number")


def extranonce(extranonce1: object, extranonce2_size: object) -> tuple[bytes, int]:
    first = hex_bytes("extranonce1", extranonce1)
    if len(first) > LONGEST_EXTRANONCE:
        raise MalformedError(f"extranonce1 is longer than {LONGEST_EXTRANONCE} bytes")
    if type(extranonce2_size) is not int or not 0 <= extranonce2_size <= LONGEST_EXTRANONCE:
        raise MalformedError(f"extranonce2_size must be a number from 0 to {LONGEST_EXTRANONCE}")
    return first, extranonce2_size
