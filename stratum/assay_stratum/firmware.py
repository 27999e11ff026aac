"""What a miner's firmware needs of its pool, and the table of firmware that is known to differ."""

from enum import IntEnum, auto
from functools import lru_cache
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace


class Division(IntEnum):
    """How a miner can be kept apart from the others on a pool's connection."""

    COINBASE = auto()
    NONCE_PREFIX = auto()
    WHOLE = auto()
    """It can use a pool's extranonce only as it is."""
    OWN_NONCES = auto()
    """Its dialect has no prefix, so it chooses its own nonces."""


class Rounding(IntEnum):
    """Which difficulties a miner can work to."""

    NONE = auto()
    WHOLE = auto()
    POWER_OF_TWO = auto()


class Firmware(Struct, frozen=True, gc=False, cache_hash=True):
    dialect: str
    division: Division = Division.COINBASE
    longest_prefix: int = 0
    """With no coinbase: the longest extranonce1 that a proxy may make by adding to a pool's."""
    least_extranonce2: int = 0
    rounding: Rounding = Rounding.NONE
    stops_below_one: bool = False
    """Whether it submits nothing more, for good, once its difficulty has been below 1."""
    awaits_extranonce: bool = False
    """Whether it is told that only after its login."""
    ignores_new_extranonce: bool = False
    """Whether it is known to keep its first, whatever it asks for."""
    sends_whole_version: bool = False
    """If so, it agrees no mask."""

    def objection_to(self, extranonce1: bytes, extranonce2_size: int) -> str | None:
        if extranonce1 and self.division is Division.OWN_NONCES:
            return "the pool gives a nonce prefix, which eth-proxy cannot take: use EthereumStratum"
        if extranonce2_size < (wanted := self.least_extranonce2):
            return (
                f"it wants {wanted} bytes of extranonce, and extranonce2_size is {extranonce2_size}"
            )
        return None


class _Known(NamedTuple):
    dialects: tuple[str, ...]
    agents: tuple[str, ...]
    """Parts of its user agents, in lower case."""
    differences: dict[str, Any]


_KNOWN = (
    # Bitmain's firmware casts the difficulty to an integer, and at 0 it submits nothing more.
    _Known(
        ("bitcoin", "sia", "zcash", "ethereum-stratum"),
        ("bmminer", "antminer"),
        {"stops_below_one": True},
    ),
    _Known(("kaspa",), ("kaspa-miner",), {"dialect": "kaspa-miner"}),
    _Known(("kaspa",), ("bzminer",), {"dialect": "bzminer"}),
    _Known(
        ("kaspa",),
        ("iceriver", "icemining"),
        {"dialect": "iceriver", "rounding": Rounding.POWER_OF_TWO},
    ),
    _Known(
        ("kaspa",),
        ("godminer", "bitmain", "antminer"),
        {"dialect": "bitmain", "awaits_extranonce": False},
    ),
    _Known(("zcash",), ("nheqminer",), {"dialect": "nheqminer"}),
    # These put four bytes of each extranonce at fixed places, whatever sizes they are told.
    _Known(("decred",), ("cpuminer/1.", "decred-gominer/"), {"division": Division.WHOLE}),
    _Known(("kawpow",), ("kawpowminer",), {"ignores_new_extranonce": True}),
)


@lru_cache(maxsize=256)
def firmware_of(agent: str, usual: Firmware) -> Firmware:
    """`usual` is what its dialect's miners need when nothing more is known of them."""
    for known in _KNOWN:
        if usual.dialect in known.dialects and any(it in agent.lower() for it in known.agents):
            return replace(usual, **known.differences)
    return usual
