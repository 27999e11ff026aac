"""Which logins a port takes."""

from fnmatch import fnmatchcase
from hmac import compare_digest

from assay_proxy.config.settings import PortSettings
from assay_stratum.server_events import Authorize


def may_mine(login: Authorize, port: PortSettings) -> bool:
    patterns = port.allow_workers
    if patterns and not any(fnmatchcase(login.worker, pattern) for pattern in patterns):
        return False
    if port.miner_password is None:
        return True
    secret = port.miner_password.reveal.encode()
    candidates = (login.password, *login.password_parts)
    return any(compare_digest(candidate.encode(), secret) for candidate in candidates)
