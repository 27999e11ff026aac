"""Follows one miner's shares, good and bad."""

from assay_validator.diagnosis.cause_search import CauseSearch
from assay_validator.diagnosis.evidence import chance_of
from assay_validator.diagnosis.excess_difficulty import ExcessDifficulty, is_far_too_hard
from assay_validator.diagnosis.finding import Finding
from assay_validator.diagnosis.history import History
from assay_validator.diagnosis.pass_rate import PassRate
from assay_validator.diagnosis.rejected_share import has_missed
from assay_validator.shares import Terms, Verdict

# Bad shares that are further apart than this, and have no finding, are forgotten.
FORGOTTEN_AFTER = 1000


class Investigation:
    """Give `hear` each verdict on one miner's shares, and read `finding`.

    A caller that cannot afford that gives each to `count`, and a sample of those for which it
    returns True to `examine`.
    """

    __slots__ = ("_excess", "_pass_rate", "_passed", "_search", "history")

    def __init__(self, history: History | None = None) -> None:
        self.history = history or History()
        self._passed = 0
        self._pass_rate = PassRate()
        self._search: CauseSearch | None = None
        self._excess: ExcessDifficulty | None = None

    @property
    def finding(self) -> Finding | None:
        """None again once the miner has recovered."""
        return (self._search and self._search.finding) or self.silent_finding

    @property
    def silent_finding(self) -> Finding | None:
        """A finding about shares that were accepted."""
        return self._excess.finding if self._excess else None

    @property
    def is_open(self) -> bool:
        """Whether anything is suspected."""
        return bool(self._search or self._excess)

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
        self._search = self._search or CauseSearch(self._pass_rate)
        self._pass_rate.add_miss(_chance_of_passing(verdict.share.terms))
        return True

    def count_earlier_passes(self, count: int, terms: Terms) -> None:
        """For a caller that begins an investigation only when it has cause."""
        self._passed += count
        self._pass_rate.add_passes(count, _chance_of_passing(terms))

    def examine(self, verdict: Verdict) -> None:
        """Takes one hash if the cause is known, and about a hundred if not."""
        if self._search:
            self._search.examine(verdict, self.history)

    def conclude(self) -> Finding | None:
        """The most that can be said if no more shares are to come."""
        return (self._search and self._search.conclude()) or self.silent_finding

    def _count_pass(self, verdict: Verdict) -> None:
        self._passed += 1
        pass_rate, search = self._pass_rate, self._search
        pass_rate.add_passes(1, _chance_of_passing(verdict.share.terms))
        if search and (
            pass_rate.has_recovered()
            if search.finding
            else pass_rate.passed_in_a_row >= FORGOTTEN_AFTER
        ):
            self._search = None
            self._pass_rate = PassRate()
        if self._excess is None and is_far_too_hard(verdict):
            self._excess = ExcessDifficulty(self._passed)
        if self._excess and not self._excess.extend(verdict, self.history.agent):
            self._excess = None


def _chance_of_passing(terms: Terms) -> float:
    return chance_of(int.from_bytes((terms.easier or terms).target))
