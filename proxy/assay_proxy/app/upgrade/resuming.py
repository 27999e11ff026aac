"""Builds a port up again from what the last version wrote down."""

import asyncio
from collections import Counter
from contextlib import suppress
from functools import partial

from assay_proxy.app.port import Port
from assay_proxy.app.upgrade.handover import SavedGroup, SavedMiner, SavedPort, SavedStay
from assay_proxy.app.upgrade.saving import digest
from assay_proxy.downstream.stays import Stay
from assay_proxy.downstream.v1 import V1Miner
from assay_proxy.routing.group import DedicatedGroup, UpstreamGroup
from assay_proxy.upstream.connection import UpstreamConnection
from assay_proxy.upstream.pool import PoolSource
from assay_proxy.world import World
from assay_stratum.client import Login
from assay_validator.duplicates import SeenShares

# Taking up a pool's connection needs only a few turns of the loop, unless something is amiss.
POOL_SECONDS = 0.5


class Resumption:
    def __init__(self, world: World, port: Port, saved: SavedPort) -> None:
        """Must be made in the same turn of the loop as the port, before that connects anew."""
        self._sockets = world.sockets
        self._port = port
        self._saved = saved
        self._connections: list[UpstreamConnection] = []
        limit = port.config.limits.remembered_shares
        self._seen = [SeenShares.resumed(each, limit) for each in saved.seen]
        miners = Counter(miner.stays[0].group for miner in saved.miners if miner.stays)
        self._groups = [self._group(it, miners[number]) for number, it in enumerate(saved.groups)]

    async def finish(self) -> None:
        # The shares that have been waiting must have somewhere to go.
        with suppress(TimeoutError):
            async with asyncio.timeout(POOL_SECONDS):
                while not all(it.work or it.has_failed for it in self._connections):
                    await asyncio.sleep(0)
        readmit = self._port.listener.readmit
        # Those that are in a group come first, so that no other is given one of their slots.
        miners = sorted(self._saved.miners, key=lambda miner: not miner.stays)
        await asyncio.gather(
            *(readmit(it.descriptor, it.address, partial(self._rejoin, it)) for it in miners)
        )
        for miner in list(self._port.miners):
            self._port.routes.check_route(miner)

    def _group(self, saved: SavedGroup, miners: int) -> UpstreamGroup | None:
        route = self._port.routes.by_name.get(saved.route)
        upstreams = route.upstreams.configured if route else []
        upstream = next((it for it in upstreams if digest(it.settings) == saved.upstream), None)
        is_needed = miners or not (saved.is_dedicated or self._port.config.port.unsplit)
        if saved.pool and not (upstream and is_needed):
            self._sockets.adopt(saved.pool.descriptor).close()
        if route is None or not is_needed:
            return None
        group = route.router.reopen(saved.index, saved.is_dedicated)
        group.expect(saved.layout, miners)
        if saved.login and isinstance(group, DedicatedGroup):
            group.log_in(Login(*saved.login))
        if saved.pool and upstream:
            connection = group.resume_connection(upstream)
            assert isinstance(connection.source, PoolSource)
            connection.source.resume(self._sockets.adopt(saved.pool.descriptor), saved.pool)
            group.jobs.resume(connection, saved.jobs, self._seen)
            self._connections.append(connection)
        return group

    def _rejoin(self, saved: SavedMiner, miner: V1Miner) -> None:
        routes, stay = self._port.routes, None
        for each in reversed(saved.stays):
            stay = self._stay(each, stay)
        miner.thaw(saved.session, stay, saved.login)
        if stay and (group := self._groups[saved.stays[0].group]):
            routes.enter(miner, stay.part)
            layout = self._saved.groups[saved.stays[0].group].layout
            routes.by_name[stay.part.target].router.rejoin(miner, group, layout)
        if saved.unread:
            miner.data_received(saved.unread)

    def _stay(self, saved: SavedStay, earlier: Stay | None) -> Stay | None:
        """None if its route is no longer configured."""
        routes, group = self._port.routes.by_name, self._groups[saved.group]
        target = self._saved.groups[saved.group].route
        if group is None:
            return None
        part = routes.get(saved.home, routes[target]).split.part_for(target)
        return Stay(group.jobs, part, saved.after, saved.through, earlier)
