"""In the daemon: starts the page's process, answers it, and replaces it if it ends."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from time import monotonic
from typing import NoReturn

import structlog

from assay_proxy.channel import Channel
from assay_proxy.config import ConfigError
from assay_proxy.config.settings import Endpoint, Settings
from assay_proxy.downstream.listener import listen
from assay_proxy.snapshot import Proxy
from assay_stratum.address import host_and_port
from assay_stratum.link import Backoff

log = structlog.get_logger()


@asynccontextmanager
async def public_page(proxy: Proxy, endpoint: Endpoint, settings: Settings) -> AsyncIterator[None]:
    """Raises `ConfigError`."""
    try:
        listening = listen(endpoint, shared=False)
    except (OSError, UnicodeError) as error:
        raise ConfigError(f"public_http: cannot listen on {endpoint}: {error}") from None
    with listening:
        keeping = asyncio.create_task(_keep(proxy, listening, settings))
        url = f"http://{host_and_port(*listening.getsockname()[:2])}/"
        log.info("serving the public page", url=url)
        try:
            yield
        finally:
            keeping.cancel()
            await asyncio.wait([keeping])


async def _keep(proxy: Proxy, listening: socket.socket, settings: Settings) -> NoReturn:
    backoff = Backoff()
    while True:
        began = monotonic()
        try:
            await _run(proxy, listening.fileno(), settings)
        except EOFError:
            log.error("the public page's process ended")
        except Exception:  # Mining goes on whatever becomes of the page.
            log.exception("the public page failed")
        await asyncio.sleep(backoff.after(monotonic() - began))


async def _run(proxy: Proxy, descriptor: int, settings: Settings) -> NoReturn:
    environment = {name: it for name, it in os.environ.items() if not name.startswith("ASSAY_")}
    # In a session of its own, it is spared the terminal's Ctrl-C.
    channel, process = await Channel.to_child(
        "-m", __package__, pass_fds=[descriptor], start_new_session=True, env=environment
    )
    try:
        channel.send((descriptor, settings.data_dir, settings.log_format, settings.log_level))
        while True:
            address = await channel.receive()
            channel.send(await (proxy.snapshot() if address is None else proxy.account(address)))
    finally:
        channel.close()
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
