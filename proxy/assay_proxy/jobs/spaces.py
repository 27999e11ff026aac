"""The kinds of search space: how an upstream connection's work is divided among miners.

The kind is chosen for each miner, from what its firmware needs. Miners share a connection only if
their spaces are equal.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import ClassVar

from msgspec import Struct

from assay_proxy.config.settings import PortSettings
from assay_proxy.jobs.extranonce import TIGHT_EXTRANONCE2, ExtranonceLayout, PoolExtranonce
from assay_proxy.jobs.records import WorkRecord
from assay_stratum.firmware import Division, Firmware


class SearchSpace(Struct, frozen=True, gc=False, cache_hash=True):
    is_shared: ClassVar[bool] = True
    """If not, each miner has a connection of its own."""
    travels: ClassVar[bool] = False
    """Whether its layouts do, at pools that leave room for a prefix."""
    has_late_prefix: ClassVar[bool] = False
    """Whether a miner that has had no job takes a new extranonce, whatever it asked for."""

    def layout_for(
        self, pool: PoolExtranonce, port: PortSettings, others: Iterable[PoolExtranonce]
    ) -> ExtranonceLayout:
        """`others` are the pools to which its miners may be moved."""
        raise NotImplementedError

    def least_extranonce2(self, port: PortSettings) -> int:
        """A pool that leaves less is of no use."""
        return port.extranonce2_size or 0

    def history_of(self, record: WorkRecord) -> WorkRecord:
        """What the next job from this work must not repeat."""
        return record


class Coinbase(SearchSpace, frozen=True):
    """Each miner has a prefix in the coinbase, which has room for a salt too."""

    travels = True

    def layout_for(
        self, pool: PoolExtranonce, port: PortSettings, others: Iterable[PoolExtranonce]
    ) -> ExtranonceLayout:
        return ExtranonceLayout.plan(
            pool, port.extranonce2_size, [it.extranonce2_size for it in others]
        )

    def least_extranonce2(self, port: PortSettings) -> int:
        if port.route:
            # Such a port gives a miner its prefix before it knows the pool, so each must have room.
            return (port.extranonce2_size or TIGHT_EXTRANONCE2) + 1
        return port.extranonce2_size or 1


class NoncePrefix(SearchSpace, frozen=True):
    """Each miner has the top bytes of the nonce, which begin with the pool's."""

    longest: int

    def layout_for(
        self, pool: PoolExtranonce, port: PortSettings, others: Iterable[PoolExtranonce]
    ) -> ExtranonceLayout:
        return ExtranonceLayout.extending(pool, self.longest)


class Whole(SearchSpace, frozen=True):
    """One miner has the pool's extranonce as it is."""

    is_shared = False

    def layout_for(
        self, pool: PoolExtranonce, port: PortSettings, others: Iterable[PoolExtranonce]
    ) -> ExtranonceLayout:
        return ExtranonceLayout.whole(pool)


class WholeNonce(Whole, frozen=True):
    """The same for a miner that takes a nonce prefix, which Assay gives it if the pool does not."""

    # A pool that gives its prefix after the login would do so again on a new connection.
    has_late_prefix = True

    longest: int

    def layout_for(
        self, pool: PoolExtranonce, port: PortSettings, others: Iterable[PoolExtranonce]
    ) -> ExtranonceLayout:
        return ExtranonceLayout.extending(pool, 0 if pool.extranonce1 else self.longest)


class OwnNonces(Whole, frozen=True):
    """The miner's dialect has no prefix. It chooses its own nonces, so no work is old to it."""

    def history_of(self, record: WorkRecord) -> WorkRecord:
        return WorkRecord(record.identity, record.arrived_at)


@lru_cache(maxsize=256)
def space_for(firmware: Firmware, unsplit: bool) -> SearchSpace:
    match firmware.division:
        case Division.COINBASE if not unsplit:
            return Coinbase()
        case Division.NONCE_PREFIX:
            return (WholeNonce if unsplit else NoncePrefix)(firmware.longest_prefix)
        case Division.OWN_NONCES:
            return OwnNonces()
    return Whole()
