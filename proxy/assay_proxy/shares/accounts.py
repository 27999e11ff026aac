"""A pool's connected miners, by the address in their logins."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from assay_proxy.config.names import address_in
from assay_proxy.shares.verdicts import Sender


class Accounts:
    def __init__(self) -> None:
        self._miners: dict[str, dict[Sender, None]] = {}
        self._own_addresses: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def miners_of(self, address: str) -> Iterable[Sender]:
        return self._miners.get(address, ())

    def own_addresses(self, chain: str) -> Iterable[str]:
        """Those that miners have named for a merged chain, the earliest first."""
        return self._own_addresses.get(chain, ())

    def join(self, miner: Sender, worker: str) -> None:
        miners = self._miners.setdefault(address_in(worker), {})
        if miner not in miners:
            miners[miner] = None
            self._count_own_addresses(miner, 1)

    def leave(self, miner: Sender) -> None:
        for address in set(map(address_in, miner.session.workers)) if self._miners else ():
            if miner in (miners := self._miners.get(address, {})):
                del miners[miner]
                self._count_own_addresses(miner, -1)
                if not miners:
                    del self._miners[address]

    def _count_own_addresses(self, miner: Sender, change: int) -> None:
        payee = miner.session.payee
        for chain, address in payee.merged if payee else ():
            counts = self._own_addresses[chain]
            counts[address] += change
            if not counts[address]:
                del counts[address]
            if not counts:
                del self._own_addresses[chain]
