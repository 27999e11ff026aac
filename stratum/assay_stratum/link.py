"""Runs the client state machine over a socket, for the proxy and the miner alike."""

import asyncio
import math
import socket
import ssl
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import astuple, dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from random import Random
from typing import NoReturn, cast

from assay_kernels import Algorithm
from assay_stratum.address import PoolAddress
from assay_stratum.backoff import SYSTEM_RANDOM
from assay_stratum.client import AnyClient, Client, ClientState, Extra, Login
from assay_stratum.clock import SYSTEM_CLOCK, Clock
from assay_stratum.conversation import CONFIGURE
from assay_stratum.dialect_choice import DialectChoice
from assay_stratum.dialects import Dialect, pool_dialects
from assay_stratum.errors import (
    DialectError,
    HandshakeError,
    LoginError,
    PoolError,
    RefusedFlagError,
)
from assay_stratum.events import Answer, Event, Notice, Redirect, Refused
from assay_stratum.job import Work
from assay_stratum.messages import Submit
from assay_stratum.outbox import Timer
from assay_stratum.resolver import Resolver
from assay_stratum.text import printable
from assay_stratum.waiting import Alarm, until
from assay_stratum.watchdog import Timeouts, Watchdog

# A pool that hangs up this soon after an optional request, unanswered, is taken to dislike it.
EARLY_CLOSE_SECONDS = 3
LONGEST_REDIRECT_WAIT = 30
# Submits remembered for a pool that answers only some of them.
MOST_UNANSWERED = 100_000
# Bytes waiting for a pool that does not read: room for as many submits as are remembered.
MOST_UNSENT = 32 * 2**20
# What a pool said this shortly before a connection failed is taken to be the reason.
LAST_WORDS_SECONDS = 10
CHECKS_IN_A_TIMEOUT = 8
# A V2 pool may hold a share's answer back for a batch, so one is awaited only this many seconds.
BATCHED_ANSWER_SECONDS = 0.25
# What a V2 pool is told until the hashrate has been measured: that of a small ASIC.
USUAL_HASHRATE = 1e12

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


@dataclass(frozen=True, slots=True)
class LinkContext:
    """What all the links of a program have in common."""

    clock: Clock = SYSTEM_CLOCK
    random: Random = SYSTEM_RANDOM
    resolver: Resolver = field(default_factory=Resolver)
    _spoken: dict[PoolAddress, Counter[str]] = field(default_factory=dict)
    _choices: dict[tuple[object, ...], DialectChoice] = field(default_factory=dict)

    def choice_for(self, address: PoolAddress, dialects: Sequence[Dialect]) -> DialectChoice:
        key = (address, *(it.name for it in dialects))
        if key not in self._choices:
            spoken = self._spoken.setdefault(address, Counter())
            self._choices[key] = DialectChoice(dialects, spoken, self.clock.monotonic)
        return self._choices[key]


def _tls_context(ca_file: Path | None) -> ssl.SSLContext:
    return _load_certificates(ca_file, ca_file.stat().st_mtime_ns if ca_file else 0)


@lru_cache(maxsize=16)
def _load_certificates(ca_file: Path | None, _modified: int) -> ssl.SSLContext:
    """Cached, since reading the system's store holds up the event loop for milliseconds."""
    return ssl.create_default_context(cafile=ca_file)


def _notice_a_dead_peer(writer: asyncio.StreamWriter, timeouts: Timeouts) -> None:
    """With no ping, and no answer due to a share, only TCP can tell that the pool has gone."""
    sock = writer.get_extra_info("socket")
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    if sys.platform == "linux":
        seconds = math.ceil(min(timeouts.answer, 3600))
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, seconds)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 1)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 2000 * seconds)


