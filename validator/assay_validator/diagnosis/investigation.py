"""Follows one miner's shares, good and bad."""

from collections.abc import Iterable

from assay_kernels import Algorithm
from assay_validator.diagnosis.catalogue import Catalogue, catalogue
from assay_validator.diagnosis.cause_search import CauseSearch, too_few
from assay_validator.diagnosis.every_hash import EveryHash
from assay_validator.diagnosis.evidence import chance_of
from assay_validator.diagnosis.excess_difficulty import ExcessDifficulty, is_far_too_hard
from assay_validator.diagnosis.finding import Cause, Finding
from assay_validator.diagnosis.history import History
from assay_validator.diagnosis.multipliers import MULTIPLIERS
from assay_validator.diagnosis.other_epochs import OtherEpochs
from assay_validator.diagnosis.pass_rate import PassRate
from assay_validator.diagnosis.rejected_share import has_missed
from assay_validator.shares import Terms, Verdict

# Bad shares that are further apart than this, and have no finding, are forgotten.
FORGOTTEN_AFTER = 1000
# Those for faulty hardware, a difficulty of 0, and shares that are too hard by each multiplier
# share the risk too.
OTHER_TESTS = 2 + len(MULTIPLIERS)


class Investigation:
    """Give `hear` each verdict on one miner's shares, and read `finding`.

    A caller that cannot afford that gives each to `count`, and a sample of those for which it
    returns True to `examine`.
    """

    __slots__ = (
        "_algorithms_tried",
        "_catalogue",
        "_catalogue_of",
        "_defined",
        "_every_hash",
        "_excess",
        "_other_epochs",
        "_pass_rate",
        "_passed",
        "_search",
        "history",
    )

    def __init__(
        self,
        history: History | None = None,
        *,
        defined: Iterable[Algorithm] = (),
        algorithms_tried: float = 1,
        other_epochs: OtherEpochs | None = None,
    ) -> None:
        """`defined` are the user's own algorithms, which the miner may be running by mistake.

        A caller that tries several algorithms for the pool's must say so, to keep the bound.
        One that follows several miners should give them all the same `other_epochs`.
        """
        self._defined = tuple(defined)
        self._catalogue: Catalogue | None = None
        self._catalogue_of: Algorithm | None = None
        self.history = history or History()
        self._algorithms_tried = algorithms_tried
        self._other_epochs = other_epochs or OtherEpochs()
        self._passed = 0
        self._pass_rate = PassRate()
        self._search: CauseSearch | None = None
        self._every_hash: EveryHash | None = None
        self._excess: ExcessDifficulty | None = None

    @property
    def finding(self) -> Finding | None:
        """None again once the miner has recovered."""
        return self._best(self._search.finding if self._search else None)

    @property
    def silent_finding(self) -> Finding | None:
        """A finding about shares that were accepted."""
        return self._excess.finding if self._excess else None

    @property
    def is_open(self) -> bool:
        """Whether anything is suspected."""
        return bool(self._search or self._excess)

    @property
    def has_lead(self) -> bool:
        """Whether the bad shares so far point to a cause, proven or not."""
        return self._search is not None and self._search.has_lead

    def hear(self, verdict: Verdict) -> None:
        if self.count(verdict):
            self.examine(verdict)

    def count(self, verdict: Verdict) -> bool:
        """Takes no hash. Returns whether the share is one to examine."""
        if verdict.reason is None:
            self._count_pass(verdict)
            return False
        if not has_missed(verdict):
            return False
        hypotheses = self._hypotheses(verdict)
        self._search = self._search or CauseSearch(
            self._pass_rate, self._catalogue_for(verdict), hypotheses, self._other_epochs
        )
        self._every_hash = self._every_hash or EveryHash()
        self._every_hash.hear(verdict, self.history.agent, hypotheses)
        self._pass_rate.add_miss(_chance_of_passing(verdict.share.terms))
        return True

    def count_earlier_passes(self, count: int, terms: Terms) -> None:
        """For a caller that begins an investigation only when it has cause."""
        self._passed += count
        self._pass_rate.add_passes(count, _chance_of_passing(terms))

    def examine(self, verdict: Verdict) -> None:
        """Takes one hash if the cause is known, and up to about a hundred if not.

        On a chain with epochs it may take seconds, to build a cache.
        One call at a time may run in another thread than the other methods.
        """
        if search := self._search:
            search.examine(verdict, self.history)

    def conclude(self) -> Finding | None:
        """The most that can be said if no more shares are to come."""
        searched = self._search.conclude() if self._search else None
        finding = self._best(searched)
        if searched and not finding:
            return too_few(
                searched.worker, searched.shares, "Perhaps the miner submits every hash."
            )
        return finding

    def _best(self, searched: Finding | None) -> Finding | None:
        every_hash = self._every_hash
        is_unexplained = searched is None or searched.cause is Cause.UNKNOWN
        if is_unexplained and every_hash and (every_hash.finding or every_hash.has_lead):
            return every_hash.finding
        return searched or self.silent_finding

    def _catalogue_for(self, verdict: Verdict) -> Catalogue:
        job = verdict.share.job
        assert job is not None
        if self._catalogue is None or job.algorithm is not self._catalogue_of:
            self._catalogue = catalogue(job.algorithm, self._defined)
            self._catalogue_of = job.algorithm
        return self._catalogue

    def _hypotheses(self, verdict: Verdict) -> float:
        return self._algorithms_tried * (self._catalogue_for(verdict).weight + OTHER_TESTS)

    def _count_pass(self, verdict: Verdict) -> None:
        self._passed += 1
        pass_rate, search = self._pass_rate, self._search
        pass_rate.add_passes(1, _chance_of_passing(verdict.share.terms))
        if search and (
            pass_rate.has_recovered()
            if self.finding is not self.silent_finding
            else pass_rate.passed_in_a_row >= FORGOTTEN_AFTER
        ):
            self._search = None
            self._every_hash = None
            self._pass_rate = PassRate()
        if self._excess is None and is_far_too_hard(verdict):
            self._excess = ExcessDifficulty(self._passed, self._hypotheses(verdict))
        if self._excess and not self._excess.extend(verdict, self.history.agent):
            self._excess = None


def _chance_of_passing(terms: Terms) -> float:
    return chance_of(int.from_bytes((terms.easier or terms).target))
