"""Looks up the addresses of pools and nodes, so that no name's trouble holds up another.

An event loop has a few threads for all its lookups, and a name server that does not answer keeps
one for many seconds.
"""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from ipaddress import ip_address
from threading import Thread

# A lookup that takes longer than this gives way to the name's last good addresses.
PATIENCE_SECONDS = 0.5


async def look_up_in_own_thread(host: str) -> list[str]:
    """The thread does not keep the program from ending."""
    found: Future[list[str]] = Future()
    found.set_running_or_notify_cancel()

    def look_up() -> None:
        try:
            entries = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        except (OSError, ValueError) as error:
            found.set_exception(error)
        else:
            found.set_result([str(entry[4][0]) for entry in entries])

    Thread(target=look_up, daemon=True).start()
    return await asyncio.wrap_future(found)


class Resolver:
    def __init__(
        self, look_up: Callable[[str], Awaitable[list[str]]] = look_up_in_own_thread
    ) -> None:
        self._look_up = look_up
        self._last_good: dict[str, list[str]] = {}
        self._running: dict[str, asyncio.Task[str]] = {}

    async def addresses_of(self, host: str) -> list[str]:
        """Raises `OSError` if the name has never had any."""
        with suppress(ValueError):
            return [str(ip_address(host))]
        lookup = self._running.get(host)
        if lookup is None or lookup.done():
            lookup = self._running[host] = asyncio.create_task(self._refresh(host))
        await asyncio.wait([lookup], timeout=PATIENCE_SECONDS if host in self._last_good else None)
        if host not in self._last_good:
            raise OSError(lookup.result())
        return self._last_good[host]

    async def _refresh(self, host: str) -> str:
        """Returns what went wrong, if anything did."""
        try:
            self._last_good[host] = await self._look_up(host)
        except (OSError, ValueError) as error:
            return str(error)
        return ""
