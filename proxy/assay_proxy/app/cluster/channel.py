"""Messages between the supervisor and a member: pickles, on a socket pair that only they hold.

A request is a method's name and its arguments. Each gets one reply, in order.
"""

import asyncio
import pickle
import struct
from typing import Any

_SIZE = struct.Struct("!Q")


def send(writer: asyncio.StreamWriter, message: object) -> None:
    if not writer.is_closing():
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        writer.writelines([_SIZE.pack(len(data)), data])


async def receive(reader: asyncio.StreamReader) -> Any:
    """Raises `EOFError` once the other end has gone."""
    try:
        (size,) = _SIZE.unpack(await reader.readexactly(_SIZE.size))
        return pickle.loads(await reader.readexactly(size))
    except OSError:
        raise EOFError from None
