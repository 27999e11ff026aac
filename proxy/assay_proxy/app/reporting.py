"""Reads a port's counters into a snapshot, when one is asked for."""

from copy import deepcopy

from assay_proxy.app.port import Port
from assay_proxy.routing.routes import Route
from assay_proxy.shares.workers import Worker
from assay_proxy.slices import slices
from assay_proxy.snapshot import PortState, RouteState, SplitState, UpstreamState, WorkerState
from assay_proxy.upstream.record import Upstream


def port_state(port: Port) -> PortState:
    stats, routes = port.stats, port.routes.configured
    active = {upstream for route in routes for upstream in route.router.active_upstreams()}
    rejected = {reason.value: count for reason, count in stats.rejected.items()}
    return PortState(
        name=port.name,
        algorithm=port.chain.algorithm.name,
        listen=port.listen,
        device=port.validator.hasher.name,
        ready=port.routes.is_ready,
        connections=len(port.miners),
        shares={"accepted": stats.accepted, **rejected},
        work=stats.work,
        hashrate=port.chain.hashes(sum(port.rates.values())),
        blocks=stats.blocks,
        blocks_refused=stats.blocks_refused,
        failovers=port.routes.failovers,
        gpu_fallbacks=port.validator.hasher.fallbacks,
        disconnects=dict(port.disconnects.by_cause),
        latency=deepcopy(port.queue.latency),
        batch_size=deepcopy(port.queue.batch_size),
        upstreams=[
            _upstream_state(route, upstream, is_active=upstream in active)
            for route in routes
            for upstream in route.upstreams.configured
        ],
        routes=[_route_state(port, route) for route in routes],
    )


async def worker_states(port: Port) -> list[WorkerState]:
    return [
        _worker_state(port, worker)
        async for workers in slices(port.workers.by_name.values())
        for worker in workers
    ]


def _worker_state(port: Port, worker: Worker) -> WorkerState:
    return WorkerState(
        worker=worker.name,
        port=port.name,
        connections=worker.connections,
        agent=worker.agent,
        difficulty=worker.difficulty,
        accepted=worker.accepted,
        rejected=worker.rejected,
        work=worker.work,
        hashrate=port.chain.hashes(worker.rate.per_second),
        last_share=worker.last_share,
        route=worker.route,
        address=worker.address,
        rejections=worker.rejections or {},
        state="mining" if worker.connections else "offline",
    )


def _route_state(port: Port, route: Route) -> RouteState:
    split = route.split
    return RouteState(
        name=route.name,
        ready=route.router.is_ready,
        on_backup=route.is_on_backup,
        connections=split.miners,
        hashrate=port.chain.hashes(port.rates.get(route.name, 0.0)),
        work=sum(part.work for part in split.parts.values()),
        splits=[
            SplitState(
                to, split.fractions[to], len(part.members), part.work, part.owed, part.arrears
            )
            for to, part in split.parts.items()
            if to in split.fractions
        ],
    )


def _upstream_state(route: Route, upstream: Upstream, *, is_active: bool) -> UpstreamState:
    work = upstream.last_work if upstream.connections else None
    return UpstreamState(
        name=upstream.name,
        connections=upstream.connections,
        active=is_active,
        preferred=upstream.name == route.upstreams.preferred,
        difficulty=work.difficulty if work else None,
        error=upstream.error if work is None or upstream.health.is_unpaid else None,
        last_rejection=upstream.last_rejection,
        failures=upstream.failures,
        shares=dict(upstream.shares),
        accepted_work=upstream.accepted_work,
        route=route.name,
    )
