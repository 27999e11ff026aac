"""Hypotheses about a miner that runs another algorithm than the pool's, or a variant of it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from assay_kernels import ALGORITHMS, Algorithm, CoinbaseHash, siblings_of
from assay_validator.diagnosis.finding import Cause
from assay_validator.diagnosis.hypothesis import OtherHash, Stage, Words
from assay_validator.diagnosis.multipliers import MULTIPLIERS
from assay_validator.diagnosis.rejected_share import RejectedShare
from assay_validator.diagnosis.software import how_to_replace, how_to_run

# The weight of a hypothesis that takes two mistakes at once.
UNLIKELY = 1 / 8

# Most miners run one of these, so they are what reaches a wrong port most often.
_MOST_MINED = ("sha256d", "scrypt", "x11")
# What miners call these hashes when the coinbase is hashed twice, and the multiplier is 256.
_WITH_DOUBLE_COINBASE = {"groestl": "dmd-gr", "keccak": "keccakc"}
_COINBASE_HASHES = (CoinbaseHash.SHA256D, CoinbaseHash.SHA256, CoinbaseHash.SHA3D)


class _Candidate(NamedTuple):
    algorithm: Algorithm
    """Its name is the finding's `miner_algorithm`, and may be empty."""
    claim: str
    stage: Stage
    fix: Callable[[Algorithm, str], str] = how_to_run
    weight: float = 1
    multipliers: Iterable[float] = ()
    """Those that are tried besides its own and the pool's."""


def other_algorithms(own: Algorithm, defined: Iterable[Algorithm]) -> Iterator[OtherHash]:
    tried = {(own.hash, own.coinbase_hash, own.digest_order)}
    # Where two hash alike the earlier is kept, so that a supported algorithm is named.
    for candidate in (*_supported(own, defined), *_coinbase_hashes(own), *_lookalikes(own)):
        other = candidate.algorithm
        # A miner that can read the pool's jobs at all builds the pool's kind of header.
        coinbase_hash = other.coinbase_hash if other.layout is own.layout else own.coinbase_hash
        way = (other.hash, coinbase_hash, other.digest_order)
        if way in tried:
            continue
        tried.add(way)
        # It may have been told to scale its difficulty as the pool does.
        scaled = max(other.multiplier, own.multiplier)
        for multiplier in sorted({other.multiplier, scaled, *candidate.multipliers}):
            yield OtherHash(
                Cause.ALGORITHM,
                candidate.claim,
                _for_the_agent(candidate.fix),
                _with_coinbase_hash(coinbase_hash),
                function=other.hash,
                digest_order=other.digest_order,
                multiplier=multiplier,
                miner_algorithm=other.name or None,
                stage=candidate.stage,
                weight=candidate.weight if multiplier == other.multiplier else UNLIKELY,
            )


def with_coinbase(algorithms: Iterable[Algorithm]) -> list[Algorithm]:
    """The miners of any other cannot read a job that has one."""
    return [algorithm for algorithm in algorithms if algorithm.layout.has_coinbase]


def _for_the_agent(fix: Callable[[Algorithm, str], str]) -> Words:
    return lambda share: fix(share.algorithm, share.history.agent)


def _with_coinbase_hash(function: CoinbaseHash) -> Callable[[RejectedShare], list[bytes]]:
    return lambda share: [share.with_coinbase_hash(function)]


def _supported(own: Algorithm, defined: Iterable[Algorithm]) -> Iterator[_Candidate]:
    siblings = siblings_of(own)
    for other in with_coinbase((*ALGORITHMS.values(), *defined)):
        difference = (
            f"{other.coinbase_hash.value} of the coinbase"
            if other.hash == own.hash
            else other.hash.description
        )
        aside = "" if difference.lower() == other.name else f" ({difference})"
        claim = f"is hashing {other.name}{aside}, not {own.name}"
        if other in siblings:
            yield _Candidate(other, claim, Stage.LIKELY, multipliers=_disputed(other))
        elif other.hash.cpu_only:
            yield _Candidate(other, claim, Stage.SLOW)
        else:
            yield _Candidate(
                other, claim, Stage.COMMON if other.name in _MOST_MINED else Stage.RARE
            )


def _disputed(algorithm: Algorithm) -> tuple[int, ...]:
    """Software agrees on the multiplier of scrypt and its kin, which is above all of these."""
    return MULTIPLIERS if algorithm.multiplier <= MULTIPLIERS[-1] else ()


def _coinbase_hashes(own: Algorithm) -> Iterator[_Candidate]:
    for name, alias in _WITH_DOUBLE_COINBASE.items():
        if base := ALGORITHMS.get(name):
            other = replace(base, name="", coinbase_hash=CoinbaseHash.SHA256D, multiplier=256)
            claim = (
                f"is hashing {alias} ({name} with double SHA-256 of the coinbase), not {own.name}"
            )
            stage = Stage.LIKELY if base.family == own.family else Stage.RARE
            yield _Candidate(other, claim, stage)
    for coinbase_hash in _COINBASE_HASHES if own.coinbase_hash in _COINBASE_HASHES else ():
        claim = (
            f"hashes the coinbase with {coinbase_hash.value}, "
            f"but {own.name} takes {own.coinbase_hash.value}"
        )
        other = replace(own, name="", coinbase_hash=coinbase_hash)
        # No option selects this, so it is a flaw in the miner.
        yield _Candidate(other, claim, Stage.LIKELY, how_to_replace)


def _lookalikes(own: Algorithm) -> Iterator[_Candidate]:
    for base in (own, *with_coinbase(ALGORITHMS.values())):
        for function in base.lookalikes:
            other = replace(base, name=function.label, hash=function)
            claim = f"is hashing {function.description}, not {own.name} ({own.hash.description})"
            if function in own.lookalikes:
                yield _Candidate(other, claim, Stage.LIKELY, how_to_replace)
            else:
                yield _Candidate(other, claim, Stage.RARE, weight=UNLIKELY)
