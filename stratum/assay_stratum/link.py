"""Runs the client state machine over a socket, for the proxy and the miner alike."""

import asyncio
import random
import ssl
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from time import monotonic
from typing import NoReturn

from assay_kernels import Algorithm
from assay_stratum.address import PoolAddress
from assay_stratum.client import (
    CONFIGURE,
    EXTRANONCE_SUBSCRIBE,
    Answer,
    Client,
    Event,
    Login,
    Notice,
    Redirect,
)
from assay_stratum.errors import PoolError
from assay_stratum.job import Work
from assay_stratum.messages import Submit
from assay_stratum.text import printable

# A pool that hangs up this soon after an optional request, unanswered, is taken to dislike it.
OFFENCE_SECONDS = 3
LONGEST_REDIRECT_WAIT = 30
# Submits remembered for a pool that answers only some of them.
MOST_UNANSWERED = 100_000
# Bytes waiting for a pool that does not read: room for as many submits as are remembered.
MOST_UNSENT = 32 * 2**20


@dataclass(frozen=True, slots=True)
class Patience:
    """Seconds after which a pool is given up."""

    handshake: float = 10
    """From connecting to the first job."""
    silence: float = 60
    """Without a byte, although it was pinged half way."""
    answer: float = 15
    """With submits waiting and none answered."""
    job: float = 900
    """Without a new job."""


class Backoff:
    """Delays between attempts: doubling, and jittered so that a fleet does not return as one."""

    def __init__(self, first: float = 0.25, longest: float = 15) -> None:
        self._first, self._longest, self._next = first, longest, first

    def after(self, lasted: float) -> float:
        """The delay after an attempt that held for `lasted` seconds."""
        if lasted > self._longest:
            self._next = self._first
        delay, self._next = self._next, min(2 * self._next, self._longest)
        return delay * random.uniform(0.75, 1)


def _tls_context(ca_file: Path | None) -> ssl.SSLContext:
    return _load_certificates(ca_file, ca_file.stat().st_mtime_ns if ca_file else 0)


@lru_cache(maxsize=16)
def _load_certificates(ca_file: Path | None, _modified: int) -> ssl.SSLContext:
    """Cached, since reading the system's store holds up the event loop for milliseconds."""
    return ssl.create_default_context(cafile=ca_file)


class PoolLink:
    """One pool. Each `run` is one connection; a redirect tells the next where to go."""

    def __init__(
        self,
        address: PoolAddress,
        algorithm: Algorithm,
        login: Login | None,
        *,
        version_mask: int = 0,
        ca_file: Path | None = None,
        patience: Patience = Patience(),
    ) -> None:
        self.address, self._algorithm, self._login = address, algorithm, login
        self._version_mask, self._ca_file, self._patience = version_mask, ca_file, patience
        self._client: Client | None = None
        self._avoid: set[str] = set()
        self._redirect: Redirect | None = None
        self._heard_at = self._job_at = self._answered_at = 0.0

    @property
    def unanswered(self) -> int:
        return self._client.unanswered_submits if self._client else 0

    def log_in(self, login: Login) -> None:
        """For a link that was made before its login was known."""
        self._login, self._job_at = login, monotonic()
        if self._client:
            self._client.log_in(login)

    def submit(self, submit: Submit, tag: object = None) -> bool:
        """False if there is no connection. Otherwise an `Answer` with this tag will follow."""
        if self._client is None:
            return False
        if not self._client.awaits_answer:
            self._answered_at = monotonic()
        if self.unanswered >= MOST_UNANSWERED:
            self._client.abandon_submits(keep=MOST_UNANSWERED // 2)
        self._client.submit(submit, tag)
        return True

    async def run(self, report: Callable[[Event], object]) -> NoReturn:
        """Connect and report events until the connection fails, then raise `PoolError`."""
        reader, writer = await self._connect()

        def send(data: bytes) -> None:
            if not writer.is_closing():
                writer.write(data)

        started = self._heard_at = self._job_at = monotonic()
        client = self._client = Client(
            self._algorithm,
            send,
            lambda event: self._hear(event, report),
            version_mask=self._version_mask,
            avoid=frozenset(self._avoid),
        )
        if self._login:
            client.log_in(self._login)
        try:
            await self._converse(client, reader, writer.transport)
        except OSError as error:
            if monotonic() - started < OFFENCE_SECONDS:
                self._avoid |= client.unanswered_methods & {CONFIGURE, EXTRANONCE_SUBSCRIBE}
            else:
                self._avoid.clear()
            raise PoolError(f"the connection was lost: {error}") from None
        finally:
            self._client = None
            writer.transport.abort()
            client.abandon_submits()

    async def _connect(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        address, redirect, self._redirect = self.address, self._redirect, None
        if redirect:
            address = replace(address, port=redirect.port or address.port)
            await asyncio.sleep(min(redirect.wait, LONGEST_REDIRECT_WAIT))
        try:
            tls = _tls_context(self._ca_file) if address.tls else None
            async with asyncio.timeout(self._patience.handshake):
                return await asyncio.open_connection(address.host, address.port, ssl=tls)
        except (OSError, ValueError) as error:
            raise PoolError(f"cannot connect: {str(error) or 'timed out'}") from None

    async def _converse(
        self, client: Client, reader: asyncio.StreamReader, transport: asyncio.WriteTransport
    ) -> NoReturn:
        patience = self._patience
        glance = min(patience.handshake, patience.silence, patience.answer, patience.job) / 8
        pinged = False
        while True:
            try:
                async with asyncio.timeout(glance) as wait:
                    data = await reader.read(2**16)
            except TimeoutError:
                if not wait.expired():
                    raise
                if not pinged and monotonic() - self._heard_at > patience.silence / 2:
                    pinged = True
                    client.ping()
            else:
                if not data:
                    raise ConnectionResetError("the pool hung up")
                self._heard_at, pinged = monotonic(), False
                client.receive(data)
            if not transport.is_closing() and transport.get_write_buffer_size() > MOST_UNSENT:
                raise PoolError("the pool does not read what it is sent")
            self._check_health(client)

    def _check_health(self, client: Client) -> None:
        now, patience = monotonic(), self._patience
        if self._redirect:
            raise PoolError("the pool asked for a new connection")
        greeting = client.work is None if self._login else not client.subscribed
        if greeting and now - self._job_at > patience.handshake:
            raise PoolError(f"the pool gave no work within {patience.handshake:g} s")
        if now - self._heard_at > patience.silence:
            raise PoolError(f"the pool has been silent for {patience.silence:g} s")
        if client.work and now - self._job_at > patience.job:
            raise PoolError(f"the pool has sent no job for {patience.job:g} s")
        if self.unanswered and now - self._answered_at > patience.answer:
            if client.awaits_answer:
                raise PoolError(f"the pool has answered no share for {patience.answer:g} s")
            client.abandon_submits()

    def _hear(self, event: Event, report: Callable[[Event], object]) -> None:
        match event:
            case Work():
                self._job_at = monotonic()
            case Answer(accepted=bool()):
                self._answered_at = monotonic()
            # The request is unauthenticated, and could send the hashrate anywhere.
            case Redirect(host=str(host)) if host.lower() != self.address.host:
                event = Notice(f"ignored a request to reconnect to {printable(host)}")
            case Redirect():
                self._redirect = event
        report(event)
