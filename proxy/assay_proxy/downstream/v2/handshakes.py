"""Takes a V2 port's new sockets through the Noise handshake, at a pace that spares its miners."""

import asyncio
import socket
from contextlib import suppress

import structlog

from assay_proxy.config.checks import ConfigError
from assay_proxy.config.loading import read_text
from assay_proxy.config.settings import PortSettings
from assay_proxy.downstream.miner import MinerContext
from assay_proxy.downstream.recording import TranscriptFolder
from assay_proxy.downstream.v2.connection import V2Connection
from assay_proxy.shares.diagnosis.logins import Mismatch
from assay_stratum import greetings, key_text
from assay_stratum import server_events as wire
from assay_stratum.errors import Code
from assay_stratum.v2 import certificates, noise
from assay_stratum.v2.certificates import Identity, KeyPair

log = structlog.get_logger()

# Anyone can ask for a handshake, and its key exchange costs as much as twenty shares.
HANDSHAKE_INTERVAL = 0.001

_V1_REFUSAL = wire.Refusal(None, Code.OTHER, "this port speaks Stratum V2")


def read_authority(port: PortSettings) -> bytes:
    """Raises `ConfigError`."""
    assert port.authority_key_file
    secret = key_text.read_secret(read_text(port.authority_key_file, "authority_key_file"))
    if secret is None or not certificates.is_secret(secret):
        raise ConfigError(
            f"authority_key_file {port.authority_key_file} does not hold a secret key; "
            "`assay keygen FILE` makes one"
        )
    return secret


class Handshakes:
    def __init__(self, context: MinerContext, transcripts: TranscriptFolder) -> None:
        self._context = context
        self._config = context.rules.config
        self._transcripts = transcripts
        self._unfinished: dict[asyncio.Timeout, None] = {}
        """The oldest first."""
        self._turn = asyncio.Lock()
        self._unused: dict[V2Connection, None] = {}
        self._identity = self._new_identity()

    @property
    def authority(self) -> bytes:
        return self._identity.authority

    def reload(self) -> None:
        self._identity = self._new_identity()

    def close_unused(self) -> None:
        """Those that have channels end with the last of them."""
        for connection in list(self._unused):
            connection.close()

    async def shake(self, client: socket.socket, address: str) -> V2Connection:
        """Raises `OSError`, `EOFError` or `ValueError`."""
        limits, loop = self._config.limits, asyncio.get_running_loop()
        world = self._context.world
        client.setblocking(False)
        # The oldest gives way, or idle sockets could keep every real miner out.
        while len(self._unfinished) >= limits.handshakes:
            del self._unfinished[oldest := next(iter(self._unfinished))]
            if not oldest.expired():
                oldest.reschedule(0)
        async with asyncio.timeout(limits.handshake_seconds) as deadline:
            self._unfinished[deadline] = None
            try:
                greeting = await self._read_greeting(client, address)
                async with self._turn:
                    await asyncio.sleep(HANDSHAKE_INTERVAL)
                now, ephemeral = world.clock.time(), KeyPair.drawn_from(world.random)
                answer, keys = noise.respond(greeting, self._identity, now, ephemeral)
                await loop.sock_sendall(client, answer)
            finally:
                self._unfinished.pop(deadline, None)
        return V2Connection(self._context, address, client, keys, self._transcripts, self._unused)

    async def _read_greeting(self, client: socket.socket, address: str) -> bytes:
        loop, data = asyncio.get_running_loop(), b""
        while len(data) < greetings.GREETING_SIZE:
            if not (more := await loop.sock_recv(client, greetings.GREETING_SIZE - len(data))):
                raise EOFError
            data += more
            if greetings.is_v1(data):
                self._context.on_mismatch(Mismatch.SPEAKS_V1, address)
                # Closing with its lines unread would reset the connection, and lose the refusal.
                with suppress(BlockingIOError):
                    client.recv(self._config.limits.line_bytes)
                lines = self._context.lines
                await loop.sock_sendall(
                    client, lines.write(_V1_REFUSAL, lines.usual_firmware.dialect)
                )
                raise ValueError("it speaks Stratum V1")
        return data

    def _new_identity(self) -> Identity:
        static = KeyPair.drawn_from(self._context.world.random)
        identity = Identity(read_authority(self._config.port), static)
        key = key_text.public_text(identity.authority)
        log.info("speaking Stratum V2", port=self._config.name, authority_key=key)
        return identity
