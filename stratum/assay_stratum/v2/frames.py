"""Encrypts and decrypts frames. A frame is a header of six bytes, and a payload."""

import struct
from collections.abc import Iterator
from itertools import count, repeat

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from assay_stratum.errors import MalformedError

HEADER_SIZE = 6
TAG_SIZE = 16
LARGEST_PIECE = 65_535 - TAG_SIZE

_SEALED_HEADER_SIZE = HEADER_SIZE + TAG_SIZE
_NONCE = struct.Struct("<IQ")


def _nonces() -> Iterator[bytes]:
    return map(_NONCE.pack, repeat(0), count())


def split(frames: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The header and the payload of each of some whole, plain frames."""
    end = 0
    while header := frames[end : end + HEADER_SIZE]:
        start = end + HEADER_SIZE
        end = start + int.from_bytes(header[3:], "little")
        yield header, frames[start:end]


class FrameWriter:
    __slots__ = ("_encrypt", "_nonces")

    def __init__(self, key: bytes) -> None:
        self._encrypt = ChaCha20Poly1305(key).encrypt
        self._nonces = _nonces()

    def seal(self, frames: bytes) -> bytes:
        """What is returned must be sent, and in this order."""
        encrypt, nonces = self._encrypt, self._nonces
        # Nearly every call is for one short frame.
        if 0 < frames[3] == len(frames) - HEADER_SIZE:
            header = encrypt(next(nonces), frames[:HEADER_SIZE], None)
            return header + encrypt(next(nonces), frames[HEADER_SIZE:], None)
        parts = []
        for header, payload in split(frames):
            parts.append(encrypt(next(nonces), header, None))
            for start in range(0, len(payload), LARGEST_PIECE):
                parts.append(encrypt(next(nonces), payload[start : start + LARGEST_PIECE], None))
        return b"".join(parts)


class FrameReader:
    __slots__ = ("_decrypt", "_header", "_longest", "_needed", "_nonces", "_unfinished")

    def __init__(self, key: bytes, longest: int) -> None:
        self._decrypt = ChaCha20Poly1305(key).decrypt
        self._nonces = _nonces()
        self._longest = longest
        self._unfinished = bytearray()
        self._header = b""
        """That of the frame whose payload is awaited."""
        self._needed = _SEALED_HEADER_SIZE

    def feed(self, data: bytes) -> Iterator[tuple[bytes, bytes]]:
        """Yields each header and payload. After `MalformedError`, nothing more can be read."""
        if self._unfinished:
            self._unfinished += data
            if len(self._unfinished) < self._needed:
                return
            data, self._unfinished = bytes(self._unfinished), bytearray()
        decrypt, nonces, header, needed = self._decrypt, self._nonces, self._header, self._needed
        start, size = 0, len(data)
        try:
            while (end := start + needed) <= size:
                if not header:
                    header = decrypt(next(nonces), data[start:end], None)
                    length = header[3] | header[4] << 8 | header[5] << 16
                    if length > self._longest:
                        raise MalformedError(f"frame is longer than {self._longest} bytes")
                    needed = length + -(-length // LARGEST_PIECE) * TAG_SIZE
                elif 0 < needed <= LARGEST_PIECE:
                    yield header, decrypt(next(nonces), data[start:end], None)
                    header, needed = b"", _SEALED_HEADER_SIZE
                else:
                    yield header, self._open_pieces(data[start:end])
                    header, needed = b"", _SEALED_HEADER_SIZE
                start = end
        except InvalidTag:
            raise MalformedError("frame fails to authenticate") from None
        self._header = header
        self._needed = needed
        if start < size:
            self._unfinished += data[start:]

    def _open_pieces(self, sealed: bytes) -> bytes:
        step = LARGEST_PIECE + TAG_SIZE
        pieces = (sealed[start : start + step] for start in range(0, len(sealed), step))
        return b"".join(self._decrypt(next(self._nonces), piece, None) for piece in pieces)
