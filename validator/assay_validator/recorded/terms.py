"""The terms that records state, each read once."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from assay_kernels import Algorithm, algorithm_named
from assay_stratum import dialect_of, difficulty_of, fields
from assay_stratum.dialects import Dialect
from assay_stratum.job import USUAL_VERSION_MASK
from assay_validator.diagnosis.multipliers import harder_factors
from assay_validator.shares import Terms, comparable


@dataclass(frozen=True, slots=True, eq=False)
class Coin:
    """An algorithm with a pool's multiplier. It is far quicker to look up than an `Algorithm`."""

    algorithm: Algorithm
    dialect: Dialect
    hardest: float
    """The difficulty of the value 1. That of any other is this divided by it."""
    excess: float
    """The least factor by which a miner's shares may be too hard through a mistake."""

    @classmethod
    def named(cls, name: str | None, multiplier: object, defined: Iterable[Algorithm]) -> "Coin":
        """Raises `UnknownAlgorithmError`, `MalformedError` or `msgspec.ValidationError`."""
        if name is None:
            raise missing("algorithm")
        algorithm = algorithm_named(name, defined)
        if multiplier is not None:
            multiplier = fields.positive_number("multiplier", multiplier)
            algorithm = replace(algorithm, multiplier=multiplier)
        hardest = difficulty_of(1, algorithm.multiplier)
        return cls(algorithm, dialect_of(algorithm), hardest, harder_factors(algorithm)[0])


class StatedTerms(Terms):
    __slots__ = ("coin", "extranonce2_size", "far_too_hard")

    def __init__(
        self,
        coin: Coin,
        difficulty: Any,
        target: str | int | None,
        extranonce1: str = "",
        extranonce2_size: int = 0,
        version_mask: str | None = None,
        has_version_bits: bool = False,
    ) -> None:
        """Raises `MalformedError` or `msgspec.ValidationError`."""
        self.coin, algorithm = coin, coin.algorithm
        first, self.extranonce2_size = coin.dialect.read_extranonce(extranonce1, extranonce2_size)
        if version_mask is not None:
            mask = fields.hex_number("version_mask", version_mask)
        else:
            mask = USUAL_VERSION_MASK if has_version_bits else 0
        if isinstance(target, str):
            target = fields.number_256("target", target)
        if target:
            difficulty = difficulty_of(target, algorithm.multiplier)
        elif difficulty is msgspec.UNSET:
            raise missing("difficulty")
        else:
            difficulty = fields.positive_number("difficulty", difficulty)
        super().__init__(algorithm, first, difficulty, mask, target=target)
        self.far_too_hard = comparable(int.from_bytes(self.target) // int(coin.excess))
        """Diagnosis has nothing to say of an accepted share whose value is above this."""


def missing(field: str) -> msgspec.ValidationError:
    return msgspec.ValidationError(f"Object missing required field `{field}`")
