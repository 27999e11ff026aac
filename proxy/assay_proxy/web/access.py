"""Who may do what.

GET only reads. Every other method does work or changes state, and is an *action*:

- With a token configured, an action must carry it. A browser never adds it of its own accord,
  so no other page can act.
- Without one, actions are open on loopback and refused beyond it. On loopback the danger is the
  operator's own browser: another site may post to us (caught by Origin and Sec-Fetch-Site), or
  point its own name at 127.0.0.1 and so become our origin (caught by Host).
"""

import hmac
from http import HTTPStatus
from ipaddress import ip_address
from typing import Literal

from aiohttp import web
from aiohttp.typedefs import Handler

from assay_proxy.config.settings import Secret
from assay_proxy.web.wire import RefusalError

Actions = Literal["open", "token", "refused"]

# They tell nothing, and load balancers send them any Host.
_PROBES = ("/healthz", "/readyz")
_FORWARDING_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Real-IP")

_BROWSER_RULES = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _names_loopback(host_header: str) -> bool:
    host = host_header.lower()
    return _is_loopback(host[1:].partition("]")[0] if host[:1] == "[" else host.partition(":")[0])


def _raw(text: str) -> bytes:
    return text.strip().encode(errors="surrogateescape")


class Access:
    def __init__(self, host: str, token: Secret | None) -> None:
        self._token = _raw(token.reveal) if token else b""
        self.actions: Actions = (
            "token" if self._token else "open" if _is_loopback(host) else "refused"
        )

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if self.actions == "open" and request.path not in _PROBES:
            _require_loopback_name(request)
        if request.method not in ("GET", "HEAD"):
            self._permit_action(request)
        return await handler(request)

    def _permit_action(self, request: web.Request) -> None:
        if self.actions == "token":
            self._require_token(request)
        elif self.actions == "refused":
            raise _forbidden("HTTP listens beyond loopback, so this needs http_token to be set")
        elif any(name in request.headers for name in _FORWARDING_HEADERS):
            raise _forbidden("through a reverse proxy, this needs http_token to be set")
        elif _is_from_another_site(request):
            raise _forbidden("another web page may not do this")

    def _require_token(self, request: web.Request) -> None:
        scheme, _, offered = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(_raw(offered), self._token):
            raise RefusalError(
                HTTPStatus.UNAUTHORIZED,
                "this needs the header `Authorization: Bearer TOKEN`, with the right http_token",
                {"WWW-Authenticate": "Bearer"},
            )


def _forbidden(reason: str) -> RefusalError:
    return RefusalError(HTTPStatus.FORBIDDEN, reason)


def _require_loopback_name(request: web.Request) -> None:
    if not _names_loopback(request.headers.get("Host", "localhost")):
        raise _forbidden("use localhost or 127.0.0.1; any other name needs http_token to be set")


def _is_from_another_site(request: web.Request) -> bool:
    own = f"http://{request.headers.get('Host')}"
    site = request.headers.get("Sec-Fetch-Site", "none")
    return request.headers.get("Origin", own) != own or site not in ("same-origin", "none")


async def add_browser_rules(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_BROWSER_RULES)
