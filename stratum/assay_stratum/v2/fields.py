"""The data types of which V2's messages are made. Each is a Python type with its encoding."""

import struct
from collections.abc import Callable
from io import BytesIO
from typing import Annotated, Any, NamedTuple

from assay_stratum.errors import MalformedError


class Encoding(NamedTuple):
    write: Callable[[Any], bytes]
    read: Callable[[BytesIO], Any]


def _take(stream: BytesIO, size: int) -> bytes:
    if len(data := stream.read(size)) < size:
        raise MalformedError("is cut short")
    return data


def _number(code: str) -> Encoding:
    form = struct.Struct(f"<{code}")
    return Encoding(form.pack, lambda stream: form.unpack(_take(stream, form.size))[0])


def _bytes(length: Encoding, longest: int) -> Encoding:
    def read(stream: BytesIO) -> bytes:
        if (size := length.read(stream)) > longest:
            raise MalformedError(f"is longer than {longest} bytes")
        return _take(stream, size)

    return Encoding(lambda data: length.write(len(data)) + data, read)


def _sequence(length: Encoding, item: Encoding) -> Encoding:
    return Encoding(
        lambda items: length.write(len(items)) + b"".join(map(item.write, items)),
        lambda stream: tuple(item.read(stream) for _ in range(length.read(stream))),
    )


def _read_option(stream: BytesIO) -> int | None:
    if (count := _U8.read(stream)) > 1:
        raise MalformedError("has more than one value")
    return _U32.read(stream) if count else None


def _read_if_there(stream: BytesIO) -> int:
    return int.from_bytes(stream.read(4), "little")


def _write_text(text: str) -> bytes:
    return _B255.write(text.encode(errors="replace")[:255].decode(errors="ignore").encode())


_U8, _U16, _U32 = _number("B"), _number("H"), _number("I")
_B255 = _bytes(_U8, 255)
_HASH = Encoding(bytes, lambda stream: _take(stream, 32))
_TARGET = Encoding(
    lambda number: number.to_bytes(32, "little"),
    lambda stream: int.from_bytes(_take(stream, 32), "little"),
)
_OPTION = Encoding(lambda it: b"\0" if it is None else b"\1" + _U32.write(it), _read_option)

U8 = Annotated[int, _U8]
U16 = Annotated[int, _U16]
U32 = Annotated[int, _U32]
U64 = Annotated[int, _number("Q")]
F32 = Annotated[float, _number("f")]
Bool = Annotated[bool, Encoding(_U8.write, lambda stream: bool(_U8.read(stream) & 1))]
Target = Annotated[int, _TARGET]
Hash = Annotated[bytes, _HASH]
Text = Annotated[str, Encoding(_write_text, lambda it: _B255.read(it).decode(errors="replace"))]
Bytes32 = Annotated[bytes, _bytes(_U8, 32)]
Bytes64K = Annotated[bytes, _bytes(_U16, 65_535)]
Hashes = Annotated[tuple[bytes, ...], _sequence(_U8, _HASH)]
Ids = Annotated[tuple[int, ...], _sequence(_U16, _U32)]
OptionalU32 = Annotated[int | None, _OPTION]
# A last field that older peers leave out, and which is then 0.
AddedU32 = Annotated[int, Encoding(_U32.write, _read_if_there)]
