"""How Assay's own processes call each other's methods, over a socket that only the two hold.

A call is checked against the method's annotations: by mypy where it is made, and by msgspec where
it arrives. Calls are answered one at a time, in order. A later version calls an earlier one to
upgrade it, so the form of these messages must never change.
"""

import asyncio
import os
import socket
import struct
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Concatenate, NamedTuple, ParamSpec, Self, TypeVar, cast, get_type_hints

from msgspec import Raw, Struct, msgpack

from assay_proxy.config import ConfigError
from assay_proxy.config.values import AddressRange, Endpoint, Hashrate, Secret

P = ParamSpec("P")
R = TypeVar("R")

_SIZE = struct.Struct("!Q")


class NoAnswerError(Exception):
    def __str__(self) -> str:
        return "it ended, or took too long to answer"


class _Call(Struct, tag="call", array_like=True):
    method: str
    arguments: Raw


class _Result(Struct, tag="result", array_like=True):
    value: Raw


class _Refusal(Struct, tag="refusal", array_like=True):
    """Stands for a `ConfigError`."""

    text: str


_Message = _Call | _Result | _Refusal


class _Signature(NamedTuple):
    arguments: msgpack.Decoder[Any]
    result: msgpack.Decoder[Any]


class Pipe:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer
        self._calls: deque[tuple[_Signature, asyncio.Future[Any]]] = deque()
        self._is_left = False

    @classmethod
    async def on(cls, connection: socket.socket) -> Self:
        return cls(*await asyncio.open_unix_connection(sock=connection))

    @property
    def descriptor(self) -> int:
        return int(self._writer.get_extra_info("socket").fileno())

    @property
    def is_closed(self) -> bool:
        return self._writer.is_closing()

    @property
    def owes_answer(self) -> bool:
        """Whether the other end has yet to answer some call."""
        return bool(self._calls)

    def call(
        self,
        method: Callable[Concatenate[Any, P], Awaitable[R]],
        *arguments: P.args,
        **keywords: P.kwargs,
    ) -> asyncio.Future[R]:
        """The answer comes through `listen`. It may be a `ConfigError` or a `NoAnswerError`."""
        assert not keywords, "arguments go by their place"
        answer: asyncio.Future[R] = asyncio.get_running_loop().create_future()
        # A caller need not wait for the answer, and asyncio would then complain of an error in it.
        answer.add_done_callback(lambda it: it.cancelled() or it.exception())
        if self.is_closed:
            answer.set_exception(NoAnswerError())
        else:
            self._calls.append((_signature_of(method), answer))
            self._send(_Call(method.__name__, Raw(_encode(arguments))))
        return answer

    async def listen(self, interface: type = object, served: object = None) -> None:
        """Take answers until the other end has gone, and let it call what `interface` declares."""
        try:
            while not self._is_left and (message := await self._receive()):
                if isinstance(message, _Call):
                    self._send(await _answer(message, interface, served))
                else:
                    self._settle(message)
        finally:
            if not self._is_left:
                self.close()

    def leave(self) -> None:
        """Have `listen` return after this call. What follows is for the process's next program."""
        self._is_left = True
        cast(asyncio.Transport, self._writer.transport).pause_reading()

    async def drain(self) -> None:
        """Raises `OSError`."""
        await self._writer.drain()

    def close(self) -> None:
        self._writer.transport.abort()
        while self._calls:
            if not (answer := self._calls.popleft()[1]).done():
                answer.set_exception(NoAnswerError())

    def _send(self, message: _Message) -> None:
        if not self.is_closed:
            data = _encode(message)
            self._writer.writelines([_SIZE.pack(len(data)), data])

    async def _receive(self) -> _Message | None:
        with suppress(EOFError, OSError):
            (size,) = _SIZE.unpack(await self._reader.readexactly(_SIZE.size))
            data = await self._reader.readexactly(size)
            return None if self.is_closed else _decode_message(data)
        return None

    def _settle(self, message: _Result | _Refusal) -> None:
        signature, answer = self._calls.popleft()
        if answer.cancelled():
            return
        if isinstance(message, _Refusal):
            answer.set_exception(ConfigError(message.text))
        else:
            answer.set_result(signature.result.decode(message.value))


async def _answer(call: _Call, interface: type, served: object) -> _Result | _Refusal:
    arguments = _signature_of(getattr(interface, call.method)).arguments.decode(call.arguments)
    try:
        return _Result(Raw(_encode(await getattr(served, call.method)(*arguments))))
    except ConfigError as error:
        return _Refusal(str(error))


@cache
def _signature_of(method: Callable[..., object]) -> _Signature:
    types = get_type_hints(method)
    result = types.pop("return")
    arguments = tuple.__class_getitem__(tuple(types.values()))
    return _Signature(*(msgpack.Decoder(it, dec_hook=_from_plain) for it in (arguments, result)))


def _to_plain(value: object) -> object:
    match value:
        case Secret():
            return os.fsencode(value.reveal)
        case Path() | Endpoint() | AddressRange():
            return os.fsencode(str(value))
        case Hashrate():
            return float(value)
    raise NotImplementedError


def _from_plain(kind: type, plain: bytes | float) -> object:
    return kind(os.fsdecode(plain) if isinstance(plain, bytes) else plain)


_encode = msgpack.Encoder(enc_hook=_to_plain).encode
_decode_message: Callable[[bytes], _Message] = msgpack.Decoder(_Message).decode
