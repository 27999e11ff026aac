"""A port's listening socket, and what a connection goes through before it is a miner.

Assay accepts connections itself because a PROXY header comes before the TLS handshake, and so
that a refusal costs no more than a `close`.
"""

import asyncio
import errno
import socket
import ssl
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import structlog

from assay_proxy.config.settings import PortSettings
from assay_proxy.downstream.admission import is_listed, plain_address
from assay_proxy.downstream.connection import Connection
from assay_proxy.downstream.miner import MinerContext
from assay_proxy.downstream.proxy_protocol import read_source
from assay_proxy.downstream.recording import TranscriptFolder
from assay_proxy.downstream.v1 import V1Connection

if TYPE_CHECKING:
    from assay_proxy.downstream.v2.handshakes import Handshakes

log = structlog.get_logger()

# Connections accepted in one loop turn, so that shares are not kept waiting.
ACCEPTS_PER_TURN = 128
# The rest before accepting again when the process is out of descriptors or memory.
EXHAUSTED_SECONDS = 0.5
_EXHAUSTED = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)


class _ReadmittedConnection(V1Connection):
    __slots__ = ("on_connected",)
    on_connected: Callable[[V1Connection], None]

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.on_connected(self)
        del self.on_connected


def tls_context(settings: PortSettings) -> ssl.SSLContext | None:
    if settings.tls_certificate is None:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(settings.tls_certificate, settings.tls_key, password="")
    return context


class Listener:
    def __init__(
        self, listening: socket.socket, context: MinerContext, transcripts: TranscriptFolder
    ) -> None:
        self._socket = listening
        self._socket.setblocking(False)
        self._context = context
        self._config = context.rules.config
        self._transcripts = transcripts
        self._tls = tls_context(self._config.port)
        self._loop = asyncio.get_running_loop()
        self._openings: dict[socket.socket, asyncio.Task[None]] = {}
        self._is_accepting = False
        self._v2: Handshakes | None = None
        if self._config.port.protocol == "stratum2":
            # Those who use only V1 are spared the import of the cryptography.
            from assay_proxy.downstream.v2 import handshakes

            self._v2 = handshakes.Handshakes(context, transcripts)

    @property
    def authority(self) -> bytes | None:
        return self._v2.authority if self._v2 else None

    @property
    def descriptor(self) -> int:
        return self._socket.fileno()

    def start(self) -> None:
        self._is_accepting = True
        self._watch()

    def pause(self) -> None:
        """New connections wait in the backlog."""
        self._is_accepting = False
        self._loop.remove_reader(self._socket.fileno())

    async def readmit(
        self, descriptor: int, address: str, on_connected: Callable[[V1Connection], None]
    ) -> None:
        """Take up a connection from before an upgrade. `on_connected` comes before any read."""
        client = self._context.world.sockets.adopt(descriptor)
        self._context.admission.readmit(address)
        connection = _ReadmittedConnection(self._context, address, client)
        connection.on_connected = on_connected
        await self._loop.connect_accepted_socket(lambda: connection, client)

    def reload(self) -> None:
        self._tls = tls_context(self._config.port)
        if self._v2:
            self._v2.reload()

    def close(self) -> None:
        self.pause()
        self._socket.close()

    async def end_openings(self, seconds: float = 0) -> None:
        """Those that have not become miners in that time are given up."""
        if self._openings and seconds:
            await asyncio.wait(self._openings.values(), timeout=seconds)
        for task in self._openings.values():
            task.cancel()
        await asyncio.gather(*self._openings.values(), return_exceptions=True)
        if self._v2:
            self._v2.close_unused()

    def _watch(self) -> None:
        if self._is_accepting:
            self._loop.add_reader(self._socket.fileno(), self._accept)

    def _accept(self) -> None:
        for _ in range(ACCEPTS_PER_TURN):
            try:
                client, (host, *_) = self._socket.accept()
            except OSError as error:
                if error.errno in _EXHAUSTED:
                    log.error("cannot accept miners", port=self._config.name, cause=error.strerror)
                    self._loop.remove_reader(self._socket.fileno())
                    self._loop.call_later(EXHAUSTED_SECONDS, self._watch)
                return
            if self._context.admission.take_socket():
                opening = self._open(client, plain_address(host))
                self._openings[client] = self._loop.create_task(opening)
            else:
                self._context.disconnects.count("too-many", host)
                client.close()

    async def _open(self, client: socket.socket, address: str) -> None:
        context, config, tls = self._context, self._config, self._tls
        connection: Connection | None = None
        has_entered = False
        try:
            proxies = config.port.proxy_protocol_from
            if proxies and is_listed(address, proxies):
                client.setblocking(False)
                async with asyncio.timeout(config.limits.handshake_seconds):
                    source = await read_source(partial(self._read_exactly, client))
                address = plain_address(source or address)
            if cause := self._refusal(address) or context.admission.enter(address):
                context.disconnects.count(cause, address)
                return
            has_entered = True
            if self._v2:
                connection = await self._v2.shake(client, address)
            else:
                transcript = self._transcripts.writer(context.lines)
                connection = V1Connection(context, address, None if tls else client, transcript)
            timeout = config.limits.handshake_seconds if tls else None
            await self._loop.connect_accepted_socket(
                lambda: connection, client, ssl=tls, ssl_handshake_timeout=timeout
            )
        except (ConnectionError, EOFError):
            pass  # A health check, or a miner that thought better of it.
        except (OSError, ValueError) as error:
            context.disconnects.count("bad-opening", address, detail=str(error))
        finally:
            del self._openings[client]
            # From `connection_made` on, it is the connection that gives these back.
            if not has_entered:
                client.close()
                context.admission.give_back_socket()
            elif not (connection and connection.was_connected):
                client.close()
                context.admission.leave(address)

    def _refusal(self, address: str) -> str | None:
        allowed = self._config.port.allow_addresses
        if allowed and not is_listed(address, allowed):
            return "not-allowed"
        # Turned away at once, a miner goes to its own backup pool.
        return "no-upstream" if self._context.routes.is_past_grace else None

    async def _read_exactly(self, client: socket.socket, size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (more := await self._loop.sock_recv(client, size - len(data))):
                raise EOFError
            data += more
        return data
