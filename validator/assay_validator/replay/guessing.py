"""Finds from a sample of shares which algorithm the pool accepts, or else the miner computes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import Enum, auto
from math import isclose
from typing import NamedTuple

from assay_kernels import ALGORITHMS, Algorithm
from assay_validator.diagnosis import Cause, Finding, Investigation
from assay_validator.diagnosis.catalogue import MULTIPLIERS
from assay_validator.diagnosis.evidence import bits_above_luck, chance_of
from assay_validator.diagnosis.pool_words import difficulty_reached
from assay_validator.replay.exchange import Exchange
from assay_validator.replay.hashing import Hashing
from assay_validator.shares import Verdict

SAMPLE_SIZE = 200
# Bad shares that are tried under each algorithm, if no share is good under any.
MOST_EXAMINED = 24
# Luck would pick a wrong algorithm about once in 1,000 times. A finding needs its own proof.
CONVINCING_BITS = 14
# A pool quotes a difficulty to three digits, which luck matches about once in 100 times.
QUOTE_TOLERANCE = 0.006
FEWEST_QUOTES = 3


class Basis(Enum):
    GIVEN = auto()
    POOL = auto()
    """The pool's answers agree with it."""
    MINER = auto()
    """The miner computes it, or means to."""
    FAULT = auto()
    """It may be neither's, but the miner's fault shows under it."""


class Choice(NamedTuple):
    algorithm: Algorithm
    basis: Basis

    @property
    def algorithms_tried(self) -> int:
        return 1 if self.basis is Basis.GIVEN else len(ALGORITHMS)


def choose_algorithm(sample: Sequence[Exchange], multiplier: float | None) -> Choice | None:
    usual = [replace(it, multiplier=multiplier or it.multiplier) for it in ALGORITHMS.values()]
    verdicts = {algorithm: _verdicts(algorithm, sample) for algorithm in usual}
    accepted = [exchange for exchange in sample if exchange.is_accepted]
    if algorithm := _best(usual, accepted) or _quoted(verdicts):
        return Choice(algorithm, Basis.POOL)
    if not multiplier and (algorithm := _best(_with_other_multipliers(usual), accepted)):
        return Choice(algorithm, Basis.POOL)
    if algorithm := _best(usual, sample, least_part=0):
        return Choice(algorithm, Basis.MINER)
    return _with_a_finding(verdicts)


def _verdicts(algorithm: Algorithm, sample: Iterable[Exchange]) -> list[tuple[Exchange, Verdict]]:
    hashing = Hashing(algorithm)
    judged = ((exchange, hashing.verdict(exchange)) for exchange in sample)
    return [(exchange, verdict) for exchange, verdict in judged if verdict and verdict.value]


def _with_other_multipliers(algorithms: list[Algorithm]) -> list[Algorithm]:
    return [replace(it, multiplier=it.multiplier * f) for it in algorithms for f in MULTIPLIERS]


def _best(
    algorithms: list[Algorithm], sample: Sequence[Exchange], least_part: float = 0.5
) -> Algorithm | None:
    """That under which the shares show the most work. At least `least_part` of them must."""
    bits = {it: _bits_of_work(_verdicts(it, sample), least_part) for it in algorithms}
    best = max(algorithms, key=bits.__getitem__)
    return best if bits[best] >= CONVINCING_BITS else None


def _bits_of_work(verdicts: list[tuple[Exchange, Verdict]], least_part: float) -> float:
    # One lucky share, sent again and again, is still one share.
    targets = {it.value: (it.share.terms.easier or it.share.terms).target for _, it in verdicts}
    passed = sum(value <= target for value, target in targets.items())
    luck = sum(chance_of(int.from_bytes(target)) for target in targets.values())
    is_enough = passed >= least_part * len(targets)
    return bits_above_luck(passed, len(targets) - passed, luck) if is_enough else 0


def _quoted(verdicts: dict[Algorithm, list[tuple[Exchange, Verdict]]]) -> Algorithm | None:
    """That by which the shares have the difficulties that the pool says they have."""
    for algorithm, judged in verdicts.items():
        matches = {
            verdict.value: isclose(quoted, verdict.share_difficulty or 0, rel_tol=QUOTE_TOLERANCE)
            for exchange, verdict in judged
            if exchange.reply and (quoted := difficulty_reached(exchange.reply.text))
        }
        if sum(matches.values()) >= max(FEWEST_QUOTES, len(matches) / 2):
            return algorithm
    return None


def _with_a_finding(verdicts: dict[Algorithm, list[tuple[Exchange, Verdict]]]) -> Choice | None:
    findings = {it: found for it, judged in verdicts.items() if (found := _finding(judged))}
    meant = [it for it, finding in findings.items() if finding.cause is not Cause.ALGORITHM]
    if len(meant) == 1:
        return Choice(meant[0], Basis.MINER)
    # A flawed hash is best described beside the algorithm that it is closest to.
    related = [it for it, finding in findings.items() if _is_variant(finding, it)]
    candidates = meant or related or list(findings)
    return Choice(candidates[0], Basis.FAULT) if candidates else None


def _finding(judged: list[tuple[Exchange, Verdict]]) -> Finding | None:
    investigations: dict[str, Investigation] = {}
    for exchange, verdict in judged[:MOST_EXAMINED]:
        new = Investigation(algorithms_tried=len(ALGORITHMS))
        investigation = investigations.setdefault(exchange.worker, new)
        investigation.history = exchange.history
        investigation.hear(verdict)
    findings = (investigation.conclude() for investigation in investigations.values())
    return next((it for it in findings if it and not it.cause.is_vague), None)


def _is_variant(finding: Finding, algorithm: Algorithm) -> bool:
    labels = (function.label for function in algorithm.lookalikes)
    return finding.miner_algorithm in (None, *labels)
