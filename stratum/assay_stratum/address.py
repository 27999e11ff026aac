"""Where a pool is."""

from dataclasses import dataclass
from urllib.parse import urlsplit

_USES_TLS = {"stratum+tcp": False, "stratum+ssl": True, "stratum+tls": True}


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


@dataclass(frozen=True, slots=True)
class PoolAddress:
    host: str
    port: int
    tls: bool = False

    @classmethod
    def parse(cls, url: str) -> "PoolAddress":
        """Raises `ValueError`, which does not quote the URL: it might hold a password."""
        url = url.strip()
        try:
            parts = urlsplit(url if "://" in url else f"stratum+tcp://{url}")
            host, port = parts.hostname, parts.port
        except ValueError:
            host = port = None
        if not host or not port:
            raise ValueError("a pool's URL must be stratum+tcp://HOST:PORT, the port 1 to 65535")
        if parts.scheme not in _USES_TLS:
            raise ValueError("a pool's URL must start with stratum+tcp:// or stratum+ssl://")
        if parts.username is not None:
            raise ValueError("a pool's user and password do not go in its URL")
        return cls(host, port, _USES_TLS[parts.scheme])

    def __str__(self) -> str:
        return f"stratum+{'ssl' if self.tls else 'tcp'}://{host_and_port(self.host, self.port)}"
