"""Weighs the hypotheses against one miner's bad shares, and decides what may be said."""

from collections import Counter
from collections.abc import Iterable
from math import log2

from msgspec.structs import replace

from assay_kernels import DeviceError
from assay_validator.diagnosis.catalogue import Catalogue
from assay_validator.diagnosis.evidence import Fit, Run, bits_above_luck, bits_needed
from assay_validator.diagnosis.finding import Cause, Finding
from assay_validator.diagnosis.history import History
from assay_validator.diagnosis.hypothesis import Hypothesis, Stage, hash_ahead
from assay_validator.diagnosis.other_epochs import OtherEpochs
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
# With a run this unlikely, the cheap hypotheses that are left are not tried either. Luck then
# seldom keeps the true one waiting, though a hundred come before it.
SUFFICIENT_BITS = 16
# The slow algorithms are tried on the 1st, 8th, 64th... share that nothing else explains. All of
# a miner's shares show its algorithm, so the first is nearly always enough.
SLOW_STEP = 8
# A wrong epoch spoils every share. So no cache is built for a miner whose shares are mostly good,
# until so many in a row are bad.
FEWEST_FOR_EPOCHS = 4
# Bad shares in a row that do not fit the known cause, after which it is withdrawn.
MOST_CONTRADICTIONS = 4
# Once so many shares have fitted nothing, only one in `SAMPLE` is examined until something does.
SAMPLE_AFTER, SAMPLE = 64, 16

# Each of these costs so much that it is not tried once an earlier one of its stage fits.
_ONE_BY_ONE = (Stage.SEARCH, Stage.EPOCH)


class CauseSearch:
    """Lasts from a miner's first bad share until it recovers."""

    def __init__(
        self,
        pass_rate: PassRate,
        catalogue: Catalogue,
        hypotheses: float,
        other_epochs: OtherEpochs,
    ) -> None:
        """The risk of a false finding is divided among `hypotheses` of that much weight."""
        self._catalogue = catalogue
        self._hypotheses = hypotheses
        self._other_epochs = other_epochs
        self.pass_rate = pass_rate
        self.finding: Finding | None = None
        self._known: Hypothesis | None = None
        self._contradictions = 0
        self._examined = 0
        self._unexplained = 0
        self._skipped = 0
        self._slow_occasions = 0
        self._next_slow_occasion = 1
        self._runs: dict[Hypothesis, Run] = {}
        self._leader: Hypothesis | None = None
        self._ruled_out: Counter[Cause] = Counter()
        self._likely_bits: list[int] = []
        self._latest: RejectedShare | None = None

    @property
    def has_lead(self) -> bool:
        """Whether a cause is known, or one fits well enough to be worth more shares."""
        return self._known is not None or self._is_promising()

    def examine(self, verdict: Verdict, history: History) -> None:
        if self._unexplained >= SAMPLE_AFTER and not self._is_promising():
            self._skipped += 1
            if self._skipped % SAMPLE:
                return
        self.pass_rate.mark()
        self._latest = share = RejectedShare(
            verdict, history, self._likely_bits, self._other_epochs
        )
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
        return too_few(share.worker, self.pass_rate.missed, so_far)

    def _recheck(self, share: RejectedShare) -> bool:
        """Whether the known cause explains this share too."""
        if self._known is None or self.finding is None:
            return False
        fit = _test(self._known, share)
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
        # A run meets every share, whatever else fits: it must not skip those that would end it.
        begun = [each for each in self._runs if each.stage not in _ONE_BY_ONE]
        fitting = self._fitting(begun, share)
        for stage, hypotheses in self._catalogue.stages.items():
            if stage in _ONE_BY_ONE:
                for search in hypotheses:
                    if search in self._runs or self._is_due(stage, fitting, share):
                        fitting += self._fitting([search], share)
            elif self._is_due(stage, fitting, share):
                if stage is Stage.HEADER:
                    hash_ahead(hypotheses, share)
                fitting += self._fitting((each for each in hypotheses if each not in begun), share)
        self._leader = max(fitting, key=self._strength, default=None)

    def _is_due(self, stage: Stage, fitting: list[Hypothesis], share: RejectedShare) -> bool:
        bits = max((self._runs[each].bits for each in fitting), default=0)
        match stage:
            case Stage.TARGET:
                return True
            case Stage.SEARCH:
                # On the 1st, 2nd, 4th, 8th... share.
                return bits < PROMISING_BITS and self._examined.bit_count() == 1
            case Stage.SLOW:
                return bits < PROMISING_BITS and self._count_slow_occasion()
            case Stage.EPOCH:
                return bits < PROMISING_BITS and self._mostly_misses()
            case Stage.HEADER if share.algorithm.hash.cpu_only:
                return bits < PROMISING_BITS
            case _:
                return bits < SUFFICIENT_BITS

    def _mostly_misses(self) -> bool:
        passed, missed, _ = self.pass_rate.recent()
        return missed >= passed or self.pass_rate.missed_in_a_row >= FEWEST_FOR_EPOCHS

    def _count_slow_occasion(self) -> bool:
        self._slow_occasions += 1
        if self._slow_occasions < self._next_slow_occasion:
            return False
        self._next_slow_occasion *= SLOW_STEP
        return True

    def _fitting(self, hypotheses: Iterable[Hypothesis], share: RejectedShare) -> list[Hypothesis]:
        fitting = []
        for hypothesis in hypotheses:
            if (fit := _test(hypothesis, share)) is None:
                continue
            if fit.value is None:
                self._runs.pop(hypothesis, None)
                self._ruled_out[hypothesis.cause] += 1
            else:
                self._runs.setdefault(hypothesis, Run(self._examined)).extend(fit.chance, fit.value)
                fitting.append(hypothesis)
        return fitting

    def _strength(self, hypothesis: Hypothesis) -> float:
        return self._runs[hypothesis].bits + log2(hypothesis.weight)

    def _is_proven(self) -> bool:
        if self._leader is None:
            return False
        return self._runs[self._leader].is_convincing(self._hypotheses / self._leader.weight)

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
        what = "bad shares"
        if share.has_wrong_proof:
            what = "wrong mixes" if share.mix else "invalid solutions"
        return Finding(
            share.worker,
            Cause.UNKNOWN,
            None,
            self.pass_rate.missed,
            f"The miner's {what} fit no known mistake. Ruled out: {ruled_out}."
            if ruled_out
            else "The difficulty is too low to tell the miner's bad shares from luck.",
            f"Check that the miner is set to {share.algorithm.name} and passes its own "
            "benchmark, and try other mining software.",
        )


def too_few(worker: str, shares: int, so_far: str) -> Finding:
    message = f"Too few bad shares to be sure. {so_far}"
    fix = "Record more shares, or record them at a higher difficulty."
    return Finding(worker, Cause.UNKNOWN, None, shares, message, fix)


def _test(hypothesis: Hypothesis, share: RejectedShare) -> Fit | None:
    try:
        return hypothesis.test(share)
    except DeviceError:
        # A user's function may refuse a header that was rearranged, and there may be no room for
        # an epoch's cache. Neither proves anything.
        return None
