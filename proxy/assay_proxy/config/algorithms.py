"""The user's own algorithms: the `[[algorithms]]` tables."""

import re
from collections.abc import Iterable
from typing import Annotated, Literal

from msgspec import Meta, Struct

from assay_kernels import Algorithm, CoinbaseHash, chain_hash
from assay_kernels.algorithms.registry import BY_NAME_OR_ALIAS
from assay_stratum.text import printable

# It becomes the name of a folder, a label in metrics and a key in the ledger.
_NAME = re.compile("[a-z0-9][a-z0-9_-]{0,31}")


class AlgorithmSettings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    name: str
    chain: tuple[str, ...]
    multiplier: Annotated[float, Meta(gt=0, le=2**64)] = 1.0
    coinbase_hash: Literal["sha256d", "sha256", "sha3d"] = "sha256d"

    @property
    def algorithm(self) -> Algorithm:
        return Algorithm(
            self.name,
            chain_hash(self.chain),
            coinbase_hash=CoinbaseHash[self.coinbase_hash.upper()],
            multiplier=self.multiplier,
        )


def fault_in(definition: AlgorithmSettings, earlier: Iterable[AlgorithmSettings]) -> str | None:
    """What is wrong with it, beginning with the key."""
    name = definition.name
    if not _NAME.fullmatch(name):
        return (
            f"name: {printable(name, 40)!r} must be 1 to 32 letters, digits, - and _, "
            "and begin with a letter or a digit"
        )
    if taken := BY_NAME_OR_ALIAS.get(name):
        whose = "the name of a built-in algorithm"
        return f"name: {name} is {whose if name == taken.name else f'an alias of {taken.name}'}"
    if any(other.name == name for other in earlier):
        return f"name: {name} is defined twice"
    try:
        chain_hash(definition.chain)
    except ValueError as error:
        return f"chain: {printable(error, 600)}"
    return None


def algorithms_of(definitions: Iterable[AlgorithmSettings]) -> tuple[Algorithm, ...]:
    return tuple(definition.algorithm for definition in definitions)
