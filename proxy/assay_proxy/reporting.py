"""Reads a port's counters into a snapshot, when one is asked for."""

from copy import deepcopy

from assay_proxy.port import Port
from assay_proxy.snapshot import PortState, UpstreamState, WorkerState
from assay_proxy.upstream import Upstream
from assay_stratum.difficulty import expected_hashes


def port_state(port: Port) -> PortState:
    accounts = port.accounts
    rejected = {reason.value: count for reason, count in accounts.rejected.items()}
    return PortState(
        name=port.name,
        algorithm=port.algorithm.name,
        listen=port.listen,
        device=port.validator.hasher.name,
        ready=port.is_ready,
        connections=len(port.miners),
        shares={"accepted": accounts.accepted, **rejected},
        work=accounts.work,
        hashrate=expected_hashes(accounts.rate.per_second, port.algorithm.multiplier),
        blocks=accounts.blocks,
        blocks_refused=accounts.blocks_refused,
        failovers=port.failovers,
        gpu_fallbacks=port.validator.hasher.fallbacks,
        disconnects=dict(port.disconnects),
        latency=deepcopy(port.queue.latency),
        batch_size=deepcopy(port.queue.batch_size),
        upstreams=[_upstream_state(port, upstream) for upstream in port.upstreams],
    )


def worker_states(port: Port) -> list[WorkerState]:
    return [
        WorkerState(
            worker=worker.name,
            port=port.name,
            connections=worker.connections,
            agent=worker.agent,
            difficulty=worker.difficulty,
            accepted=worker.accepted,
            rejected=worker.rejected,
            work=worker.work,
            hashrate=expected_hashes(worker.rate.per_second, port.algorithm.multiplier),
            last_share=worker.last_share,
        )
        for worker in port.workers.by_name.values()
    ]


def _upstream_state(port: Port, upstream: Upstream) -> UpstreamState:
    failovers = [lane.failover for lane in port.lanes]
    feeds = [feed for each in failovers if (feed := each.feeds.get(upstream)) and feed.work]
    return UpstreamState(
        name=upstream.name,
        connections=len(feeds),
        active=any(each.active and each.active.upstream is upstream for each in failovers),
        preferred=upstream.name == port.preferred,
        difficulty=upstream.last_work.difficulty if feeds and upstream.last_work else None,
        error=None if feeds else upstream.error,
        failures=upstream.failures,
        shares=dict(upstream.shares),
        accepted_work=upstream.accepted_work,
    )
