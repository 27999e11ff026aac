"""/api/v1, apart from validation. docs/api.md describes each route."""

import time
from collections.abc import Callable
from http import HTTPStatus
from operator import attrgetter
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import structlog
from aiohttp import web
from msgspec import Meta, Struct

from assay_proxy.slices import slices
from assay_proxy.snapshot import Control, PortState, WorkerState
from assay_proxy.web.access import Actions
from assay_proxy.web.history import History, Span, accepted_and_rejected
from assay_proxy.web.metrics import VERSION
from assay_proxy.web.probes import why_not_ready
from assay_proxy.web.wire import RefusalError, answer, body_of, query_of
from assay_stratum.text import printable

log = structlog.get_logger()
Item = TypeVar("Item")

# Rows in one answer: encoding that many holds up miners for about a millisecond.
LARGEST_PAGE = 1000
SEARCHED_IN_A_TURN = 4000

_SORT_KEYS: dict[str, Callable[[WorkerState], Any]] = {
    **{field: attrgetter(field) for field in WorkerState.__struct_fields__},
    "worker": lambda state: state.worker.casefold(),
    "last_share": lambda state: state.last_share or 0,
}


class _Request(Struct, forbid_unknown_fields=True):
    pass


class _Page(_Request):
    offset: Annotated[int, Meta(ge=0)] = 0
    limit: Annotated[int, Meta(ge=0, le=LARGEST_PAGE)] = 100

    def of(self, items: list[Item]) -> list[Item]:
        return items[self.offset : self.offset + self.limit]


class _WorkerQuery(_Page):
    search: str = ""
    port: str | None = None
    sort: str = "hashrate"
    order: Literal["asc", "desc"] | None = None


class _HistoryQuery(_Request):
    span: Span = "hour"


class _Switch(_Request):
    upstream: str | None
    port: str | None = None


class _Disconnect(_Request):
    worker: str


def _summary(port: PortState) -> dict[str, object]:
    accepted, rejected = accepted_and_rejected(port.shares)
    fields = ("name", "algorithm", "listen", "device", "ready", "connections", "hashrate")
    counts = ("shares", "work", "blocks", "blocks_refused", "failovers", "gpu_fallbacks")
    summary = {field: getattr(port, field) for field in fields + counts}
    return summary | {"accepted": accepted, "rejected": rejected}


class Api:
    def __init__(self, control: Control, history: History, actions: Actions) -> None:
        self._control = control
        self._past = history
        self._actions = actions
        self._started = time.time()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/v1/status", self._status),
            web.get("/api/v1/history", self._history),
            web.get("/api/v1/workers", self._workers),
            web.get("/api/v1/upstreams", self._upstreams),
            web.get("/api/v1/blocks", self._blocks),
            web.get("/api/v1/findings", self._findings),
            web.post("/api/v1/upstreams/switch", self._switch),
            web.post("/api/v1/workers/disconnect", self._disconnect),
        ]

    async def _status(self, _: web.Request) -> web.Response:
        snapshot = await self._control.snapshot()
        return answer(
            {
                "version": VERSION,
                "time": time.time(),
                "started": self._started,
                "ready": why_not_ready(snapshot) is None,
                "stopping": snapshot.stopping,
                "ledger_failing": snapshot.ledger_failing,
                "reload_failed": snapshot.reload_failed,
                "actions": self._actions,
                "ports": [_summary(port) for port in snapshot.ports],
            }
        )

    async def _history(self, request: web.Request) -> web.Response:
        return answer(self._past.over(query_of(request, _HistoryQuery).span))

    async def _workers(self, request: web.Request) -> web.Response:
        query = query_of(request, _WorkerQuery)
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
        return answer({"total": len(found), "workers": query.of(found)})

    async def _upstreams(self, _: web.Request) -> web.Response:
        upstreams = [
            {"port": port.name} | msgspec.structs.asdict(upstream)
            for port in (await self._control.snapshot()).ports
            for upstream in port.upstreams
        ]
        return answer({"upstreams": upstreams})

    async def _blocks(self, _: web.Request) -> web.Response:
        return answer({"blocks": (await self._control.snapshot()).blocks[::-1]})

    async def _findings(self, request: web.Request) -> web.Response:
        page = query_of(request, _Page)
        findings = (await self._control.snapshot()).findings
        return answer({"total": len(findings), "findings": page.of(findings)})

    async def _switch(self, request: web.Request) -> web.Response:
        order = await body_of(request, _Switch)
        port = await self._only_port() if order.port is None else order.port
        if not await self._control.prefer_upstream(port, order.upstream):
            raise RefusalError(
                HTTPStatus.NOT_FOUND, "no such port and upstream; /api/v1/upstreams lists them"
            )
        log.info("upstream chosen over HTTP", port=port, upstream=order.upstream, by=request.remote)
        return answer({"port": port, "preferred": order.upstream})

    async def _only_port(self) -> str:
        ports = (await self._control.snapshot()).ports
        if len(ports) != 1:
            raise RefusalError(HTTPStatus.BAD_REQUEST, f"name the port: there are {len(ports)}")
        return ports[0].name

    async def _disconnect(self, request: web.Request) -> web.Response:
        worker = (await body_of(request, _Disconnect)).worker
        ended = await self._control.disconnect_worker(worker)
        if not ended:
            raise RefusalError(HTTPStatus.NOT_FOUND, "no worker of that name is connected")
        log.info("worker disconnected over HTTP", worker=printable(worker), by=request.remote)
        return answer({"disconnected": ended})
