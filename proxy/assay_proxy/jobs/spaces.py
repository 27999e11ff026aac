"""The kinds of search space: how an upstream connection's work is divided among miners.

The kind is chosen for each miner, from what its firmware needs. Miners share a connection only if
their spaces are equal.
"""

from collections.abc import Iterable
from functools import lru_cache
from math import inf
from typing import ClassVar, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from assay_proxy.config.settings import UpstreamSettings
from assay_proxy.jobs.extranonce import ExtranonceLayout, PoolExtranonce, region_of
from assay_proxy.jobs.records import WorkRecord
from assay_stratum.firmware import Division, Firmware

# With the longest tag, a fee and merged chains.
LONGEST_OWN_COINBASE = 320


class SearchSpace(Struct, frozen=True, gc=False, cache_hash=True):
    is_shared: ClassVar[bool] = True
    """If not, each miner has a connection of its own."""
    travels: ClassVar[bool] = False
    """Whether its layouts do, at pools that leave room for a prefix."""
    has_late_prefix: ClassVar[bool] = False
    """Whether a miner that has had no job takes a new extranonce, whatever it asked for."""
    takes_prefix: ClassVar[bool] = True
    """If not, its pools are asked first in the dialects that give none."""

    @property
    def region(self) -> bytes:
        """Where its prefixes begin, if they are kept apart from the other kinds'."""
        return b""

    def layout_for(
        self, pool: PoolExtranonce, others: Iterable[PoolExtranonce]
    ) -> ExtranonceLayout:
        """`others` are the pools to which its miners may be moved."""
        raise NotImplementedError

    def settings_for(self, upstream: UpstreamSettings) -> UpstreamSettings:
        """Those with which its connections are opened."""
        return upstream

    def history_of(self, record: WorkRecord) -> WorkRecord:
        """What the next job from this work must not repeat."""
        return record


class Coinbase(SearchSpace, frozen=True):
    """Each miner has a prefix in the coinbase, which has room for a salt too."""

    travels = True

    extranonce2_size: int

    def layout_for(
        self, pool: PoolExtranonce, others: Iterable[PoolExtranonce]
    ) -> ExtranonceLayout:
        sizes = [it.extranonce2_size for it in others]
        return ExtranonceLayout.plan(pool, self.extranonce2_size, sizes)


class ShortCoinbase(Coinbase, frozen=True):
    """The same for miners that have no room for the tag in the coinbases that Assay builds."""

    def settings_for(self, upstream: UpstreamSettings) -> UpstreamSettings:
        return replace(upstream, coinbase_tag="")


class NoncePrefix(SearchSpace, frozen=True):
    """Each miner has the top bytes of the nonce, which begin with the pool's."""

    longest: int

    @property
    def region(self) -> bytes:
        return region_of(self.longest)

    def layout_for(
        self, pool: PoolExtranonce, others: Iterable[PoolExtranonce]
    ) -> ExtranonceLayout:
        return ExtranonceLayout.extending(pool, self.longest)


class Whole(SearchSpace, frozen=True):
    """One miner has the pool's extranonce as it is."""

    is_shared = False

    def layout_for(
        self, pool: PoolExtranonce, others: Iterable[PoolExtranonce]
    ) -> ExtranonceLayout:
        return ExtranonceLayout.whole(pool)

    def settings_for(self, upstream: UpstreamSettings) -> UpstreamSettings:
        """The connection logs in under that miner's name alone."""
        return replace(upstream, connection_user=None)


class WholeNonce(Whole, frozen=True):
    """The same for a miner that takes a nonce prefix, which Assay gives it if the pool does not."""

    # A pool that gives its prefix after the login would do so again on a new connection.
    has_late_prefix = True

    longest: int

    @property
    def region(self) -> bytes:
        return region_of(self.longest)

    def layout_for(
        self, pool: PoolExtranonce, others: Iterable[PoolExtranonce]
    ) -> ExtranonceLayout:
        return ExtranonceLayout.extending(pool, 0 if pool.extranonce1 else self.longest)


class OwnNonces(Whole, frozen=True):
    """The miner's dialect has no prefix. It chooses its own nonces, so no work is old to it."""

    takes_prefix = False
    # If its pool turns out to give one, the miner is seated all the same, to be told why it cannot.
    has_late_prefix = True

    def history_of(self, record: WorkRecord) -> WorkRecord:
        return WorkRecord(record.identity, record.arrived_at)


class SpaceRules(NamedTuple):
    """What the choice needs of a port's settings."""

    unsplit: bool
    extranonce2_size: int | None
    has_nodes: bool


@lru_cache(maxsize=256)
def space_for(
    firmware: Firmware, rules: SpaceRules, rooms: frozenset[int] = frozenset()
) -> SearchSpace:
    """`rooms` are the sizes of extranonce2 that the miner's pools give."""
    match firmware.division:
        case Division.COINBASE if not rules.unsplit:
            is_tight = (firmware.longest_coinbase or inf) < LONGEST_OWN_COINBASE
            kind = ShortCoinbase if is_tight and rules.has_nodes else Coinbase
            if (size := rules.extranonce2_size) and size in firmware.usable_sizes:
                return kind(size)
            return kind(_best_size(firmware.shared_sizes, rooms))
        case Division.NONCE_PREFIX:
            return (WholeNonce if rules.unsplit else NoncePrefix)(firmware.longest_prefix)
        case Division.OWN_NONCES:
            return OwnNonces()
    return Whole()


def _best_size(sizes: tuple[int, ...], rooms: frozenset[int]) -> int:
    """The first that leaves a byte for a prefix and one for a salt, or else the smallest."""
    room = min((it for it in rooms if it > sizes[-1]), default=None)
    return next((it for it in sizes if room is None or it + 2 <= room), sizes[-1])
