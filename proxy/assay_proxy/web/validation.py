"""POST /api/v1/validate and /explain. Here bytes are only passed along; checker.py reads them."""

import asyncio
from http import HTTPStatus

import structlog
from aiohttp import web

from assay_proxy.child import Child
from assay_proxy.config.live import LiveSettings
from assay_proxy.pipe import NoAnswerError
from assay_proxy.web import checker
from assay_proxy.web.routes import Route
from assay_proxy.web.wire import RefusalError, query_of
from assay_proxy.world import World
from assay_validator.recorded import CheckResult, ShareRecord

log = structlog.get_logger()

# Room for `checker.MOST_SHARES` records, each with the merkle branch of a full block.
LARGEST_BODY = 32 * 1024 * 1024
# Requests being received or judged at once, which bounds the memory that bodies take.
MOST_REQUESTS = 16
# Seconds for a body to arrive, and again for it to be judged.
TIMEOUT_SECONDS = 60

_RETRY_SOON = {"Retry-After": "1"}


async def _receive(request: web.Request) -> list[bytes]:
    """The body, in the pieces that it came in: joining them would hold up miners."""
    too_large = RefusalError(
        HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"a request may hold {LARGEST_BODY >> 20} MiB"
    )
    if (request.content_length or 0) > LARGEST_BODY:
        raise too_large
    pieces, size = [], 0
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            async for piece in request.content.iter_any():
                pieces.append(piece)
                size += len(piece)
                if size > LARGEST_BODY:
                    raise too_large
    except TimeoutError:
        raise RefusalError(HTTPStatus.REQUEST_TIMEOUT, "the body did not arrive") from None
    return pieces


class Validation:
    def __init__(self, world: World, settings: LiveSettings) -> None:
        self._world = world
        self._settings = settings
        self._checker: Child | None = None
        self._turn = asyncio.Lock()
        self._requests = 0

    def routes(self) -> list[Route]:
        return [
            Route(
                "POST",
                "validate",
                self._validate,
                "Judge shares. JSON Lines are taken too, and are answered in kind.",
                list[CheckResult],
                body=list[ShareRecord],
            ),
            Route(
                "POST",
                "explain",
                self._explain,
                "Say why the shares in a log or a packet capture were rejected",
                checker.Explained,
                checker.ExplainQuery,
                bytes,
            ),
        ]

    async def close(self) -> None:
        if self._checker:
            child, self._checker = self._checker, None
            await child.close()

    async def _validate(self, request: web.Request) -> web.Response:
        reply = await self._ask(request, None)
        kind = "application/json" if reply.startswith(b"[") else "application/x-ndjson"
        return web.Response(body=reply, content_type=kind)

    async def _explain(self, request: web.Request) -> web.Response:
        reply = await self._ask(request, query_of(request, checker.ExplainQuery))
        return web.Response(body=reply, content_type="application/json")

    async def _ask(self, request: web.Request, query: checker.ExplainQuery | None) -> bytes:
        if self._requests >= MOST_REQUESTS:
            reason = f"{MOST_REQUESTS} requests are already being validated"
            raise RefusalError(HTTPStatus.TOO_MANY_REQUESTS, reason, _RETRY_SOON)
        self._requests += 1
        try:
            body = await _receive(request)
            status, reply = await self._judge(query, body)
        finally:
            self._requests -= 1
        if status is not HTTPStatus.OK:
            raise RefusalError(status, reply.decode())
        return reply

    async def _judge(
        self, query: checker.ExplainQuery | None, body: list[bytes]
    ) -> tuple[HTTPStatus, bytes]:
        async with self._turn:
            try:
                async with asyncio.timeout(TIMEOUT_SECONDS):
                    return await self._exchange(query, body)
            except (OSError, NoAnswerError) as error:
                log.error("the process that validates over HTTP failed", error=repr(error))
                await self.close()
                reason = "validation failed; the daemon's log says why"
                raise RefusalError(HTTPStatus.SERVICE_UNAVAILABLE, reason, _RETRY_SOON) from None

    async def _exchange(
        self, query: checker.ExplainQuery | None, body: list[bytes]
    ) -> tuple[HTTPStatus, bytes]:
        if self._checker is None or self._checker.pipe.is_closed:
            await self.close()
            self._checker = await Child.spawn(self._world, checker.__name__)
        pipe, settings = self._checker.pipe, self._settings.current
        for piece in body:
            pipe.call(checker.Requests.add, piece)
            await pipe.drain()
        if query is None:
            return await pipe.call(checker.Requests.validate, settings.device, settings.algorithms)
        return await pipe.call(checker.Requests.explain, query, settings.algorithms)
