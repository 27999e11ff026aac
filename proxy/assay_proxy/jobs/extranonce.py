"""How an upstream's extranonce2 is divided among miners.

    upstream extranonce2 = salt || prefix || the miner's extranonce2

With a coinbase, a miner is told only its prefix, as extranonce1. The upstream's extranonce1 and the
salt are folded into coinb1, so neither a change of pool nor a new salt disturbs the miner.

Where there is nothing to fold into, there is no salt. The upstream's extranonce1 is then passed
through, ahead of the prefix.
"""

from collections.abc import Iterable
from typing import Protocol

from msgspec import Struct

from assay_stratum.dialects.bitcoin import Extranonce

# Enough for 65,536 miners; a longer prefix would only fit fewer pools.
LONGEST_PREFIX = 2
# Those that Assay gives where a pool gives none, by their size. Rented hashrate takes only one
# byte, with which no longer prefix may then begin.
MACHINE_PREFIXES = {1: range(0xC0, 0x100), 2: range(0xC000)}


def region_of(longest_prefix: int) -> bytes:
    """The first of the prefixes of one byte, for miners that take no more."""
    return bytes(MACHINE_PREFIXES[1][:1]) if longest_prefix == 1 else b""


class PoolExtranonce(Protocol):
    """What a pool gives at the subscription, and what then holds for its work."""

    @property
    def extranonce1(self) -> bytes: ...

    @property
    def extranonce2_size(self) -> int: ...


class ExtranonceLayout(Struct, frozen=True, gc=False):
    prefix_size: int
    extranonce2_size: int
    passed_through: bytes | None = None
    """The upstream's extranonce1, unless that is folded into coinb1."""

    @classmethod
    def plan(
        cls, pool: PoolExtranonce, size: int, other_sizes: Iterable[int] = ()
    ) -> "ExtranonceLayout":
        """One that fits a coinbase, and if it can, the extranonce2 sizes of the other pools."""
        if pool.extranonce2_size <= size:
            return cls.whole(pool)
        room = min([pool.extranonce2_size, *(other for other in other_sizes if other > size)])
        # One of the spare bytes is kept for the salt, unless it is the only one.
        return cls(min(max(room - size - 1, 1), LONGEST_PREFIX), size)

    @classmethod
    def extending(cls, pool: PoolExtranonce, longest_extranonce1: int) -> "ExtranonceLayout":
        """One that adds to the pool's prefix, as far as there is room."""
        room = min(longest_extranonce1 - len(pool.extranonce1), pool.extranonce2_size)
        size = max(min(room, LONGEST_PREFIX), 0)
        return cls(size, pool.extranonce2_size - size, pool.extranonce1)

    @classmethod
    def whole(cls, pool: PoolExtranonce) -> "ExtranonceLayout":
        """The one miner gets the upstream's extranonce1, since some abort on an empty one."""
        return cls(0, pool.extranonce2_size, pool.extranonce1)

    @classmethod
    def folding(cls, extranonce: Extranonce) -> "ExtranonceLayout":
        """The one in which a miner keeps this extranonce at any pool."""
        return cls(len(extranonce[0]), extranonce[1])

    @property
    def slots(self) -> int:
        return 1 << 8 * self.prefix_size

    @property
    def start(self) -> bytes:
        """What every miner's extranonce1 begins with."""
        return self.passed_through or b""

    @property
    def miner_bytes(self) -> int:
        """The size of a miner's extranonce1 and extranonce2 together."""
        return len(self.start) + self.prefix_size + self.extranonce2_size

    @property
    def travels(self) -> bool:
        """Whether a miner's extranonce1 is the same at any pool."""
        return self.passed_through is None

    @property
    def is_machine_wide(self) -> bool:
        """Whether nothing but Assay's prefix keeps its miners from those of other connections."""
        return self.passed_through == b"" and self.prefix_size > 0

    @property
    def sample(self) -> Extranonce:
        """That of its first slot."""
        return self.start + bytes(self.prefix_size), self.extranonce2_size

    def salt_size(self, pool: PoolExtranonce) -> int:
        return pool.extranonce2_size - self.prefix_size - self.extranonce2_size

    def fits(self, pool: PoolExtranonce) -> bool:
        if self.travels:
            return self.salt_size(pool) >= 0
        return self.passed_through == pool.extranonce1 and self.salt_size(pool) == 0

    def folded(self, pool: PoolExtranonce, salt: bytes) -> bytes:
        """What is added to coinb1."""
        return pool.extranonce1 + salt if self.travels else b""
