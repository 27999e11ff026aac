"""Weighs the hypotheses against one miner's bad shares, and decides what may be said."""

from collections import Counter

from msgspec.structs import replace

from assay_validator.diagnosis.catalogue import catalogue
from assay_validator.diagnosis.evidence import Run, bits_above_luck, bits_needed
from assay_validator.diagnosis.finding import Cause, Finding
from assay_validator.diagnosis.history import History
from assay_validator.diagnosis.hypothesis import Hypothesis, hash_ahead
from assay_validator.diagnosis.pass_rate import PassRate
from assay_validator.diagnosis.rejected_share import RejectedShare
from assay_validator.diagnosis.software import software_of
from assay_validator.shares import Verdict

# Shares that fit nothing before that is reported: among good ones, and on their own.
FEWEST_FOR_HARDWARE = 3
FEWEST_FOR_UNKNOWN = 5
# Hardware is blamed below the first rate of bad shares, and stays so below the second.
HARDWARE_RATE, LASTING_HARDWARE_RATE = 0.5, 0.75
# A run that luck gives a hypothesis once in 1,000 times: worth waiting for, not yet worth saying.
PROMISING_BITS = 10
# Bad shares in a row that do not fit the known cause, after which it is withdrawn.
MOST_CONTRADICTIONS = 4
# Once so many shares have fitted nothing, only one in `SAMPLE` is examined until something does.
SAMPLE_AFTER, SAMPLE = 64, 16


