"""The page's process."""

import asyncio
import os
import socket
from contextlib import suppress
from typing import Any, NoReturn

import uvloop

from assay_proxy.app import logs
from assay_proxy.channel import Channel
from assay_proxy.snapshot import AccountState, Snapshot
from assay_proxy.web.public import serve_public

# Where cores are scarce, miners come first.
NICENESS = 19


class RemoteDaemon:
    """Implements the page's `Daemon`."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._replies: asyncio.Queue[Any] = asyncio.Queue()
        self._turn = asyncio.Lock()

    async def listen(self) -> NoReturn:
        """Raises `EOFError` once the daemon has gone."""
        while True:
            self._replies.put_nowait(await self._channel.receive())

    async def snapshot(self) -> Snapshot:
        snapshot: Snapshot = await self._ask(None)
        return snapshot

    async def account(self, address: str) -> list[AccountState]:
        accounts: list[AccountState] = await self._ask(address)
        return accounts

    async def _ask(self, address: str | None) -> Any:
        async with self._turn:
            self._channel.send(address)
            return await self._replies.get()


async def _serve() -> None:
    channel = await Channel.to_parent()
    descriptor, data_dir, log_format, log_level = await channel.receive()
    logs.configure(log_format, log_level)
    daemon = RemoteDaemon(channel)
    async with serve_public(daemon, data_dir, socket.socket(fileno=descriptor)):
        await daemon.listen()


if __name__ == "__main__":
    os.nice(NICENESS)
    with suppress(EOFError):
        uvloop.run(_serve())
