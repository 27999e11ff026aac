"""/api/v1, apart from validation. docs/api.md describes each route."""

import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from operator import attrgetter, itemgetter
from typing import Any

import msgspec
import structlog
from aiohttp import web

from assay_proxy.config.settings import DEFAULT_ROUTE
from assay_proxy.slices import slices
from assay_proxy.snapshot import RIG_STATES, Control, PortState, WorkerState, latest_blocks
from assay_proxy.web.access import Actions
from assay_proxy.web.archive import Archive
from assay_proxy.web.history import History, Past, accepted_and_rejected
from assay_proxy.web.metrics import VERSION
from assay_proxy.web.probes import why_not_ready
from assay_proxy.web.routes import Route
from assay_proxy.web.shapes import (
    Blocks,
    Disconnected,
    FindingQuery,
    Findings,
    HistoryQuery,
    PortSummary,
    PortUpstream,
    Retired,
    Status,
    Switch,
    Switched,
    Upstreams,
    WorkerName,
    WorkerQuery,
    Workers,
)
from assay_proxy.web.wire import RefusalError, answer, body_of, query_of
from assay_stratum.text import natural, printable

log = structlog.get_logger()

SEARCHED_IN_A_TURN = 500

_TEXTS = ("worker", "port", "route", "agent", "address")
_SORT_KEYS: dict[str, Callable[[WorkerState], Any]] = {
    **{
        field: attrgetter(field) for field in WorkerState.__struct_fields__ if field != "rejections"
    },
    **{
        field: partial(lambda field, state: natural(getattr(state, field)), field)
        for field in _TEXTS
    },
    "state": lambda state: RIG_STATES.index(state.state),
    "last_share": lambda state: state.last_share or 0,
    "usual_hashrate": lambda state: state.usual_hashrate or 0,
}


def _is_wanted(state: WorkerState, query: WorkerQuery, search: str) -> bool:
    return (
        query.port in (None, state.port)
        and query.route in (None, state.route)
        and query.worker in (None, state.worker)
        and (
            search in state.worker.casefold()
            or search in state.agent.casefold()
            or state.address.startswith(search)
        )
    )


def _summary(port: PortState) -> PortSummary:
    accepted, rejected = accepted_and_rejected(port.shares)
    fields: dict[str, Any] = msgspec.structs.asdict(port) | {
        "accepted": accepted,
        "rejected": rejected,
    }
    return PortSummary(**{name: fields[name] for name in PortSummary.__struct_fields__})


