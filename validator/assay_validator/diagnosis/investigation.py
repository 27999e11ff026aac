"""Follows one miner's shares, good and bad."""

from assay_validator.diagnosis.case import Case
from assay_validator.diagnosis.evidence import chance_of
from assay_validator.diagnosis.exhibit import History, has_missed
from assay_validator.diagnosis.finding import Finding
from assay_validator.diagnosis.surplus import Surplus, has_surplus
from assay_validator.diagnosis.tally import Tally
from assay_validator.shares import Terms, Verdict

# Bad shares that are further apart than this, and have no finding, are forgotten.
FORGOTTEN_AFTER = 1000


class Investigation:
    """Give `hear` each verdict on one miner's shares, and read `finding`.

    A caller that cannot afford that gives each to `count`, and a sample of those for which it
    returns True to `examine`.
    """

    __slots__ = ("_case", "_passed", "_surplus", "_tally", "history")

    def __init__(self, history: History | None = None) -> None:
        self.history = history or History()
        self._passed = 0
        self._tally = Tally()
        self._case: Case | None = None
        self._surplus: Surplus | None = None

    @property
    def finding(self) -> Finding | None:
        """None again once the miner has recovered."""
        return (self._case and self._case.finding) or self.silent_finding

    @property
    def silent_finding(self) -> Finding | None:
        """A finding about shares that were accepted."""
        return self._surplus.finding if self._surplus else None

    @property
    def is_open(self) -> bool:
        """Whether anything is suspected."""
        return bool(self._case or self._surplus)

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
        self._case = self._case or Case(self._tally)
        self._tally.add_miss(_chance_of_passing(verdict.share.terms))
        return True

    def count_earlier_passes(self, count: int, terms: Terms) -> None:
        """For a caller that begins an investigation only when it has cause."""
        self._passed += count
        self._tally.add_passes(count, _chance_of_passing(terms))

    def examine(self, verdict: Verdict) -> None:
        """Takes one hash if the cause is known, and about a hundred if not."""
        if self._case:
            self._case.examine(verdict, self.history)

    def conclude(self) -> Finding | None:
        """The most that can be said if no more shares are to come."""
        return (self._case and self._case.conclude()) or self.silent_finding

    def _count_pass(self, verdict: Verdict) -> None:
        self._passed += 1
        tally, case = self._tally, self._case
        tally.add_passes(1, _chance_of_passing(verdict.share.terms))
        if case and (
            tally.has_recovered() if case.finding else tally.passed_in_a_row >= FORGOTTEN_AFTER
        ):
            self._case, self._tally = None, Tally()
        if self._surplus is None and has_surplus(verdict):
            self._surplus = Surplus(self._passed)
        if self._surplus and not self._surplus.extend(verdict, self.history.agent):
            self._surplus = None


def _chance_of_passing(terms: Terms) -> float:
    return chance_of(int.from_bytes((terms.easier or terms).target))
