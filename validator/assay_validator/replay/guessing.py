"""Finds from a sample of shares which algorithm the pool accepts, or else the miner computes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import cached_property
from math import isclose
from typing import NamedTuple

from assay_kernels import ALGORITHMS, Algorithm
from assay_stratum import dialect_of
from assay_validator.diagnosis import Cause, Finding, Investigation, is_slow
from assay_validator.diagnosis.evidence import bits_above_luck, chance_of
from assay_validator.diagnosis.multipliers import easier_factors
from assay_validator.diagnosis.other_algorithms import with_coinbase
from assay_validator.diagnosis.pool_words import difficulty_reached
from assay_validator.replay.exchange import Exchange, Given
from assay_validator.replay.hashing import Hashing
from assay_validator.shares import Verdict

SAMPLE_SIZE = 200
# Of the sample, each question is put to so many shares under a hash that takes milliseconds.
SLOW_SAMPLE_SIZE = 16
# Bad shares that are tried under each algorithm, if no share is good under any.
MOST_EXAMINED = 24
# An algorithm is given up when so many shares have led nowhere under it.
FRUITLESS_SHARES = 3
SLOW_FRUITLESS_SHARES = 1
# Luck would pick a wrong algorithm about once in 1,000 times. A finding needs its own proof.
CONVINCING_BITS = 15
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
    algorithms_tried: int = 1


class _Trial:
    """The sample under one algorithm. A share is hashed when it is first asked for, and once."""

    def __init__(self, algorithm: Algorithm) -> None:
        self.algorithm = algorithm
        self.is_slow = is_slow(algorithm.hash)
        self._verdicts: dict[int, Verdict | None] = {}

    @cached_property
    def _hashing(self) -> Hashing:
        return Hashing(self.algorithm)

    def judged(self, exchanges: Sequence[Exchange]) -> list[tuple[Exchange, Verdict]]:
        judged = []
        for exchange in exchanges[:SLOW_SAMPLE_SIZE] if self.is_slow else exchanges:
            if id(exchange) not in self._verdicts:
                self._verdicts[id(exchange)] = self._hashing.verdict(exchange)
            if (verdict := self._verdicts[id(exchange)]) and verdict.value:
                judged.append((exchange, verdict))
        return judged


_Question = Callable[[list[_Trial]], Algorithm | None]


def choose_algorithm(sample: Sequence[Exchange], given: Given, form: Algorithm) -> Choice | None:
    known = _candidates(given, form)
    is_told_by_form = len(known) == 1
    trials = [_Trial(replace(it, multiplier=given.multiplier or it.multiplier)) for it in known]
    if not sample:
        return Choice(trials[0].algorithm, Basis.POOL) if is_told_by_form else None
    quick = [trial for trial in trials if not trial.is_slow]
    slow = [trial for trial in trials if trial.is_slow]
    accepted = [exchange for exchange in sample if exchange.is_accepted]
    questions: tuple[tuple[Basis, _Question], ...] = (
        (Basis.POOL, lambda some: _best(some, accepted)),
        (Basis.POOL, lambda some: _quoted(some, sample)),
        (Basis.POOL, lambda some: None if given.multiplier else _best_rescaled(some, accepted)),
        (Basis.MINER, lambda some: _best(some, sample, least_part=0)),
    )
    for basis, question in questions:
        if algorithm := question(quick) or question(slow):
            return Choice(algorithm, Basis.POOL if is_told_by_form else basis, len(known))
    if form.layout.has_coinbase:
        return _with_a_finding([*quick, *slow], sample)
    return Choice(trials[0].algorithm, Basis.POOL if is_told_by_form else Basis.MINER, len(known))


def _candidates(given: Given, form: Algorithm) -> list[Algorithm]:
    if form.layout.has_coinbase:
        return with_coinbase((*given.defined, *ALGORITHMS.values()))
    # The later comes first: Etchash is mined far more than Ethash, and its caches are smaller.
    return [it for it in [*ALGORITHMS.values()][::-1] if dialect_of(it) is dialect_of(form)]


def _best(
    trials: list[_Trial], sample: Sequence[Exchange], least_part: float = 0.5
) -> Algorithm | None:
    """That under which the shares show the most work. At least `least_part` of them must."""
    bits: dict[Algorithm, float] = {}
    for trial in trials:
        bits[trial.algorithm] = _bits_of_work(trial.judged(sample), least_part)
        if bits[trial.algorithm] >= CONVINCING_BITS and _mostly_pass(trial.judged(sample)):
            break
    return _most_convincing(bits)


def _mostly_pass(judged: list[tuple[Exchange, Verdict]]) -> bool:
    """If nine in ten do, no other algorithm can be what most of the shares are."""
    return 10 * sum(verdict.accepted for _, verdict in judged) >= 9 * len(judged)


def _best_rescaled(trials: list[_Trial], sample: Sequence[Exchange]) -> Algorithm | None:
    """The same for a pool that has a larger multiplier than is usual."""
    told = [exchange for exchange in sample if exchange.terms and exchange.terms.difficulty]
    bits: dict[Algorithm, float] = {}
    for trial in trials:
        usual = trial.algorithm.multiplier
        for factor in easier_factors(trial.algorithm):
            rescaled = replace(trial.algorithm, multiplier=usual * factor)
            bits[rescaled] = _bits_of_work(trial.judged(told), factor=factor)
    return _most_convincing(bits)


def _most_convincing(bits: dict[Algorithm, float]) -> Algorithm | None:
    best = max(bits, key=bits.__getitem__, default=None)
    return best if best and bits[best] >= CONVINCING_BITS else None


def _bits_of_work(
    judged: list[tuple[Exchange, Verdict]], least_part: float = 0.5, factor: float = 1
) -> float:
    # One lucky share, sent again and again, is still one share.
    targets = {int.from_bytes(it.value): _target(it, factor) for _, it in judged}
    passed = sum(value <= target for value, target in targets.items())
    luck = sum(min(chance_of(target), 1) for target in targets.values())
    is_enough = passed >= least_part * len(targets)
    return bits_above_luck(passed, len(targets) - passed, luck) if is_enough else 0


def _target(verdict: Verdict, factor: float) -> int:
    terms = verdict.share.terms
    numerator, denominator = float(factor).as_integer_ratio()
    return int.from_bytes((terms.easier or terms).target) * numerator // denominator


def _quoted(trials: list[_Trial], sample: Sequence[Exchange]) -> Algorithm | None:
    """That by which the shares have the difficulties that the pool says they have."""
    quoting = [exchange for exchange in sample if _quote(exchange)]
    for trial in trials:
        matches = {
            it.value: isclose(_quote(exchange), it.share_difficulty or 0, rel_tol=QUOTE_TOLERANCE)
            for exchange, it in trial.judged(quoting)
        }
        if sum(matches.values()) >= max(FEWEST_QUOTES, len(matches) / 2):
            return trial.algorithm
    return None


def _quote(exchange: Exchange) -> float:
    return (difficulty_reached(exchange.reply.text) if exchange.reply else None) or 0


def _with_a_finding(trials: list[_Trial], sample: Sequence[Exchange]) -> Choice | None:
    unrelated = None
    for trial in trials:
        # The slow ones take seconds, which is too long to look for a better description.
        if unrelated and trial.is_slow:
            break
        algorithm, judged = trial.algorithm, trial.judged(sample)
        patience = SLOW_FRUITLESS_SHARES if trial.is_slow else FRUITLESS_SHARES
        if (finding := _finding(judged, patience, len(trials))) is None:
            continue
        if finding.cause is not Cause.ALGORITHM:
            return Choice(algorithm, Basis.MINER, len(trials))
        # A flawed hash is best described beside the algorithm that it is closest to.
        if _is_variant(finding, algorithm):
            return Choice(algorithm, Basis.FAULT, len(trials))
        unrelated = unrelated or Choice(algorithm, Basis.FAULT, len(trials))
    return unrelated


def _finding(
    judged: Iterable[tuple[Exchange, Verdict]], patience: int, algorithms_tried: int
) -> Finding | None:
    investigations: dict[str, Investigation] = {}
    fruitless = 0
    for place, (exchange, verdict) in enumerate(judged):
        new = Investigation(algorithms_tried=algorithms_tried)
        investigation = investigations.setdefault(exchange.worker, new)
        investigation.history = exchange.history
        is_worth_it = place < MOST_EXAMINED and (fruitless < patience or investigation.has_lead)
        if investigation.count(verdict) and is_worth_it:
            investigation.examine(verdict)
            fruitless += not investigation.has_lead
    findings = (investigation.conclude() for investigation in investigations.values())
    return next((it for it in findings if it and not it.cause.is_vague), None)


def _is_variant(finding: Finding, algorithm: Algorithm) -> bool:
    labels = (function.label for function in algorithm.lookalikes)
    return finding.miner_algorithm in (None, *labels)
