"""Where a pool is, and the reading of every address that Assay is given."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit

from assay_stratum import key_text

_V2 = "stratum2+tcp"
_USES_TLS = {"stratum+tcp": False, "stratum+ssl": True, "stratum+tls": True, _V2: False}


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


@dataclass(frozen=True, slots=True)
class Url:
    """A part that is missing is empty, or None. If the text is no URL, all of them are."""

    scheme: str = ""
    host: str = ""
    port: int | None = None
    path: str = field(default="", repr=False)
    login: str | None = field(default=None, repr=False)
    """What stands before the @, with its escapes still in it."""

    @classmethod
    def parse(cls, text: str, default_scheme: str = "") -> "Url":
        scheme, has_scheme, rest = text.strip().partition("://")
        if not has_scheme:
            scheme, rest = default_scheme, scheme
        # The login goes first, since people paste passwords without escaping their / ? # and @.
        login, has_login, place = rest.rpartition("@")
        try:
            parts = urlsplit(f"//{place}")
            host, port = parts.hostname or "", parts.port
        except ValueError:
            return cls()
        return cls(scheme.lower(), host, port, parts.path, login if has_login else None)


@dataclass(frozen=True, slots=True)
class PoolAddress:
    host: str
    port: int
    tls: bool = False
    authority: bytes | None = None
    """The public key of a V2 pool. A V1 pool has none."""

    @classmethod
    def parse(cls, url: str) -> "PoolAddress":
        """Raises `ValueError`, which does not quote the URL: it might hold a password."""
        parts = Url.parse(url, "stratum+tcp")
        if not (parts.host and parts.port):
            raise ValueError("a pool's URL must be stratum+tcp://HOST:PORT, the port 1 to 65535")
        if parts.scheme not in _USES_TLS:
            raise ValueError(
                "a pool's URL must start with stratum+tcp://, stratum+ssl:// or stratum2+tcp://"
            )
        if parts.login is not None:
            raise ValueError("a pool's user and password do not go in its URL")
        authority = key_text.read_public(parts.path.strip("/")) if parts.scheme == _V2 else None
        if parts.scheme == _V2 and authority is None:
            raise ValueError(
                "a V2 pool's URL must end with its authority key, exactly as the pool gives it: "
                "stratum2+tcp://HOST:PORT/KEY"
            )
        return cls(parts.host, parts.port, _USES_TLS[parts.scheme], authority)

    def __str__(self) -> str:
        scheme = _V2 if self.authority else "stratum+ssl" if self.tls else "stratum+tcp"
        return f"{scheme}://{host_and_port(self.host, self.port)}"
