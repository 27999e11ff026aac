"""A V2 authority's keys as people write them. This needs none of the cryptography."""

from contextlib import suppress

import base58

KEY_SIZE = 32
_PUBLIC_VERSION = b"\x01\x00"


def public_text(key: bytes) -> str:
    return base58.b58encode_check(_PUBLIC_VERSION + key).decode()


def secret_text(key: bytes) -> str:
    return base58.b58encode_check(key).decode()


def read_public(text: str) -> bytes | None:
    return _read(text, _PUBLIC_VERSION)


def read_secret(text: str) -> bytes | None:
    return _read(text, b"")


def _read(text: str, version: bytes) -> bytes | None:
    with suppress(ValueError):
        # Decoding takes quadratic time, and no key is nearly this long.
        data = base58.b58decode_check(text.strip()[: 4 * KEY_SIZE])
        if len(data) == len(version) + KEY_SIZE and data.startswith(version):
            return data[len(version) :]
    return None
