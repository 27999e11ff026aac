"""Counts one cause's symptoms among a miner's shares, and says when they are more than chance."""

from collections.abc import Hashable

from assay_validator.diagnosis.evidence import bits_above_luck, bits_needed
from assay_validator.diagnosis.finding import Finding
from assay_validator.diagnosis.pass_rate import PassRate
from assay_validator.diagnosis.symptoms import Symptom

# A sound miner loses up to this part of its shares, to latency and at changes of terms.
USUAL_LOSS = 0.01
FEWEST_OCCASIONS = 3


class SymptomCount:
    __slots__ = ("_occasions", "_pass_rate", "_symptom", "is_persistent", "shares")

    def __init__(self) -> None:
        self.shares = 0
        self.is_persistent = False
        """Whether the miner has a fault, and not just the bad luck that all have."""
        self._symptom: Symptom | None = None
        self._pass_rate = PassRate()
        self._occasions: set[Hashable] = set()

    @property
    def has_symptom(self) -> bool:
        return self._symptom is not None

    def add(self, symptom: Symptom, *, is_share: bool = True) -> None:
        self.shares += is_share
        shown = self._symptom
        if not (shown and symptom.is_vague and not shown.is_vague):
            if shown and shown.fix != symptom.fix:
                self._occasions.clear()
            self._symptom = symptom
            if len(self._occasions) < FEWEST_OCCASIONS:
                self._occasions.add(self.shares if symptom.occasion is None else symptom.occasion)
        self._pass_rate.add_miss(0)
        self._pass_rate.mark()
        if len(self._occasions) >= FEWEST_OCCASIONS and not self.is_persistent:
            passed, missed, _ = self._pass_rate.recent()
            excess = bits_above_luck(missed, passed, USUAL_LOSS * (passed + missed))
            self.is_persistent = excess >= bits_needed(hypotheses=1, start=1)

    def add_passes(self, count: int) -> None:
        self._pass_rate.add_passes(count, 0)

    def has_recovered(self) -> bool:
        return self._pass_rate.has_recovered()

    def finding(self, worker: str) -> Finding:
        assert self._symptom is not None
        return self._symptom.finding(worker, self.shares)
