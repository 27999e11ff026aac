"""The HTTP listener, and which module answers which route."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import structlog
from aiohttp import web

from assay_proxy.settings import Settings
from assay_proxy.snapshot import Control
from assay_proxy.web.metrics import Metrics
from assay_proxy.web.probes import Probes
from assay_stratum.address import host_and_port

log = structlog.get_logger()

# Seconds that requests in flight get to finish when the daemon stops.
SHUTDOWN_SECONDS = 2.0


@asynccontextmanager
async def serve_http(control: Control, settings: Settings) -> AsyncIterator[int]:
    """Listen on `settings.http` and yield the port. Raises `OSError` if it cannot be bound."""
    if settings.http is None:
        raise ValueError("no HTTP address is configured")
    app = web.Application()
    app.add_routes(Probes(control).routes())
    app.add_routes(Metrics(control, settings.limits.metric_workers).routes())
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=SHUTDOWN_SECONDS)
    await runner.setup()
    try:
        await web.TCPSite(runner, settings.http.host, settings.http.port).start()
        port: int = runner.addresses[0][1]
        log.info("serving HTTP", url=f"http://{host_and_port(settings.http.host, port)}/")
        yield port
    finally:
        await runner.cleanup()