class PoolLink:
    """One pool. Each `run` is one connection, which learns from how the last one ended."""

    def __init__(
        self,
        address: PoolAddress,
        algorithm: Algorithm,
        login: Login | None,
        *,
        version_mask: int = 0,
        ca_file: Path | None = None,
        timeouts: Timeouts,
        hashrate: float = USUAL_HASHRATE,
        agent: str | None = None,
        is_busy: Callable[[], bool] = lambda: False,
        context: LinkContext | None = None,
        dialects: Sequence[Dialect] = (),
    ) -> None:
        """`dialects` are those to try, the best first. By default they are all of the chain's."""
        self.address = address
        self.greeting_seconds: float | None = None
        """How long the pool took over its first answer on the latest connection."""
        self._greeted_at: float | None = None
        self._context = context or LinkContext()
        self._now = self._context.clock.monotonic
        self._answered = asyncio.Event()
        self._agent = agent
        self._is_busy = is_busy
        self._choice = self._context.choice_for(
            address, dialects or list(pool_dialects(algorithm).values())
        )
        self._is_understood = False
        self._algorithm = algorithm
        self._login = login
        self._version_mask = version_mask
        self._ca_file = ca_file
        self._timeouts = timeouts
        self._hashrate = hashrate
        self._client: AnyClient | None = None
        self._submitted_at = float("-inf")
        self._transport: asyncio.Transport | None = None
        self._resumed: tuple[socket.socket, ClientState] | None = None
        self._watchdog = Watchdog(timeouts, self._now())
        self._avoid: set[Extra] = set()
        self._has_retried_early_configure = False
        self._redirect: Redirect | None = None
        self._alarm: Alarm | None = None
        self._check_interval: float = min(astuple(timeouts)) / CHECKS_IN_A_TIMEOUT
        self._last_words = ("", float("-inf"))
        self._refusals: dict[str, str] = {}
        """The latest text for each method, so that a refusal of every ping is reported once."""

    @property
    def unanswered(self) -> int:
        """The shares whose answer is worth waiting for."""
        if (client := self._client) is None:
            return 0
        is_recent = self._now() - self._submitted_at < BATCHED_ANSWER_SECONDS
        return client.unanswered_submits or min(client.open_submits, is_recent)

    @property
    def work(self) -> Work | None:
        return self._client.work if self._client else None

    def log_in(self, login: Login) -> None:
        """For a link that was made before its login was known."""
        self._login = login
        self._watchdog.job_at = self._now()
        if self._client:
            self._client.log_in(login)

    def add_name(self, user: str) -> None:
        """Log in under a further name, with the same password."""
        if self._client and self._login:
            self._client.add_name(replace(self._login, user=user))

    def submit(self, submit: Submit, tag: object = None, *, doubtful: bool = False) -> bool:
        """False if there is no connection. Otherwise an `Answer` with this tag will follow."""
        client = self._client
        if client is None:
            return False
        self._submitted_at = self._now()
        if not client.awaits_answer:
            self._watchdog.answered_at = self._submitted_at
        if client.unanswered_submits >= MOST_UNANSWERED:
            client.abandon_submits(keep=MOST_UNANSWERED // 2)
        client.submit(submit, tag, doubtful=doubtful)
        if self._alarm:
            self._alarm.hasten(self._check_interval)
        return True

    async def drain(self) -> None:
        """Return once no share's answer is worth waiting for."""
        await until(lambda: not (self._client and self._client.unanswered_submits), self._answered)
        batched_for = self._submitted_at + BATCHED_ANSWER_SECONDS - self._now()
        await until(lambda: not self.unanswered, self._answered, batched_for)

    def stop_reading(self) -> None:
        """`save` may follow a few turns of the loop later, when all that was read is heard."""
        if self._client and self._transport and not self._transport.is_closing():
            self._transport.pause_reading()

    def save(self) -> tuple[int, ClientState] | None:
        """The socket's descriptor and its state, if another program could go on with it."""
        client, transport = self._client, self._transport
        if not (client and transport):
            return None
        client.abandon_submits()
        if self.address.tls or transport.is_closing() or transport.get_write_buffer_size():
            return None
        saved = client.save()
        return (transport.get_extra_info("socket").fileno(), saved) if saved else None

    def resume(self, connection: socket.socket, saved: ClientState) -> None:
        """Have the next `run` go on with that connection."""
        self._resumed = connection, saved

    async def run(self, report: Callable[[Event], object]) -> NoReturn:
        """Connect and report events until the connection fails, then raise `PoolError`."""
        resumed, self._resumed = self._resumed, None
        if resumed:
            streams, saved = await asyncio.open_connection(sock=resumed[0]), resumed[1]
            await self._run(pool_dialects(self._algorithm)[saved.dialect], streams, report, saved)
        failures: list[tuple[Dialect, PoolError]] = []
        # The turn to guess is taken only once connected, or a slow name would outlast the others'
        # patience, and they would all guess at once.
        first = await self._connect()
        with closing(first[1]):
            async with self._choice.attempt() as dialects:
                for dialect in dialects:
                    streams = await self._connect() if failures else first
                    try:
                        await self._run_anew(dialect, streams, report)
                    except PoolError as error:
                        if self._is_understood or isinstance(error, HandshakeError):
                            raise
                        failures.append((dialect, error))
        dialect, failure = max(failures, key=lambda it: isinstance(it[1], LoginError))
        self._choice.fail(dialects, dialect if isinstance(failure, LoginError) else None)
        raise failure

    async def _run_anew(
        self, dialect: Dialect, streams: Streams, report: Callable[[Event], object]
    ) -> NoReturn:
        """A pool that allows no version rolling is not down, so it is asked again at once."""
        with suppress(RefusedFlagError):
            await self._run(dialect, streams, report)
        streams = await self._connect()
        self._avoid.add(Extra.REQUIRED_ROLLING)
        try:
            await self._run(dialect, streams, report)
        finally:
            if not self._is_understood:
                # The flag was not the reason, and some pools allow rolling only with it.
                self._avoid.discard(Extra.REQUIRED_ROLLING)

    async def _run(
        self,
        dialect: Dialect,
        streams: Streams,
        report: Callable[[Event], object],
        saved: ClientState | None = None,
    ) -> NoReturn:
        reader, writer = streams
        self._transport = cast(asyncio.Transport, writer.transport)

        def send(data: bytes) -> None:
            if not writer.is_closing():
                writer.write(data)

        def call_later(seconds: float, action: Callable[[], object]) -> None:
            if not writer.is_closing():
                asyncio.get_running_loop().call_later(seconds, action)

        started = self._now()
        self._watchdog = Watchdog(self._timeouts, started)
        speaks_first = not saved and (dialect.subscribes or self._login)
        self.greeting_seconds, self._greeted_at = None, started if speaks_first else None
        self._is_understood = False
        hear, timer = partial(self._hear, report=report), Timer(self._now, call_later)
        client = self._client = self._new_client(dialect, send, hear, timer, saved)
        try:
            if not client.can_ping:
                _notice_a_dead_peer(writer, self._timeouts)
            if self._login:
                client.log_in(self._login)
            self._note_understanding(client, dialect)
            await self._converse(client, dialect, reader)
        except OSError as error:
            if self.address.authority and not self._watchdog.has_heard:
                raise DialectError.v1_pool("it hung up on the Stratum V2 handshake") from None
            self._learn_from_close(client, self._now() - started)
            raise PoolError(self._with_last_words(f"the connection was lost: {error}")) from None
        except (LoginError, HandshakeError):
            raise
        except PoolError as error:
            if self.address.authority and not self._watchdog.has_heard:
                raise DialectError.v1_pool("it does not answer the Stratum V2 handshake") from None
            raise type(error)(self._with_last_words(str(error))) from None
        finally:
            self._client = self._alarm = None
            self._note_understanding(client, dialect)
            if self._is_understood:
                self._choice.release(dialect)
            writer.transport.abort()
            client.abandon_submits()
            self._answered.set()

    def _new_client(
        self,
        dialect: Dialect,
        send: Callable[[bytes], None],
        hear: Callable[[Event], None],
        timer: Timer,
        saved: ClientState | None,
    ) -> AnyClient:
        algorithm, mask = self._algorithm, self._version_mask
        if self.address.authority is None:
            avoid = frozenset(self._avoid)
            return Client(
                algorithm,
                send,
                hear,
                version_mask=mask,
                avoid=avoid,
                saved=saved,
                dialect=dialect,
                agent=self._agent,
                is_busy=self._is_busy,
                timer=timer,
            )
        # Those who use only V1 are spared the import of the cryptography.
        from assay_stratum.v2 import client as v2
        from assay_stratum.v2.certificates import KeyPair

        return v2.Client(
            algorithm,
            send,
            hear,
            address=self.address,
            version_mask=mask,
            requires_rolling=bool(mask) and Extra.REQUIRED_ROLLING not in self._avoid,
            hashrate=self._hashrate,
            clock=self._context.clock.time,
            ephemeral=KeyPair.drawn_from(self._context.random),
        )

    def _note_understanding(self, client: AnyClient, dialect: Dialect) -> None:
        if client.is_understood and not self._is_understood:
            self._is_understood = True
            self._choice.confirm(dialect)

    def _learn_from_close(self, client: AnyClient, lasted: float) -> None:
        if lasted < EARLY_CLOSE_SECONDS and (extra := client.unanswered_extra):
            self._avoid.add(extra)
        elif lasted >= EARLY_CLOSE_SECONDS or not client.subscribed:
            # Leaving steps out did not help, or was so long ago that the pool may have changed.
            self._avoid.clear()
            self._has_retried_early_configure = False

    def _with_last_words(self, cause: str) -> str:
        text, said_at = self._last_words
        is_recent = self._now() - said_at < LAST_WORDS_SECONDS
        return f"{cause}; it had said: {text}" if is_recent else cause

    async def _connect(self) -> Streams:
        address = self.address
        if redirect := self._redirect:
            self._redirect = None
            host, port = redirect.host or address.host, redirect.port or address.port
            address = replace(address, host=host, port=port)
            await asyncio.sleep(min(redirect.wait, LONGEST_REDIRECT_WAIT))
        try:
            tls = _tls_context(self._ca_file) if address.tls else None
            async with asyncio.timeout(self._timeouts.handshake):
                *others, last = await self._context.resolver.addresses_of(address.host)
                name = address.host if tls else None
                reach = partial(asyncio.open_connection, ssl=tls, server_hostname=name)
                for host in others:
                    try:
                        return await reach(host, address.port)
                    except ssl.SSLError:
                        raise
                    except OSError:
                        continue
                return await reach(last, address.port)
        except (OSError, ValueError) as error:
            raise PoolError(f"cannot connect: {str(error) or 'timed out'}") from None

    async def _converse(
        self, client: AnyClient, dialect: Dialect, reader: asyncio.StreamReader
    ) -> NoReturn:
        watchdog = self._watchdog
        self._alarm = Alarm(partial(self._look, client, reader), self._check_interval)
        with closing(self._alarm):
            while data := await reader.read(2**16):
                watchdog.hear(self._now())
                if self._greeted_at is not None:
                    self.greeting_seconds = watchdog.heard_at - self._greeted_at
                    self._greeted_at = None
                client.receive(data)
                self._note_understanding(client, dialect)
                self._check(client)
        raise ConnectionResetError("the pool hung up")

    def _look(self, client: AnyClient, reader: asyncio.StreamReader) -> float:
        """Returns how soon to look at the timeouts again. Thousands of links may be idle."""
        try:
            if self._watchdog.take_ping(self._now()):
                client.ping()
            self._check(client)
        except Exception as error:  # It ends the conversation, as one in a read would.
            reader.set_exception(error)
        if client.work and not self.unanswered:
            return min(self._timeouts.silence, self._timeouts.job) / CHECKS_IN_A_TIMEOUT
        return self._check_interval

    def _check(self, client: AnyClient) -> None:
        transport = self._transport
        assert transport
        if not transport.is_closing() and transport.get_write_buffer_size() > MOST_UNSENT:
            raise PoolError("the pool does not read what it is sent")
        if self._redirect:
            raise PoolError("the pool asked for a new connection")
        self._watchdog.check(client, self._now(), has_login=self._login is not None)

    def _hear(self, event: Event, report: Callable[[Event], object]) -> None:
        now = self._now()
        self._watchdog.note(event, now)
        match event:
            case Answer():
                self._answered.set()
            # In V1 the request could send the hashrate anywhere. In V2 the key must still fit.
            case Redirect(host=str(host)) if not (
                self.address.authority or host.lower() == self.address.host
            ):
                event = Notice(f"ignored a request to reconnect to {printable(host)}")
            case Redirect():
                self._redirect = event
            case Notice(text, nonsense=False):
                self._last_words = (text, now)
            case Refused(method, text):
                if method == CONFIGURE:
                    self._retry_early_configure(text)
                if self._refusals.get(method) == text:
                    return
                self._refusals[method] = text
        report(event)

    def _retry_early_configure(self, reason: str) -> None:
        """The early close may have been an outage, which must not cost version rolling."""
        if Extra.EARLY_CONFIGURE in self._avoid and not self._has_retried_early_configure:
            self._avoid.remove(Extra.EARLY_CONFIGURE)
            self._has_retried_early_configure = True
            raise PoolError(f"the pool refused a late {CONFIGURE}: {reason}")
