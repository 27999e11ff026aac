"""The kinds of value that a setting can have, besides text, numbers and paths."""

import re
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_network
from urllib.parse import unquote

from assay_stratum.address import Url, host_and_port

_ENDPOINT_FORM = "must be HOST:PORT, such as 0.0.0.0:3333 or [::]:3333"
_NODE_FORM = "a node's URL must be http://USER:PASS@HOST:PORT, the port 1 to 65535"
_HASHRATE = re.compile(r"(\d+\.?\d*(?:e\+?\d\d?)?) *([kmgtpe]?)(?:h(?:/?s)?)?")


class Secret:
    """Text that no log or traceback shows."""

    def __init__(self, text: str) -> None:
        self.reveal = text

    def __repr__(self) -> str:
        return "***"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Secret) and self.reveal == other.reveal

    def __hash__(self) -> int:
        return hash(self.reveal)


class Endpoint:
    """An address to listen on, written HOST:PORT. The host defaults to 127.0.0.1."""

    def __init__(self, text: str) -> None:
        url = Url.parse(text if ":" in text else f":{text.strip()}")
        if url.port is None or url.scheme or url.login is not None:
            raise ValueError(_ENDPOINT_FORM)
        self.host = url.host or "127.0.0.1"
        self.port = url.port

    def __repr__(self) -> str:
        return host_and_port(self.host, self.port)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Endpoint) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))


class AddressRange:
    """An address, or a range in CIDR form."""

    def __init__(self, text: str) -> None:
        self.range: IPv4Network | IPv6Network = ip_network(text.strip(), strict=False)

    def __repr__(self) -> str:
        return str(self.range)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AddressRange) and self.range == other.range

    def __hash__(self) -> int:
        return hash(self.range)


class Hashrate(float):
    """Hashes a second, written as a number or as 110 TH/s."""

    @classmethod
    def parse(cls, text: str) -> "Hashrate":
        match = _HASHRATE.fullmatch(text.strip().lower())
        if not (match and float(match[1])):
            raise ValueError('must be a hashrate, such as "110 TH/s"')
        return cls(float(match[1]) * 1000 ** " kmgtpe".index(match[2] or " "))


@dataclass(frozen=True, slots=True)
class NodeAddress:
    scheme: str
    host: str
    port: int
    path: str
    login: Secret | None
    """USER:PASS, if the URL has them."""

    @classmethod
    def parse(cls, url: str) -> "NodeAddress":
        """Raises `ValueError`, which does not quote the URL: it might hold a password."""
        parts = Url.parse(url)
        if not (parts.host and parts.port and parts.scheme in ("http", "https")):
            raise ValueError(_NODE_FORM)
        secret = Secret(unquote(parts.login)) if parts.login else None
        return cls(parts.scheme, parts.host, parts.port, parts.path or "/", secret)

    def __str__(self) -> str:
        """Without the path, in which hosted nodes carry their keys."""
        return f"{self.scheme}://{host_and_port(self.host, self.port)}"