class Api:
    def __init__(
        self,
        control: Control,
        history: History,
        archive: Archive,
        actions_for: Callable[[web.Request], Actions],
    ) -> None:
        self._control = control
        self._past = history
        self._archive = archive
        self._actions_for = actions_for
        self._started = time.time()

    def routes(self) -> list[Route]:
        return [
            Route("GET", "status", self._status, "The daemon and its ports", Status),
            Route("GET", "history", self._history, "Each port's recent past", Past, HistoryQuery),
            Route(
                "GET", "workers", self._workers, "Workers, a page at a time", Workers, WorkerQuery
            ),
            Route("GET", "upstreams", self._upstreams, "Pools and nodes", Upstreams),
            Route("GET", "blocks", self._blocks, "The latest blocks, newest first", Blocks),
            Route("GET", "findings", self._findings, "The open findings", Findings, FindingQuery),
            Route(
                "POST",
                "upstreams/switch",
                self._switch,
                "Put an upstream first",
                Switched,
                body=Switch,
            ),
            Route(
                "POST",
                "workers/disconnect",
                self._disconnect,
                "End a worker's connections",
                Disconnected,
                body=WorkerName,
            ),
            Route("POST", "workers/retire", self._retire, "Forget a rig", Retired, body=WorkerName),
        ]

    async def _status(self, request: web.Request) -> web.Response:
        snapshot = await self._control.snapshot()
        status = Status(
            version=VERSION,
            time=time.time(),
            started=self._started,
            ready=why_not_ready(snapshot) is None,
            stopping=snapshot.stopping,
            ledger_failing=snapshot.ledger_failing,
            reload_failed=snapshot.reload_failed,
            upgrade_failed=snapshot.upgrade_failed,
            problems=snapshot.problems,
            actions=self._actions_for(request),
            ports=[_summary(port) for port in snapshot.ports],
        )
        return answer(status)

    async def _history(self, request: web.Request) -> web.Response:
        query = query_of(request, HistoryQuery)
        if query.worker is None:
            return answer(self._past.over(query.span))
        return answer(await self._archive.of_worker(query.worker, query.span))

    async def _workers(self, request: web.Request) -> web.Response:
        query = query_of(request, WorkerQuery)
        if query.sort not in _SORT_KEYS:
            choices = ", ".join(_SORT_KEYS)
            raise RefusalError(HTTPStatus.BAD_REQUEST, f"sort must be one of {choices}")
        search, key = query.search.strip().casefold(), _SORT_KEYS[query.sort]
        found: list[tuple[Any, WorkerState]] = []
        states = Counter(dict.fromkeys(RIG_STATES, 0))
        async for turn in slices(await self._control.workers(), SEARCHED_IN_A_TURN):
            wanted = [state for state in turn if _is_wanted(state, query, search)]
            states.update(state.state for state in wanted)
            found += [(key(state), state) for state in wanted if query.state in (None, state.state)]
        order = query.order or ("asc" if query.sort in _TEXTS else "desc")
        found.sort(key=itemgetter(0), reverse=order == "desc")
        return answer(Workers(len(found), [state for _, state in query.of(found)], dict(states)))

    async def _upstreams(self, _: web.Request) -> web.Response:
        upstreams = [
            PortUpstream(**msgspec.structs.asdict(upstream), port=port.name)
            for port in (await self._control.snapshot()).ports
            for upstream in port.upstreams
        ]
        return answer(Upstreams(upstreams))

    async def _blocks(self, _: web.Request) -> web.Response:
        recent = (await self._control.snapshot()).blocks
        return answer(Blocks(latest_blocks(self._archive.blocks + recent)[::-1]))

    async def _findings(self, request: web.Request) -> web.Response:
        query = query_of(request, FindingQuery)
        findings = [
            finding
            for finding in (await self._control.snapshot()).findings
            if query.port in (None, finding.port) and query.worker in (None, finding.worker)
        ]
        return answer(Findings(len(findings), query.of(findings)))

    async def _switch(self, request: web.Request) -> web.Response:
        order = await body_of(request, Switch)
        port = await self._only_port() if order.port is None else order.port
        route = DEFAULT_ROUTE if order.route is None else order.route
        if not await self._control.prefer_upstream(port, route, order.upstream):
            reason = "no such port, route and upstream; /api/v1/upstreams lists them"
            raise RefusalError(HTTPStatus.NOT_FOUND, reason)
        log.info(
            "upstream chosen over HTTP",
            port=port,
            route=route,
            upstream=order.upstream,
            by=request.remote,
        )
        return answer(Switched(port, order.upstream))

    async def _only_port(self) -> str:
        ports = (await self._control.snapshot()).ports
        if len(ports) != 1:
            raise RefusalError(HTTPStatus.BAD_REQUEST, f"name the port: there are {len(ports)}")
        return ports[0].name

    async def _disconnect(self, request: web.Request) -> web.Response:
        it = await body_of(request, WorkerName)
        if not (ended := await self._control.disconnect_worker(it.worker, it.port)):
            raise RefusalError(HTTPStatus.NOT_FOUND, "no worker of that name is connected")
        log.info("worker disconnected over HTTP", worker=printable(it.worker), by=request.remote)
        return answer(Disconnected(ended))

    async def _retire(self, request: web.Request) -> web.Response:
        it = await body_of(request, WorkerName)
        if not (retired := await self._control.retire_worker(it.worker, it.port)):
            raise RefusalError(HTTPStatus.NOT_FOUND, "no rig of that name is on the list")
        log.info("rig retired over HTTP", worker=printable(it.worker), by=request.remote)
        return answer(Retired(retired))
