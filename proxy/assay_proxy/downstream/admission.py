"""Who may connect. A whole farm may share one address, so little is held against an address."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from functools import lru_cache, partial
from ipaddress import IPv6Address, ip_address

import structlog
from cachetools import LRUCache

from assay_proxy.config.live import LiveSettings
from assay_proxy.config.settings import AddressRange, UpstreamSettings
from assay_proxy.world import World

log = structlog.get_logger()

DISCONNECT_CAUSES = (
    "bad-frame",
    "bad-opening",
    "banned",
    "errors",
    "handshake-timeout",
    "idle",
    "long-line",
    "no-route",
    "no-upstream",
    "not-allowed",
    "not-reading",
    "operator",
    "reseated",
    "unfit-work",
    "too-many",
    "upgrade",
)
# Addresses whose errors and closes are remembered; beyond this the oldest are forgotten.
MOST_ADDRESSES = 10_000
# Errors fade at this rate, so the limits are on bursts; a steady rate settles at 14 s' worth.
ERROR_HALF_LIFE = 10
# A handshake and a few stale shares count for less than this, and are not carried over.
FEWEST_ERRORS_CARRIED = 25
# Descriptors that miners may not take, so that the ledger and HTTP always have some.
RESERVED_DESCRIPTORS = 64
# More are kept for each connection to a pool, and for each to a node, whose calls overlap.
RESERVED_FOR_A_POOL, RESERVED_FOR_A_NODE = 1, 4
# A group with one pool connection may at any time need another, for its backup.
FEWEST_FOR_A_GROUP = 2


def faded(errors: float, seconds: float) -> float:
    left: float = errors * 0.5 ** (seconds / ERROR_HALF_LIFE)
    return left if left >= 2 else 0.0


@lru_cache(maxsize=1024)
def plain_address(host: str) -> str:
    """The IPv4 form of what a dual-stack socket reports as ::ffff:a.b.c.d."""
    address = ip_address(host)
    return str((isinstance(address, IPv6Address) and address.ipv4_mapped) or address)


def is_listed(address: str, networks: Iterable[AddressRange]) -> bool:
    return any(ip_address(address) in network.range for network in networks)


class Disconnects:
    """The connections that one port has ended or refused."""

    def __init__(self, port: str) -> None:
        self.by_cause = dict.fromkeys(DISCONNECT_CAUSES, 0)
        self._port = port

    def count(self, cause: str, address: str, **details: str) -> None:
        self.by_cause[cause] += 1
        log.info("miner turned away", port=self._port, address=address, cause=cause, **details)


class Admission:
    """One serves all the ports of a process."""

    def __init__(
        self, world: World, settings: LiveSettings, is_mining: Callable[[str], bool]
    ) -> None:
        """`is_mining` says whether an address has a good miner, which a ban would hurt."""
        self._clock = world.clock
        self._settings = settings
        self._is_mining = is_mining
        descriptors = world.sockets.limit
        self._descriptors = max(descriptors - RESERVED_DESCRIPTORS, descriptors // 2)
        self._by_group: dict[Hashable, int] = {}
        self._sockets = 0
        self._by_address: Counter[str] = Counter()
        self._strikes: LRUCache[str, tuple[int, float]] = LRUCache(MOST_ADDRESSES)
        self._errors: LRUCache[str, tuple[float, float]] = LRUCache(MOST_ADDRESSES)

    def reserve_for(self, upstream: UpstreamSettings, group: Hashable) -> Callable[[], None]:
        """Call for each of a group's connections. What it returns gives the descriptors back."""
        wanted = RESERVED_FOR_A_NODE if upstream.is_node else RESERVED_FOR_A_POOL
        self._reserve(group, wanted)
        return partial(self._reserve, group, -wanted)

    def _reserve(self, group: Hashable, change: int) -> None:
        if before := self._by_group.pop(group, 0):
            self._descriptors += max(before, FEWEST_FOR_A_GROUP)
        if after := before + change:
            self._by_group[group] = after
            self._descriptors -= max(after, FEWEST_FOR_A_GROUP)

    def take_socket(self) -> bool:
        """If this is true, `give_back_socket` or `leave` must follow."""
        if (
            self._sockets >= self._settings.current.limits.connections
            or self._sockets >= self._descriptors
        ):
            return False
        self._sockets += 1
        return True

    def give_back_socket(self) -> None:
        self._sockets -= 1

    def enter(self, address: str) -> str | None:
        """Why the address is refused, or None, in which case `leave` must follow."""
        if self._strikes_of(address) >= self._settings.current.limits.closes_to_ban:
            return "banned"
        if self._by_address[address] >= self._settings.current.limits.connections_per_address:
            return "too-many"
        self._by_address[address] += 1
        return None

    def readmit(self, address: str) -> None:
        """For a miner that was there before an upgrade. `leave` must follow."""
        self._sockets += 1
        self._by_address[address] += 1

    def errors_of(self, address: str) -> float:
        """What a new connection starts with, so that reconnecting is no way round the limits."""
        if address not in self._errors:
            return 0.0
        errors, noted_at = self._errors[address]
        return faded(errors, self._clock.monotonic() - noted_at)

    def leave(self, address: str, errors: float = 0.0) -> None:
        self.give_back_socket()
        self._by_address[address] -= 1
        if not self._by_address[address]:
            del self._by_address[address]
        self.carry_over(address, errors)

    def carry_over(self, address: str, errors: float) -> None:
        """A miner has ended with these errors."""
        # The larger is kept and not the sum, or a farm's few errors each would add up. Errors that
        # have closed a connection are settled by its strike.
        if FEWEST_ERRORS_CARRIED <= errors <= self._settings.current.limits.errors_to_close:
            self._errors[address] = max(errors, self.errors_of(address)), self._clock.monotonic()

    def strike(self, address: str) -> None:
        """Count a connection that was closed for its errors."""
        self._errors.pop(address, None)
        if self._is_mining(address):
            return
        strikes = self._strikes_of(address) + 1
        self._strikes[address] = strikes, self._clock.monotonic()
        if strikes == self._settings.current.limits.closes_to_ban:
            log.warning(
                "address banned", address=address, seconds=self._settings.current.limits.ban_seconds
            )

    def _strikes_of(self, address: str) -> int:
        if address not in self._strikes:
            return 0
        strikes, last = self._strikes[address]
        return (
            strikes
            if self._clock.monotonic() - last < self._settings.current.limits.ban_seconds
            else 0
        )
