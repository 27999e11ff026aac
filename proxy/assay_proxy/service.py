"""The daemon as a process: its limits, its log, its HTTP server and its signals."""

import asyncio
import gc
import resource
import signal
import sys
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress

import structlog
import uvloop
from msgspec.structs import replace

from assay_proxy import logs
from assay_proxy.cluster.supervisor import Supervisor
from assay_proxy.config import ConfigError
from assay_proxy.config.settings import Endpoint, Settings
from assay_proxy.daemon import Daemon
from assay_proxy.snapshot import Control
from assay_proxy.web import serve_http

log = structlog.get_logger()

DEFAULT_HTTP = Endpoint("127.0.0.1:3380")
# How long a reply may wait for a thread, such as the ledger's, to give up the interpreter.
# Python's own 5 ms is paid again after every system call.
THREAD_TURN_SECONDS = 100e-6


def run(load: Callable[[], Settings]) -> None:
    """Serve until SIGTERM or SIGINT. Raises `ConfigError` if the daemon cannot start."""
    settings = load()
    prepare_process(settings)
    uvloop.run(_serve(settings, load))


def prepare_process(settings: Settings) -> None:
    logs.configure(settings.log_format, settings.log_level)
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # macOS reports no hard limit, and then refuses it.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    # What the imports made lives for ever; the collector need not pause shares to look at it.
    gc.freeze()
    sys.setswitchinterval(THREAD_TURN_SECONDS)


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
        daemon.reload_failed = True
        log.error("reload failed; the old settings stay in force", cause=str(error))
    else:
        daemon.reload_failed = False
        logs.configure(settings.log_format, settings.log_level)
        log.info("reloaded")
