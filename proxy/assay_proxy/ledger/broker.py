"""Carries batches from nodes to a collector over NATS JetStream.

Each side lets go of a message only after the next has stored it, so a crash means a repeat and
never a gap. The collector's database knows a repeat.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from io import FileIO
from pathlib import Path
from typing import NoReturn
from urllib.parse import urlsplit

import structlog

from assay_proxy.ledger import database, journal
from assay_proxy.ledger.books import Books
from assay_proxy.ledger.outbox import Message
from assay_proxy.ledger.records import LedgerError
from assay_stratum.address import host_and_port
from assay_stratum.text import printable

try:
    import nats.errors
    from nats.aio.client import Client
    from nats.js import JetStreamContext, api
    from nats.js.errors import NotFoundError
except ImportError:
    raise LedgerError("NATS needs an extra: pip install 'stratum-assay[nats]'") from None

STREAM, SUBJECT, CONSUMER = "ASSAY_LEDGER", "assay.ledger", "collector"
DEFAULT_PORT = 4222
# Messages for one transaction.
MESSAGES_AT_ONCE = 32
# Seconds: to wait for the broker's answer, before trying it again, and between complaints.
PATIENCE, RETRY_DELAY, COMPLAINT_INTERVAL = 5, 1.0, 60.0
# Seconds before the broker hands out again what a collector took and never confirmed.
REDELIVERY_DELAY = 10

log = structlog.get_logger()


class Broker:
    def __init__(self, url: str) -> None:
        url = url.strip()
        try:
            parts = urlsplit(url if "://" in url else f"nats://{url}")
            host, port = parts.hostname, parts.port or DEFAULT_PORT
        except ValueError:
            host = None
        if not host or parts.scheme not in ("nats", "tls"):
            raise LedgerError("the NATS URL must be nats://[USER:PASSWORD@]HOST:PORT, or tls://...")
        self._parts, self.address = parts, host_and_port(host, port)
        self._next_complaint = 0.0

    async def publish(self, books: Books, data_dir: Path, folded: asyncio.Event) -> NoReturn:
        """Send the outbox on whenever `folded` is set."""

        async def send(stream: JetStreamContext) -> NoReturn:
            # One process sends for all that share the directory.
            with FileIO(journal.directory_of(data_dir) / "sender.lock", "a") as lock:
                while True:
                    folded.clear()
                    if journal.try_lock(lock):
                        await _send_outbox(stream, books)
                    await folded.wait()

        await self._stay_connected(send)

    async def collect(self, data_dir: Path) -> NoReturn:
        with database.explained("open", data_dir):
            books = Books(data_dir)
        with closing(books):
            await self._stay_connected(lambda stream: _receive(stream, books))

    async def _stay_connected(self, use: Callable[[JetStreamContext], Awaitable[None]]) -> NoReturn:
        while True:
            client = Client()
            try:
                stream = await self._connect(client)
                log.info("connected to the broker", broker=self.address)
                await use(stream)
            except (nats.errors.Error, *database.STORAGE_ERRORS) as error:
                self._complain(error)
            finally:
                with suppress(nats.errors.Error, OSError):
                    await asyncio.wait_for(client.close(), RETRY_DELAY)
            await asyncio.sleep(RETRY_DELAY)

    async def _connect(self, client: Client) -> JetStreamContext:
        async def ignore(_: Exception) -> None:
            """The call that was waiting fails too, and is reported."""

        await client.connect(
            self._parts.geturl(), allow_reconnect=False, connect_timeout=PATIENCE, error_cb=ignore
        )
        stream = client.jetstream(timeout=PATIENCE)
        try:
            await stream.stream_info(STREAM)
        except NotFoundError:
            await stream.add_stream(
                name=STREAM,
                subjects=[SUBJECT],
                storage=api.StorageType.FILE,
                retention=api.RetentionPolicy.WORK_QUEUE,
                discard=api.DiscardPolicy.NEW,
            )
        return stream

    def _complain(self, error: Exception) -> None:
        if time.monotonic() >= self._next_complaint:
            self._next_complaint = time.monotonic() + COMPLAINT_INTERVAL
            cause = printable(database.describe(error))
            log.warning("ledger batches are waiting; retrying", broker=self.address, cause=cause)


async def _send_outbox(stream: JetStreamContext, books: Books) -> None:
    while unsent := await asyncio.to_thread(books.unsent, MESSAGES_AT_ONCE):
        for message in unsent.values():
            await stream.publish(SUBJECT, message, stream=STREAM)
        await asyncio.to_thread(books.mark_sent, max(unsent))


async def _receive(stream: JetStreamContext, books: Books) -> NoReturn:
    terms = api.ConsumerConfig(ack_wait=REDELIVERY_DELAY)
    queue = await stream.pull_subscribe(SUBJECT, CONSUMER, STREAM, terms)
    while True:
        await asyncio.to_thread(books.roll_up)
        try:
            deliveries = await queue.fetch(MESSAGES_AT_ONCE, timeout=RETRY_DELAY)
        except TimeoutError:
            # Silence could also be a dead broker; this raises if it is.
            await queue.consumer_info()
            continue
        messages = []
        for delivery in deliveries:
            try:
                messages.append(Message.unpack(delivery.data))
            except ValueError as error:
                log.error("dropped a message that is no ledger batch", cause=printable(error))
        await asyncio.to_thread(books.collect, messages)
        for delivery in deliveries:
            await delivery.ack()
