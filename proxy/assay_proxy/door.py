"""A port's listening socket, and what a connection goes through before it is a miner.

Assay accepts connections itself because a PROXY header comes before the TLS handshake, and so
that a refusal costs no more than a `close`.
"""

from __future__ import annotations

import asyncio
import errno
import socket
import ssl
from functools import partial
from typing import TYPE_CHECKING

import structlog

from assay_proxy.admission import is_listed, plain_address
from assay_proxy.config.settings import Endpoint, PortSettings
from assay_proxy.miner import Miner
from assay_proxy.proxy_protocol import read_source

if TYPE_CHECKING:
    from assay_proxy.port import Port

log = structlog.get_logger()

# A whole farm reconnects at once after a power cut.
BACKLOG = 4096
# Connections accepted in one loop turn, so that shares are not kept waiting.
ACCEPTS_PER_TURN = 128
# The rest before accepting again when the process is out of descriptors or memory.
EXHAUSTED_SECONDS = 0.5
_EXHAUSTED = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)


def listen(endpoint: Endpoint, *, shared: bool) -> socket.socket:
    """With `shared`, other processes may listen on the same port."""
    found = socket.getaddrinfo(endpoint.host, endpoint.port, type=socket.SOCK_STREAM)
    # A name such as localhost may have both kinds of address, and miners mostly know only IPv4.
    family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    listener = socket.create_server(
        address,
        family=family,
        backlog=BACKLOG,
        reuse_port=shared,
        dualstack_ipv6=endpoint.host == "::",
    )
    # Accepted sockets inherit this. It finds the miners that lost power without a word.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    listener.setblocking(False)
    return listener


def tls_context(settings: PortSettings) -> ssl.SSLContext | None:
    if settings.tls_certificate is None:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(settings.tls_certificate, settings.tls_key, password="")
    return context


class Door:
    def __init__(self, port: Port, listener: socket.socket) -> None:
        self.tls = tls_context(port.settings)
        self.address: tuple[str, int] = listener.getsockname()[:2]
        self._port, self._listener, self._loop = port, listener, asyncio.get_running_loop()
        self._watch()

    def close(self) -> None:
        self._loop.remove_reader(self._listener.fileno())
        self._listener.close()

    def _watch(self) -> None:
        if (descriptor := self._listener.fileno()) >= 0:
            self._loop.add_reader(descriptor, self._accept)

    def _accept(self) -> None:
        port, admission = self._port, self._port.daemon.admission
        for _ in range(ACCEPTS_PER_TURN):
            try:
                client, (host, *_) = self._listener.accept()
            except OSError as error:
                if error.errno in _EXHAUSTED:
                    log.error("cannot accept miners", port=port.name, cause=error.strerror)
                    self._loop.remove_reader(self._listener.fileno())
                    self._loop.call_later(EXHAUSTED_SECONDS, self._watch)
                return
            if admission.open >= port.daemon.connection_limit:
                port.count_disconnect("too-many", host)
                client.close()
            else:
                admission.open += 1
                port.daemon.spawn(self._welcome(client, plain_address(host)))

    async def _welcome(self, client: socket.socket, address: str) -> None:
        port, admission = self._port, self._port.daemon.admission
        miner = None
        try:
            client.setblocking(False)
            if is_listed(address, port.settings.proxy_protocol_from):
                async with asyncio.timeout(port.limits.handshake_seconds):
                    source = await read_source(partial(self._read_exactly, client))
                address = plain_address(source or address)
            if cause := port.refusal(address) or admission.enter(address):
                port.count_disconnect(cause, address)
                return
            miner = Miner(port, address)
            timeout = port.limits.handshake_seconds if self.tls else None
            await self._loop.connect_accepted_socket(
                lambda: miner, client, ssl=self.tls, ssl_handshake_timeout=timeout
            )
            if self._listener.fileno() < 0:  # The port was closed meanwhile.
                miner.close()
        except (ConnectionError, EOFError):
            pass  # A health check, or a miner that thought better of it.
        except (OSError, ValueError) as error:
            port.count_disconnect("bad-opening", address, detail=str(error))
        finally:
            # From `connection_made` on, it is the miner that gives these back.
            if not (miner and miner.was_connected):
                client.close()
                admission.open -= 1
                if miner:
                    admission.leave(address)

    async def _read_exactly(self, client: socket.socket, size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (more := await self._loop.sock_recv(client, size - len(data))):
                raise EOFError
            data += more
        return data
