"""POST /api/v1/explain. Here bytes are only passed along; explainer.py reads them."""

import asyncio
from http import HTTPStatus

import structlog
from aiohttp import web

from assay_proxy.child import Child
from assay_proxy.config.live import LiveSettings
from assay_proxy.pipe import NoAnswerError
from assay_proxy.web import explainer
from assay_proxy.web.bodies import RETRY_SOON, TIMEOUT_SECONDS, receive
from assay_proxy.web.explainer import Explained, ExplainQuery, Requests
from assay_proxy.web.routes import Route
from assay_proxy.web.wire import RefusalError, query_of
from assay_proxy.world import World

log = structlog.get_logger()

# Requests being received or explained at once, which bounds the memory that bodies take.
MOST_REQUESTS = 16


class Explanation:
    def __init__(self, world: World, settings: LiveSettings) -> None:
        self._world = world
        self._settings = settings
        self._explainer: Child | None = None
        self._turn = asyncio.Lock()
        self._requests = 0

    def route(self) -> Route:
        summary = "Say why the shares in a log or a packet capture were rejected"
        return Route("POST", "explain", self._explain, summary, Explained, ExplainQuery, bytes)

    async def close(self) -> None:
        if self._explainer:
            child, self._explainer = self._explainer, None
            await child.close()

    async def _explain(self, request: web.Request) -> web.Response:
        query = query_of(request, ExplainQuery)
        if self._requests >= MOST_REQUESTS:
            reason = f"{MOST_REQUESTS} recordings are already being explained"
            raise RefusalError(HTTPStatus.TOO_MANY_REQUESTS, reason, RETRY_SOON)
        self._requests += 1
        try:
            body: list[bytes] = []
            await receive(request, body.append)
            status, reply = await self._take_turn(query, body)
        finally:
            self._requests -= 1
        if status is not HTTPStatus.OK:
            raise RefusalError(status, reply.decode())
        return web.Response(body=reply, content_type="application/json")

    async def _take_turn(self, query: ExplainQuery, body: list[bytes]) -> tuple[HTTPStatus, bytes]:
        async with self._turn:
            try:
                async with asyncio.timeout(TIMEOUT_SECONDS):
                    return await self._exchange(query, body)
            except (OSError, NoAnswerError) as error:
                log.error("the process that explains over HTTP failed", error=repr(error))
                await self.close()
                reason = "it could not be explained; the daemon's log says why"
                raise RefusalError(HTTPStatus.SERVICE_UNAVAILABLE, reason, RETRY_SOON) from None

    async def _exchange(self, query: ExplainQuery, body: list[bytes]) -> tuple[HTTPStatus, bytes]:
        if self._explainer is None or self._explainer.pipe.is_closed:
            await self.close()
            self._explainer = await Child.spawn(self._world, explainer.__name__)
        pipe = self._explainer.pipe
        for piece in body:
            pipe.call(Requests.add, piece)
            await pipe.drain()
        return await pipe.call(Requests.explain, query, self._settings.current.algorithms)
