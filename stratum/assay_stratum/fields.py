"""Reads single parameters. Each error names its field."""

import sys
from binascii import unhexlify
from collections.abc import Sequence
from typing import Any, Literal, TypeVar

from assay_stratum.errors import MalformedError

# Pools offer 2 to 8 bytes of each; no firmware is known to take more than 16.
LONGEST_EXTRANONCE = 32

T = TypeVar("T")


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


def without_0x(text: T) -> T | str:
    return text[2:] if isinstance(text, str) and text[:2] in ("0x", "0X") else text


def number_256(name: str, text: object) -> int:
    if number := hex_number(name, without_0x(text), size=32):
        return number
    raise MalformedError(f"{name} is zero")


def of_notify(params: Sequence[Any], names: Sequence[str]) -> Sequence[Any]:
    """One for each name, of which the first is the job's id."""
    if len(params) < len(names):
        raise MalformedError(f"{names[len(params)]} is missing from the notify")
    if not isinstance(params[0], str):
        raise MalformedError("job_id must be a string")
    return params[: len(names)]


def of_submit(params: Sequence[Any], names: Sequence[str]) -> Sequence[str]:
    """One for each name."""
    if len(params) < len(names):
        raise MalformedError(f"{names[len(params)]} is missing from the submit")
    wanted = params[: len(names)]
    for value in wanted:
        if type(value) is not str:
            raise MalformedError(f"{names[wanted.index(value)]} must be a string")
    return wanted


def flag(params: Sequence[Any], place: int) -> bool:
    """One that peers may leave out."""
    return len(params) > place and bool(params[place])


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
