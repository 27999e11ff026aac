"""Which logins a port takes."""

from fnmatch import fnmatchcase
from hmac import compare_digest

from assay_proxy.config.live import PortConfig
from assay_proxy.config.settings import PortSettings
from assay_stratum.server_events import Authorize


def why_unrouted(login: str, first_login: str | None, config: PortConfig) -> str | None:
    route = config.route_for(login)
    if route is None:
        return "no route takes this login"
    if first_login is not None and route != config.route_for(first_login):
        return "this login is for another route than the connection's first"
    return None


def why_refused(login: Authorize, port: PortSettings) -> str | None:
    patterns = port.allow_workers
    if patterns and not any(fnmatchcase(login.worker, pattern) for pattern in patterns):
        return "the name matches none of allow_workers"
    if port.miner_password is None:
        return None
    secret = port.miner_password.reveal.encode()
    candidates = (login.password, *login.password_parts)
    is_right = any(compare_digest(candidate.encode(), secret) for candidate in candidates)
    return None if is_right else "its password is not miner_password"
