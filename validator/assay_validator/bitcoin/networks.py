"""What an address tells of its network when there is no node to ask."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from math import inf

from assay_stratum.difficulty import network_difficulty
from assay_validator.bitcoin.addresses import (
    AddressError,
    AddressFormats,
    possible_scripts,
    version_or_prefix,
)
from assay_validator.bitcoin.cash_addresses import cash_script

COIN = 100_000_000
FIRST_SUBSIDY = 50 * COIN


@dataclass(frozen=True, slots=True)
class KnownNetwork:
    name: str
    ticker: str
    algorithm: str
    formats: AddressFormats
    halving_interval: int = 0
    telling_difficulty: float = inf
    """Other chains use the same algorithm and addresses, but none is this hard to mine."""

    def has_difficulty(self, nbits: int) -> bool:
        return network_difficulty(nbits) >= self.telling_difficulty

    def subsidy_at(self, height: int) -> int:
        return FIRST_SUBSIDY >> height // self.halving_interval


def _formats(key: int, scripts: set[int], prefix: str) -> AddressFormats:
    return AddressFormats(frozenset([key]), frozenset(scripts), prefix, has_taproot=True)


# Bitcoin's difficulty first passed 2e13 in 2021, and Bitcoin Cash's was 4.4e11 in 2026. Litecoin's
# was 1.8e7 in 2022.
NETWORKS = (
    KnownNetwork("Bitcoin", "BTC", "sha256d", _formats(0x00, {0x05}, "bc"), 210_000, 2e13),
    KnownNetwork("Bitcoin's testnet", "tBTC", "sha256d", _formats(0x6F, {0xC4}, "tb")),
    KnownNetwork("Bitcoin's regtest", "tBTC", "sha256d", _formats(0x6F, {0xC4}, "bcrt")),
    KnownNetwork("Litecoin", "LTC", "scrypt", _formats(0x30, {0x32, 0x05}, "ltc"), 840_000, 1e7),
    KnownNetwork("Litecoin's testnet", "tLTC", "scrypt", _formats(0x6F, {0x3A, 0xC4}, "tltc")),
    KnownNetwork("Litecoin's regtest", "tLTC", "scrypt", _formats(0x6F, {0x3A, 0xC4}, "rltc")),
)


@lru_cache(maxsize=1024)
def network_of(address: str, algorithm: str) -> KnownNetwork | None:
    """The first that writes addresses so. A fork of it may too."""
    # Unrelated chains share the versions of base58 addresses, but not the prefixes of bech32 ones.
    is_bech32 = isinstance(version_or_prefix(address), str)
    for network in NETWORKS:
        with suppress(AddressError):
            if (is_bech32 or network.algorithm == algorithm) and network.formats.script_of(address):
                return network
    return None


def scripts_of(address: str, algorithm: str) -> frozenset[bytes]:
    """The scripts that count as paying `address`. Raises `AddressError`."""
    if network := network_of(address, algorithm):
        return frozenset([network.formats.script_of(address)])
    script = cash_script(address)
    return frozenset([script]) if script else possible_scripts(address)
