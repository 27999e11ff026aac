"""The daemon as a process: its limits, its log, its HTTP server and its signals."""

import asyncio
import signal
from collections.abc import Callable
from contextlib import AsyncExitStack

import structlog
import uvloop
from msgspec.structs import replace

from assay_proxy.app import logs
from assay_proxy.app.cluster.supervisor import Supervisor
from assay_proxy.app.daemon import Daemon
from assay_proxy.app.process import prepare_process
from assay_proxy.config import ConfigError
from assay_proxy.config.settings import Endpoint, Settings
from assay_proxy.snapshot import Control
from assay_proxy.web import serve_http

log = structlog.get_logger()

DEFAULT_HTTP = Endpoint("127.0.0.1:3380")


def run(load: Callable[[], Settings]) -> None:
    """Serve until SIGTERM or SIGINT. Raises `ConfigError` if the daemon cannot start."""
    settings = load()
    prepare_process(settings)
    uvloop.run(_serve(settings, load))


async def _serve(settings: Settings, load: Callable[[], Settings]) -> None:
    loop = asyncio.get_running_loop()
    signals: asyncio.Queue[signal.Signals] = asyncio.Queue()
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, signals.put_nowait, number)
    daemon = Supervisor(settings) if settings.workers > 1 else Daemon(settings)
    daemon.failure.add_done_callback(lambda _: signals.put_nowait(signal.SIGTERM))
    async with AsyncExitStack() as http:
        try:
            await _open_http(http, daemon, settings)
            await daemon.start()
            while await signals.get() is signal.SIGHUP:
                await _reload(daemon, load)
            log.info("stopping")
        finally:
            await daemon.stop()
    if daemon.failure.done():
        raise ConfigError(daemon.failure.result())


async def _open_http(stack: AsyncExitStack, control: Control, settings: Settings) -> None:
    # Another daemon may hold the default port, which is no reason to keep miners waiting.
    for endpoint in [settings.http] if settings.http else [DEFAULT_HTTP, Endpoint("0")]:
        try:
            await stack.enter_async_context(serve_http(control, replace(settings, http=endpoint)))
        except OSError as error:
            failure = f"http: cannot listen on {endpoint}: {error}"
        else:
            return
    raise ConfigError(failure)


async def _reload(daemon: Daemon | Supervisor, load: Callable[[], Settings]) -> None:
    try:
        settings = load()
        await daemon.reload(settings)
    except ConfigError as error:
        daemon.note_reload(failed=True)
        log.error("reload failed; the old settings stay in force", cause=str(error))
    else:
        daemon.note_reload(failed=False)
        logs.configure(settings.log_format, settings.log_level)
        log.info("reloaded")
