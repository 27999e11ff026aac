"""Who may connect. A whole farm may share one address, so little is held against an address."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from ipaddress import IPv6Address, ip_address
from time import monotonic

import structlog

from assay_proxy.config.settings import Limits, Network

log = structlog.get_logger()

# Addresses whose offences are remembered; beyond this the oldest are pardoned.
MOST_OFFENDERS = 10_000


@lru_cache(maxsize=1024)
def plain_address(host: str) -> str:
    """The IPv4 form of what a dual-stack socket reports as ::ffff:a.b.c.d."""
    address = ip_address(host)
    return str((isinstance(address, IPv6Address) and address.ipv4_mapped) or address)


def is_listed(address: str, networks: Iterable[Network]) -> bool:
    return any(ip_address(address) in network.range for network in networks)


class Admission:
    def __init__(self, limits: Limits, is_mining: Callable[[str], bool]) -> None:
        self.limits, self._is_mining = limits, is_mining
        self.open = 0
        """Sockets accepted and not yet closed."""
        self._by_address: Counter[str] = Counter()
        self._strikes: dict[str, tuple[int, float]] = {}

    def enter(self, address: str) -> str | None:
        """Why the address is refused, or None, in which case `leave` must follow."""
        if self._strikes_of(address) >= self.limits.closes_to_ban:
            return "banned"
        if self._by_address[address] >= self.limits.connections_per_address:
            return "too-many"
        self._by_address[address] += 1
        return None

    def leave(self, address: str) -> None:
        self._by_address[address] -= 1
        if not self._by_address[address]:
            del self._by_address[address]

    def strike(self, address: str) -> None:
        """Count a connection that was closed for its errors."""
        if self._is_mining(address):
            return
        strikes = self._strikes_of(address) + 1
        self._strikes.pop(address, None)
        self._strikes[address] = strikes, monotonic()
        if len(self._strikes) > MOST_OFFENDERS:
            del self._strikes[next(iter(self._strikes))]
        if strikes == self.limits.closes_to_ban:
            log.warning("address banned", address=address, seconds=self.limits.ban_seconds)

    def _strikes_of(self, address: str) -> int:
        strikes, last = self._strikes.get(address, (0, 0.0))
        return strikes if monotonic() - last < self.limits.ban_seconds else 0
