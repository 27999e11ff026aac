"""The two ways in which a share can be real work and still miss, and how each is tested."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from typing import Literal

from assay_kernels import HashFunction
from assay_kernels.layouts import DIGEST_SIZE
from assay_stratum import target_of
from assay_validator.diagnosis.evidence import LUCKY_PROOF, WEAKEST_TEST, Fit, chance_of
from assay_validator.diagnosis.finding import Cause
from assay_validator.diagnosis.rejected_share import RejectedShare
from assay_validator.diagnosis.software import software_of

Words = str | Callable[[RejectedShare], str]
Headers = Callable[[RejectedShare], Iterable[bytes]]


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
    EPOCH = auto()
    """It may take seconds to build another epoch's cache."""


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

    headers: Headers
    _: KW_ONLY
    function: HashFunction | None = None
    digest_order: Literal["big", "little"] | None = None
    multiplier: float | None = None

    def test(self, share: RejectedShare) -> Fit | None:
        own = share.algorithm
        function, order = self.function or own.hash, self.digest_order or own.digest_order
        if share.has_proof and order == own.digest_order:
            return self._test_proof(share, function)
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
        best = min([int.from_bytes(digest[:DIGEST_SIZE], order) for digest in digests])
        return Fit(chance, best if best <= target else None)

    def _test_proof(self, share: RejectedShare, function: HashFunction) -> Fit | None:
        """A solution or a mix shows what was hashed. If it is right, that was the pool's header."""
        if not share.has_wrong_proof:
            return None
        headers = set(self.headers(share))
        if function == share.algorithm.hash:
            headers.discard(share.header)
        if not headers:
            return None
        proved = filter(share.is_proved_by, share.hash(function, headers))
        return Fit(LUCKY_PROOF, min(map(share.algorithm.value_of, proved), default=None))


@dataclass(frozen=True, eq=False)
class EasierTarget(Hypothesis):
    """The miner hashed the right header in the right way, but works to a lower difficulty."""

    difficulty: Callable[[RejectedShare], float]
    _: KW_ONLY
    stage: Stage = Stage.TARGET

    def test(self, share: RejectedShare) -> Fit | None:
        difficulty = self.difficulty(share)
        if share.has_wrong_proof or not 0 < difficulty < share.difficulty:
            return None
        target = share.target_of(difficulty)
        # Of the values that miss the pool's target, the part that meets this one.
        chance = (target - share.target) / ((1 << 256) - 1 - share.target)
        if not 0 < chance <= WEAKEST_TEST:
            return None
        return Fit(chance, share.value if share.value <= target else None)


def and_update(fix: str) -> Words:
    return lambda share: f"{fix} {software_of(share.history.agent).update}"


def is_slow(function: HashFunction) -> bool:
    """Whether each hash takes milliseconds, however many are done together."""
    return function.cpu_only or function.has_epochs


def hash_ahead(hypotheses: Iterable[Hypothesis], share: RejectedShare) -> None:
    """Saves most of the time that they take, if the pool's function is costly and has lanes."""
    function = share.algorithm.hash
    if function.costly and not is_slow(function):
        own = (each for each in hypotheses if isinstance(each, OtherHash))
        share.hash_ahead(list({header for each in own for header in each.headers(share)}))
