"""One record for each algorithm. Nothing else in Assay knows an algorithm by name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from assay_kernels.layouts import BITCOIN, HEADER_SIZE, SIA, CoinbaseHash, Layout

KNOWN_HEADER = bytes(range(HEADER_SIZE))


class UnknownAlgorithmError(ValueError):
    pass


@dataclass(frozen=True, slots=True)
class HashFunction:
    """A function from 80 bytes to 32: a kernel, and the one parameter that it takes."""

    kernel: str
    variant: int = 0
    description: str = field(default="", compare=False)
    costly: bool = field(default=False, compare=False)
    """Whether one hash takes so long that an event loop should not wait for it."""
    label: str = field(default="", compare=False)
    """What a finding calls a lookalike, which has no algorithm to be named after."""


@dataclass(frozen=True, slots=True)
class Algorithm:
    name: str
    hash: HashFunction
    known_answer: str
    """The digest of `KNOWN_HEADER`, in hex."""
    coinbase_hash: CoinbaseHash = CoinbaseHash.SHA256D
    layout: Layout = BITCOIN
    digest_order: Literal["big", "little"] = "little"
    multiplier: float = 1
    aliases: tuple[str, ...] = ()
    lookalikes: tuple[HashFunction, ...] = ()
    """Functions that miners have been known to run in place of `hash`."""


def blake256(rounds: int) -> HashFunction:
    description = f"BLAKE-256 with {rounds} round{'s' * (rounds > 1)}"
    return HashFunction("blake256", rounds, description, label=f"blake256r{rounds}")


_ANY_BLAKE256 = tuple(blake256(rounds) for rounds in range(1, 17))

_RECORDS = (
    Algorithm(
        "sha256d",
        HashFunction("sha256d", description="double SHA-256"),
        "852c98044fb00507122ff63bda7b529566348fc204f72b00dff1afd7b40501e4",
        aliases=("sha256", "bitcoin"),
    ),
    Algorithm(
        "scrypt",
        HashFunction("scrypt", description="scrypt", costly=True),
        "bc540a1a801df96e493005c71e010e2d387607fbf0fec416fd3c2645aa1ba9d2",
        multiplier=65536,
    ),
    Algorithm(
        "blakecoin",
        blake256(8),
        "9fec6acc5a18cff70add910dbe789b0d39a6ca3456aca5ee56f2282d1a8ac664",
        coinbase_hash=CoinbaseHash.SHA256,
        aliases=("blake256r8",),
        lookalikes=_ANY_BLAKE256,
    ),
    Algorithm(
        "vanilla",
        blake256(8),
        "9fec6acc5a18cff70add910dbe789b0d39a6ca3456aca5ee56f2282d1a8ac664",
        aliases=("blake256r8vnl",),
        lookalikes=_ANY_BLAKE256,
    ),
    Algorithm(
        "blake",
        blake256(14),
        "0e0825862e20f04262ceac23bd1ed7b954ec1a27eb8a25f9a9dd694f9db5b831",
        aliases=("blake256r14",),
        lookalikes=_ANY_BLAKE256,
    ),
    Algorithm(
        "quark",
        HashFunction("quark", description="the Quark chain"),
        "ae69759081f8ffa2913284f985c25eab7af8aaa39670419b03ac68afb3c75ece",
        aliases=("quarkcoin",),
        lookalikes=(
            HashFunction(
                "quark", 1, "the Quark chain with SHA-3 padding in Keccak", label="quark-sha3"
            ),
        ),
    ),
    Algorithm(
        "animecoin",
        HashFunction("animecoin", description="the Animecoin chain"),
        "17263b57e6e2bb93b78027c88b8cc02d5296c278c7dc9f8a6d3b1d55a7824a21",
        aliases=("anime",),
        lookalikes=(
            HashFunction(
                "animecoin",
                1,
                "the Animecoin chain with SHA-3 padding in Keccak",
                label="animecoin-sha3",
            ),
        ),
    ),
    Algorithm(
        "whirlpoolx",
        HashFunction("whirlpoolx", description="folded Whirlpool"),
        "e6770a62b184b88ee68f5a8aec959a7fe79e2d2e411aff037d70bdd6aa673c23",
        lookalikes=(
            HashFunction("whirlpoolx", 1, "Whirlpool without the fold", label="whirlpool"),
            HashFunction("whirlpoolx", 2, "Whirlpool-T without the fold", label="whirlpool-t"),
        ),
    ),
    Algorithm(
        "sia",
        HashFunction("blake2b", description="BLAKE2b-256"),
        "066de1009daca2b8390a9dc734bce547ac4e3cc4531645bb8b9cbc0070941d88",
        coinbase_hash=CoinbaseHash.SIA_LEAF,
        layout=SIA,
        digest_order="big",
    ),
)

ALGORITHMS: Mapping[str, Algorithm] = {algorithm.name: algorithm for algorithm in _RECORDS}
_BY_ANY_NAME = {name: record for record in _RECORDS for name in (record.name, *record.aliases)}


def algorithm_named(name: str) -> Algorithm:
    """Look an algorithm up by its name or an alias, in any case."""
    try:
        return _BY_ANY_NAME[name.strip().lower()]
    except KeyError:
        raise UnknownAlgorithmError(
            f"unknown algorithm {name[:40]!r}; choose from {', '.join(ALGORITHMS)}"
        ) from None
