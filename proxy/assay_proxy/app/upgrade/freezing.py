"""Brings ports to rest for an upgrade."""

import asyncio
from collections.abc import Collection
from contextlib import suppress

from assay_proxy.app.port import Port
from assay_proxy.downstream.connection import Connection
from assay_proxy.upstream.pool import PoolSource
from assay_proxy.upstream.source import WorkSource

# Miners wait through all of these: for connections that were being opened, for the pools' last
# answers and the last writes, and for the lines that had been read from pools to be acted on.
OPENING_SECONDS = 0.1
SETTLING_SECONDS = 0.5
LAST_LINES_SECONDS = 0.005


async def freeze(ports: Collection[Port]) -> None:
    """Nothing may be awaited between this and the saving."""
    for port in ports:
        port.listener.pause()
    await asyncio.gather(*(port.listener.end_openings(OPENING_SECONDS) for port in ports))
    carriers = [miner.output.carrier for port in ports for miner in port.miners]
    for carrier in carriers:
        carrier.freeze()
    await _drain_queues(ports)
    with suppress(TimeoutError):
        async with asyncio.timeout(SETTLING_SECONDS):
            for source in _sources(ports):
                await source.drain()
            for port in ports:
                await port.merged.drain()
            for carrier in carriers:
                if isinstance(carrier, Connection):
                    await carrier.drain()
    for source in _sources(ports):
        if isinstance(source, PoolSource):
            source.stop_reading()
    await asyncio.sleep(LAST_LINES_SECONDS)
    # A handshake that an upstream has just let go on may have brought shares with it.
    await _drain_queues(ports)


async def _drain_queues(ports: Collection[Port]) -> None:
    while busy := [port for port in ports if not port.queue.is_empty]:
        await busy[0].queue.drain()


def _sources(ports: Collection[Port]) -> list[WorkSource]:
    groups = (group for port in ports for _, group in port.routes.groups)
    return [connection.source for group in groups for connection in group.connections]
