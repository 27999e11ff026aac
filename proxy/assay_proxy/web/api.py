"""/api/v1, apart from validation. docs/api.md describes each route."""

import time
from collections.abc import Callable
from http import HTTPStatus
from operator import attrgetter
from typing import Any

import msgspec
import structlog
from aiohttp import web

from assay_proxy.slices import slices
from assay_proxy.snapshot import Control, PortState, WorkerState
from assay_proxy.web.access import Actions
from assay_proxy.web.history import History, Past, accepted_and_rejected
from assay_proxy.web.metrics import VERSION
from assay_proxy.web.probes import why_not_ready
from assay_proxy.web.routes import Route
from assay_proxy.web.shapes import (
    Blocks,
    Disconnect,
    Disconnected,
    Findings,
    HistoryQuery,
    Page,
    PortSummary,
    PortUpstream,
    Status,
    Switch,
    Switched,
    Upstreams,
    WorkerQuery,
    Workers,
)
from assay_proxy.web.wire import RefusalError, answer, body_of, query_of
from assay_stratum.text import printable

log = structlog.get_logger()

SEARCHED_IN_A_TURN = 4000

_SORT_KEYS: dict[str, Callable[[WorkerState], Any]] = {
    **{field: attrgetter(field) for field in WorkerState.__struct_fields__},
    "worker": lambda state: state.worker.casefold(),
    "last_share": lambda state: state.last_share or 0,
}


def _summary(port: PortState) -> PortSummary:
    accepted, rejected = accepted_and_rejected(port.shares)
    fields = msgspec.structs.asdict(port) | {"accepted": accepted, "rejected": rejected}
    return msgspec.convert(fields, PortSummary)


class Api:
    def __init__(self, control: Control, history: History, actions: Actions) -> None:
        self._control = control
        self._past = history
        self._actions = actions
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
            Route("GET", "findings", self._findings, "The open findings", Findings, Page),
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
                body=Disconnect,
            ),
        ]

    async def _status(self, _: web.Request) -> web.Response:
        snapshot = await self._control.snapshot()
        status = Status(
            version=VERSION,
            time=time.time(),
            started=self._started,
            ready=why_not_ready(snapshot) is None,
            stopping=snapshot.stopping,
            ledger_failing=snapshot.ledger_failing,
            reload_failed=snapshot.reload_failed,
            actions=self._actions,
            ports=[_summary(port) for port in snapshot.ports],
        )
        return answer(status)

    async def _history(self, request: web.Request) -> web.Response:
        return answer(self._past.over(query_of(request, HistoryQuery).span))

    async def _workers(self, request: web.Request) -> web.Response:
        query = query_of(request, WorkerQuery)
        if query.sort not in _SORT_KEYS:
            choices = ", ".join(_SORT_KEYS)
            raise RefusalError(HTTPStatus.BAD_REQUEST, f"sort must be one of {choices}")
        wanted = query.search.strip().casefold()
        found = [
            state
            async for turn in slices(await self._control.workers(), SEARCHED_IN_A_TURN)
            for state in turn
            if query.port in (None, state.port)
            and (wanted in state.worker.casefold() or wanted in state.agent.casefold())
        ]
        order = query.order or ("asc" if query.sort in ("worker", "port", "agent") else "desc")
        found.sort(key=_SORT_KEYS[query.sort], reverse=order == "desc")
        return answer(Workers(len(found), query.of(found)))

    async def _upstreams(self, _: web.Request) -> web.Response:
        upstreams = [
            PortUpstream(**msgspec.structs.asdict(upstream), port=port.name)
            for port in (await self._control.snapshot()).ports
            for upstream in port.upstreams
        ]
        return answer(Upstreams(upstreams))

    async def _blocks(self, _: web.Request) -> web.Response:
        return answer(Blocks((await self._control.snapshot()).blocks[::-1]))

    async def _findings(self, request: web.Request) -> web.Response:
        page = query_of(request, Page)
        findings = (await self._control.snapshot()).findings
        return answer(Findings(len(findings), page.of(findings)))

    async def _switch(self, request: web.Request) -> web.Response:
        order = await body_of(request, Switch)
        port = await self._only_port() if order.port is None else order.port
        if not await self._control.prefer_upstream(port, order.upstream):
            raise RefusalError(
                HTTPStatus.NOT_FOUND, "no such port and upstream; /api/v1/upstreams lists them"
            )
        log.info("upstream chosen over HTTP", port=port, upstream=order.upstream, by=request.remote)
        return answer(Switched(port, order.upstream))

    async def _only_port(self) -> str:
        ports = (await self._control.snapshot()).ports
        if len(ports) != 1:
            raise RefusalError(HTTPStatus.BAD_REQUEST, f"name the port: there are {len(ports)}")
        return ports[0].name

    async def _disconnect(self, request: web.Request) -> web.Response:
        worker = (await body_of(request, Disconnect)).worker
        ended = await self._control.disconnect_worker(worker)
        if not ended:
            raise RefusalError(HTTPStatus.NOT_FOUND, "no worker of that name is connected")
        log.info("worker disconnected over HTTP", worker=printable(worker), by=request.remote)
        return answer(Disconnected(ended))
