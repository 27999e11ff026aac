"""Encrypts and decrypts frames. A frame is a header of six bytes, and a payload."""

import struct
from collections.abc import Iterable, Iterator
from itertools import count, repeat

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from assay_stratum.errors import MalformedError

HEADER_SIZE = 6
TAG_SIZE = 16
LARGEST_PIECE = 65_535 - TAG_SIZE

_SEALED_HEADER_SIZE = HEADER_SIZE + TAG_SIZE
_FORGED = "frame fails to authenticate"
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
    __slots__ = (
        "_decrypt",
        "_header",
        "_longest",
        "_needed",
        "_nonces",
        "_unfinished",
        "_usual_header",
        "_usual_size",
    )

    def __init__(self, key: bytes, longest: int) -> None:
        self._decrypt = ChaCha20Poly1305(key).decrypt
        self._nonces = _nonces()
        self._longest = longest
        self._unfinished = bytearray()
        self._header = b""
        """That of the frame whose payload is awaited."""
        self._needed = _SEALED_HEADER_SIZE
        self._usual_header = b""
        self._usual_size = -1
        """That of the last frame, if the next read begins a new one."""

    def feed(self, data: bytes) -> Iterable[tuple[bytes, bytes]]:
        """Each header and payload. After `MalformedError`, nothing more can be read."""
        # Nearly every read is one whole frame, as long as the last one.
        if len(data) != self._usual_size:
            return self._frames_in(data)
        try:
            header = self._decrypt(next(self._nonces), data[:_SEALED_HEADER_SIZE], None)
            if header == self._usual_header:
                payload = self._decrypt(next(self._nonces), data[_SEALED_HEADER_SIZE:], None)
                return ((header, payload),)
        except InvalidTag:
            raise MalformedError(_FORGED) from None
        self._header, self._needed = header, self._sealed_size(header)
        return self._frames_in(data[_SEALED_HEADER_SIZE:])

    def _sealed_size(self, header: bytes) -> int:
        """Of the payload."""
        length = int.from_bytes(header[3:], "little")
        if length > self._longest:
            raise MalformedError(f"frame is longer than {self._longest} bytes")
        return length + -(-length // LARGEST_PIECE) * TAG_SIZE

    def _frames_in(self, data: bytes) -> Iterator[tuple[bytes, bytes]]:
        self._usual_size = -1
        if self._unfinished:
            self._unfinished += data
            if len(self._unfinished) < self._needed:
                return
            data, self._unfinished = bytes(self._unfinished), bytearray()
        decrypt, nonces, header, needed = self._decrypt, self._nonces, self._header, self._needed
        start, size, usual_size = 0, len(data), -1
        try:
            while (end := start + needed) <= size:
                if not header:
                    header = decrypt(next(nonces), data[start:end], None)
                    needed = self._sealed_size(header)
                elif 0 < needed <= LARGEST_PIECE:
                    yield header, decrypt(next(nonces), data[start:end], None)
                    self._usual_header, usual_size = header, _SEALED_HEADER_SIZE + needed
                    header, needed = b"", _SEALED_HEADER_SIZE
                else:
                    yield header, self._open_pieces(data[start:end])
                    header, needed = b"", _SEALED_HEADER_SIZE
                start = end
        except InvalidTag:
            raise MalformedError(_FORGED) from None
        self._header = header
        self._needed = needed
        if start < size:
            self._unfinished += data[start:]
        elif not header:
            self._usual_size = usual_size

    def _open_pieces(self, sealed: bytes) -> bytes:
        step = LARGEST_PIECE + TAG_SIZE
        pieces = (sealed[start : start + step] for start in range(0, len(sealed), step))
        return b"".join(self._decrypt(next(self._nonces), piece, None) for piece in pieces)
