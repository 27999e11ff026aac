"""The two ways in which a share can be real work and still miss, and how each is tested."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from typing import Literal

from assay_kernels import HashFunction
from assay_stratum import target_of
from assay_validator.diagnosis.evidence import WEAKEST_TEST, Fit, chance_of
from assay_validator.diagnosis.finding import Cause
from assay_validator.diagnosis.rejected_share import RejectedShare

Words = str | Callable[[RejectedShare], str]


class Stage(Enum):
    """Cheap and likely hypotheses are tried first, and the rest only if none of those fits well."""

    TARGET = auto()
    """It takes no hash."""
    LIKELY = auto()
    """A sibling of the pool's algorithm, or a variant of it."""
    COMMON = auto()
    """One of the few algorithms that most miners run."""
    HEADER = auto()
    """The pool's hash, of another header."""
    RARE = auto()
    """Any other algorithm."""
    SEARCH = auto()
    """It takes hundreds of hashes, or more."""
    SLOW = auto()
    """An algorithm that takes milliseconds for one hash."""


@dataclass(frozen=True, eq=False)
class Hypothesis(ABC):
    cause: Cause
    claim: Words
    """Completes "The miner ..."."""
    fix: Words
    _: KW_ONLY
    miner_algorithm: str | None = None
    fewest_shares: int = 1
    """Above 1 where another fault's shares often fit this hypothesis too."""
    stage: Stage = Stage.HEADER
    weight: float = 1
    """Its part of the risk of a false finding, relative to the others'."""

    @abstractmethod
    def test(self, share: RejectedShare) -> Fit | None:
        """None if this share can say nothing for or against it."""

    def words(self, share: RejectedShare) -> tuple[str, str]:
        claim, fix = (
            words if isinstance(words, str) else words(share) for words in (self.claim, self.fix)
        )
        return claim, fix


@dataclass(frozen=True, eq=False)
class OtherHash(Hypothesis):
    """The miner hashed other bytes, or in another way. What is left None is as the pool has it."""

    headers: Callable[[RejectedShare], Iterable[bytes]]
    _: KW_ONLY
    function: HashFunction | None = None
    digest_order: Literal["big", "little"] | None = None
    multiplier: float | None = None

    def test(self, share: RejectedShare) -> Fit | None:
        own = share.algorithm
        function, order = self.function or own.hash, self.digest_order or own.digest_order
        target = target_of(share.difficulty, self.multiplier or own.multiplier)
        if chance_of(target) > WEAKEST_TEST:
            return None
        headers = set(self.headers(share))
        if function == own.hash and order == own.digest_order:
            headers.discard(share.header)
        chance = len(headers) * chance_of(target)
        if not 0 < chance <= WEAKEST_TEST:
            return None
        digests = share.hash(function, headers)
        best = min([int.from_bytes(digest, order) for digest in digests])
        return Fit(chance, best if best <= target else None)


@dataclass(frozen=True, eq=False)
class EasierTarget(Hypothesis):
    """The miner hashed the right header in the right way, but works to a lower difficulty."""

    difficulty: Callable[[RejectedShare], float]
    _: KW_ONLY
    stage: Stage = Stage.TARGET

    def test(self, share: RejectedShare) -> Fit | None:
        difficulty = self.difficulty(share)
        if not 0 < difficulty < share.difficulty:
            return None
        target = share.target_of(difficulty)
        # Of the values that miss the pool's target, the part that meets this one.
        chance = (target - share.target) / ((1 << 256) - 1 - share.target)
        if not 0 < chance <= WEAKEST_TEST:
            return None
        return Fit(chance, share.value if share.value <= target else None)


def hash_ahead(hypotheses: Iterable[Hypothesis], share: RejectedShare) -> None:
    """Saves most of the time that they take, if the pool's function is costly and has lanes."""
    function = share.algorithm.hash
    if function.costly and not function.cpu_only:
        own = (each for each in hypotheses if isinstance(each, OtherHash))
        share.hash_ahead(list({header for each in own for header in each.headers(share)}))
