"""Puts into words whatever needs the operator, for the page, `assay status` and notifications."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from heapq import nsmallest

from assay_proxy.snapshot import RIG_STATES, PortState, Problem, RigState, Snapshot
from assay_stratum.text import natural, printable

NAMED_RIGS = 5
LONGEST_NAME = 60
# A split may find no rig for a while after a reload or an outage.
STARVED_SECONDS = 60

_STATES = {"rejected": "having shares rejected"}


def of_the_daemon(snapshot: Snapshot) -> Iterator[Problem]:
    if snapshot.ledger_failing:
        yield Problem("ledger", "The ledger cannot be written. Check the data directory's disk.")
    if snapshot.damage:
        yield Problem("damage", snapshot.damage)
    if snapshot.reload_failed:
        yield Problem("reload", "The last reload failed, and changed nothing. The log says why.")
    if snapshot.upgrade_failed:
        yield Problem("upgrade", "The last upgrade failed, and changed nothing. The log says why.")
    for port in snapshot.ports:
        yield from _of_upstreams(port)
        for chain in port.merged:
            if chain.error:
                text = f"Port {port.name} is not mining {chain.name}: {chain.error}."
                yield Problem("merged", text, port.name, upstream=chain.name)


def of_rigs(port: str, rigs: Mapping[str, RigState]) -> Iterator[Problem]:
    for state in reversed(RIG_STATES):
        if names := [name for name, its in rigs.items() if its == state]:
            yield Problem(state, about_rigs(port, names, _STATES.get(state, state)), port)


def about_rigs(port: str, names: Collection[str], condition: str) -> str:
    named = (printable(name, LONGEST_NAME) for name in nsmallest(NAMED_RIGS, names, key=natural))
    more = f" and {len(names) - NAMED_RIGS:,} more" if len(names) > NAMED_RIGS else ""
    noun, verb = ("rig", "is") if len(names) == 1 else ("rigs", "are")
    return f"{len(names):,} {noun} on port {port} {verb} {condition}: {', '.join(named)}{more}."


def _of_upstreams(port: PortState) -> Iterator[Problem]:
    by_route = defaultdict(list)
    for upstream in port.upstreams:
        by_route[upstream.route].append(upstream)
    for route in port.routes:
        who = f"Route {route.name} of port" if len(port.routes) > 1 else "Port"
        who = f"{who} {port.name}"
        upstreams = by_route[route.name]
        if not route.ready:
            yield Problem("no-work", f"{who} has no work to give miners.", port.name, route.name)
        elif route.on_backup:
            active = ", ".join(upstream.name for upstream in upstreams if upstream.active)
            active = active or "one that is no longer configured"
            yield Problem("backup", f"{who} is on its backup, {active}.", port.name, route.name)
        for split in route.splits:
            if split.starved_for > STARVED_SECONDS:
                text = f"{who} has no rig that can work for {split.to}, so its split is not taken."
                yield Problem("split", text, port.name, route.name, split.to)
        for upstream in upstreams:
            if upstream.underpaying:
                words = f', saying "{upstream.last_rejection}"' if upstream.last_rejection else ""
                text = f"{who}: {upstream.name} credits less work than it is sent{words}."
                yield Problem("underpaying", text, port.name, route.name, upstream.name)
