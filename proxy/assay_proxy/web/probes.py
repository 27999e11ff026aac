"""/healthz and /readyz, for supervisors and load balancers."""

from aiohttp import web

from assay_proxy.snapshot import Control, Snapshot


def why_not_ready(snapshot: Snapshot, port: str | None = None) -> str | None:
    """None if miners should be sent here: to `port` or, without one, to any of the ports.

    One port's dead pool must not take the other ports out of a load balancer.
    """
    if snapshot.stopping:
        return "stopping"
    ports = [state for state in snapshot.ports if port in (None, state.name)]
    if port is not None and not ports:
        return "no port has that name"
    if ports and not any(state.ready for state in ports):
        return "no upstream has work"
    return None


class Probes:
    def __init__(self, control: Control) -> None:
        self._control = control

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/healthz", self._health), web.get("/readyz", self._readiness)]

    async def _health(self, _: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def _readiness(self, request: web.Request) -> web.Response:
        reason = why_not_ready(await self._control.snapshot(), request.query.get("port"))
        return web.Response(text=f"{reason or 'ready'}\n", status=503 if reason else 200)
