"""Brings ports to rest, and writes down their state."""

import asyncio
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import astuple
from hashlib import sha256

from assay_proxy.app.port import Port
from assay_proxy.app.upgrade.handover import SavedGroup, SavedMiner, SavedPort, SavedStay
from assay_proxy.config.settings import UpstreamSettings
from assay_proxy.downstream.v1 import V1Miner
from assay_proxy.jobs.store import JobStore
from assay_proxy.routing.group import DedicatedGroup, UpstreamGroup
from assay_proxy.upstream.pool import PoolSource
from assay_proxy.upstream.source import WorkSource
from assay_validator.duplicates import SeenShares

# Miners wait through both of these: for connections that were being opened, and for the pools'
# last answers and the last writes.
OPENING_SECONDS = 0.1
SETTLING_SECONDS = 0.5
POLL_SECONDS = 0.005


def digest(upstream: UpstreamSettings) -> str:
    """A connection is taken over only if it is still to the same account at the same pool."""
    password = upstream.password.reveal if upstream.password else None
    account = (upstream.user, upstream.connection_user, password)
    return sha256(repr((str(upstream.address), account)).encode()).hexdigest()


async def freeze(ports: Collection[Port]) -> None:
    """Nothing may be awaited between this and `save`."""
    for port in ports:
        port.listener.pause()
    await _until(lambda: not any(port.listener.is_opening for port in ports), OPENING_SECONDS)
    for port in ports:
        await port.listener.abandon_openings()
    miners = [miner for port in ports for miner in port.miners]
    for miner in miners:
        miner.freeze()
    await _until(lambda: all(port.queue.is_empty for port in ports), None)
    with suppress(TimeoutError):
        async with asyncio.timeout(SETTLING_SECONDS):
            for source in list(_sources(ports)):
                await source.drain()
            for port in ports:
                await port.merged.drain()
            await _until(lambda: all(miner.has_written_all for miner in miners), None)
    for source in _sources(ports):
        if isinstance(source, PoolSource):
            source.stop_reading()
    await asyncio.sleep(POLL_SECONDS)
    # A handshake that an upstream has just let go on may have brought shares with it.
    await _until(lambda: all(port.queue.is_empty for port in ports), None)


def save(port: Port) -> SavedPort:
    seen: dict[SeenShares, int] = {}
    groups: list[SavedGroup] = []
    numbers: dict[JobStore, int] = {}
    counts: Counter[str] = Counter()
    for name, route in port.routes.by_name.items():
        for group in route.router.groups:
            saved = _save_group(
                group, name, counts[name], lambda it: seen.setdefault(it, len(seen))
            )
            if saved:
                numbers[group.jobs] = len(groups)
                groups.append(saved)
                counts[name] += 1
    miners = [
        SavedMiner(
            descriptor,
            miner.address,
            miner.session,
            miner.unread,
            _stays(miner, numbers),
            miner.waiting_login,
        )
        for miner in port.miners
        if isinstance(miner, V1Miner) and (descriptor := miner.descriptor) is not None
    ]
    return SavedPort(port.listener.descriptor, groups, miners, [each.save() for each in seen])


def _save_group(
    group: UpstreamGroup, route: str, index: int, index_of: Callable[[SeenShares], int]
) -> SavedGroup | None:
    pools = {it: it.source.save() for it in group.connections if isinstance(it.source, PoolSource)}
    if group.layout is None:
        return None
    saved = SavedGroup(route, index, group.layout, None)
    if isinstance(group, DedicatedGroup):
        saved.is_dedicated = True
        saved.login = astuple(group.login) if group.login else None
    if (active := group.active) and (pool := pools.get(active)):
        saved.upstream = digest(active.upstream.settings)
        saved.pool = pool
        saved.jobs = group.jobs.save(active, index_of)
    return saved


def _stays(miner: V1Miner, numbers: dict[JobStore, int]) -> list[SavedStay]:
    stays, stay = [], miner.stay
    while stay and stay.jobs in numbers:
        stays.append(SavedStay(numbers[stay.jobs], stay.part.home, stay.after, stay.through))
        stay = stay.earlier
    return stays


def _sources(ports: Collection[Port]) -> Iterator[WorkSource]:
    for port in ports:
        for _, group in port.routes.groups:
            yield from (connection.source for connection in group.connections)


async def _until(condition: Callable[[], bool], seconds: float | None) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while not condition():
                await asyncio.sleep(POLL_SECONDS)