class CauseSearch:
    """Lasts from a miner's first bad share until it recovers."""

    def __init__(self, pass_rate: PassRate, hypotheses: int) -> None:
        """The risk of a false finding is divided among that many `hypotheses`."""
        self._hypotheses = hypotheses
        self.pass_rate = pass_rate
        self.finding: Finding | None = None
        self._known: Hypothesis | None = None
        self._contradictions = 0
        self._examined = 0
        self._unexplained = 0
        self._skipped = 0
        self._runs: dict[Hypothesis, Run] = {}
        self._leader: Hypothesis | None = None
        self._ruled_out: Counter[Cause] = Counter()
        self._likely_bits: list[int] = []
        self._latest: RejectedShare | None = None

    def examine(self, verdict: Verdict, history: History) -> None:
        if self._unexplained >= SAMPLE_AFTER and not self._is_promising():
            self._skipped += 1
            if self._skipped % SAMPLE:
                return
        self.pass_rate.mark()
        self._latest = share = RejectedShare(verdict, history, self._likely_bits)
        if self._recheck(share):
            return
        self._test_all(share)
        if self._is_proven() and self._leader:
            if len(self._runs[self._leader]) >= self._leader.fewest_shares:
                self._known = self._leader
                self._contradictions = 0
                self._unexplained = 0
                self.finding = self._specific(self._leader, share)
        elif self._known is None and not self._is_promising():
            self.finding = self._vague(share, self._unexplained) or self.finding

    def conclude(self) -> Finding | None:
        """The most that can be said if no more shares are to come."""
        share, leader = self._latest, self._leader
        if share is None or self._known:
            return self.finding
        if leader and self._is_proven():
            return self._specific(leader, share)
        if self.finding is None and leader and self._is_promising():
            return self._unsure(share, f"Perhaps the miner {leader.words(share)[0]}.")
        finding = self._vague(share, FEWEST_FOR_UNKNOWN)
        if finding and finding.cause is Cause.HARDWARE and self.pass_rate.missed == 1:
            return self._unsure(share, "The only one fits no known mistake.")
        return finding

    def _unsure(self, share: RejectedShare, so_far: str) -> Finding:
        return Finding(
            share.worker,
            Cause.UNKNOWN,
            None,
            self.pass_rate.missed,
            f"Too few bad shares to be sure. {so_far}",
            "Record more shares, or record them at a higher difficulty.",
        )

    def _recheck(self, share: RejectedShare) -> bool:
        """Whether the known cause explains this share too."""
        if self._known is None or self.finding is None:
            return False
        fit = self._known.test(share)
        if fit and fit.value is not None:
            self._contradictions = 0
            self._unexplained = 0
            self.finding = replace(self.finding, shares=self.finding.shares + 1)
            return True
        self._runs.pop(self._known, None)
        self._contradictions += 1
        if self._contradictions >= MOST_CONTRADICTIONS:
            self._known = None
            self.finding = None
        return False

    def _test_all(self, share: RejectedShare) -> None:
        self._examined += 1
        self._unexplained += 1
        self._ruled_out.clear()
        fitting: list[Hypothesis] = []
        hypotheses = catalogue(share.algorithm)
        hash_ahead(hypotheses, share)
        for hypothesis in hypotheses:
            if hypothesis.is_search and not self._may_search(hypothesis, fitting):
                continue
            if (fit := hypothesis.test(share)) is None:
                continue
            if fit.value is None:
                self._runs.pop(hypothesis, None)
                self._ruled_out[hypothesis.cause] += 1
            else:
                self._runs.setdefault(hypothesis, Run(self._examined)).extend(fit.chance, fit.value)
                fitting.append(hypothesis)
        self._leader = max(fitting, key=lambda each: self._runs[each].bits, default=None)

    def _may_search(self, search: Hypothesis, fitting: list[Hypothesis]) -> bool:
        """On the 1st, 2nd, 4th, 8th... share unless something else fits well, and while it fits."""
        if search in self._runs:
            return True
        explained = any(self._runs[each].bits >= PROMISING_BITS for each in fitting)
        return self._examined.bit_count() == 1 and not explained

    def _is_proven(self) -> bool:
        return self._leader is not None and self._runs[self._leader].is_convincing(self._hypotheses)

    def _is_promising(self) -> bool:
        run = self._runs.get(self._leader) if self._leader else None
        return run is not None and (run.bits >= PROMISING_BITS or len(run) >= self._unexplained)

    def _specific(self, hypothesis: Hypothesis, share: RejectedShare) -> Finding:
        claim, fix = hypothesis.words(share)
        shares = len(self._runs[hypothesis])
        cause, algorithm = hypothesis.cause, hypothesis.miner_algorithm
        return Finding(share.worker, cause, algorithm, shares, f"The miner {claim}.", fix)

    def _vague(self, share: RejectedShare, unexplained: int) -> Finding | None:
        """What can be said of shares that fit nothing."""
        passed, missed, luck = self.pass_rate.recent()
        rate = missed / (passed + missed)
        blamed = self.finding is not None and self.finding.cause is Cause.HARDWARE
        # At a very low difficulty most random hashes pass too.
        real_work = bits_above_luck(passed, missed, luck)
        if (
            unexplained >= FEWEST_FOR_HARDWARE
            and rate < (LASTING_HARDWARE_RATE if blamed else HARDWARE_RATE)
            and (blamed or real_work >= bits_needed(self._hypotheses, self._examined))
        ):
            return Finding(
                share.worker,
                Cause.HARDWARE,
                None,
                self.pass_rate.missed,
                f"Most of the miner's shares are good, but {100 * rate:.3g}% "
                f"({missed} of {passed + missed}) fit nothing: it miscalculates.",
                software_of(share.history.agent).slow_down,
            )
        if unexplained < FEWEST_FOR_UNKNOWN:
            return None
        ruled_out = ", ".join(f"{cause} ({count})" for cause, count in self._ruled_out.items())
        return Finding(
            share.worker,
            Cause.UNKNOWN,
            None,
            self.pass_rate.missed,
            f"The miner's bad shares fit no known mistake. Ruled out: {ruled_out}."
            if ruled_out
            else "The difficulty is too low to tell the miner's bad shares from luck.",
            f"Check that the miner is set to {share.algorithm.name} and passes its own "
            "benchmark, and try other mining software.",
        )
