"""Messages between Assay's own processes: pickles, on a socket pair that only the two hold."""

import asyncio
import os
import pickle
import socket
import struct
import sys
from asyncio.subprocess import Process
from typing import Any, cast

_SIZE = struct.Struct("!Q")


class Channel:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    @classmethod
    async def to_child(cls, *arguments: str, **options: Any) -> tuple["Channel", Process]:
        """Run Python with these arguments. The child calls `to_parent` for its end."""
        ours, theirs = socket.socketpair()
        with theirs:
            channel = cls(*await asyncio.open_unix_connection(sock=ours))
            try:
                # -P keeps whatever is in the working directory from being imported.
                process = await asyncio.create_subprocess_exec(
                    sys.executable, "-P", *arguments, stdin=theirs.fileno(), **options
                )
            except OSError:
                channel.close()
                raise
        return channel, process

    @classmethod
    async def to_parent(cls) -> "Channel":
        # It is a copy because libuv will not close descriptor 0.
        return await cls.on(os.dup(sys.stdin.fileno()))

    @classmethod
    async def on(cls, descriptor: int) -> "Channel":
        return cls(*await asyncio.open_unix_connection(sock=socket.socket(fileno=descriptor)))

    @property
    def descriptor(self) -> int:
        return int(self._writer.get_extra_info("socket").fileno())

    def stop_reading(self) -> None:
        """What comes next is for the program that this one is about to become."""
        cast(asyncio.Transport, self._writer.transport).pause_reading()

    @property
    def is_closed(self) -> bool:
        return self._writer.is_closing()

    def send(self, message: object) -> None:
        if not self.is_closed:
            data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
            self._writer.writelines([_SIZE.pack(len(data)), data])

    async def drain(self) -> None:
        await self._writer.drain()

    async def receive(self) -> Any:
        """Raises `EOFError` once the other end has gone."""
        try:
            (size,) = _SIZE.unpack(await self._reader.readexactly(_SIZE.size))
            return pickle.loads(await self._reader.readexactly(size))
        except OSError:
            raise EOFError from None

    def close(self) -> None:
        self._writer.transport.abort()
