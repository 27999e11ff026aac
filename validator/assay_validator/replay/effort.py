"""Bounds the searching in one recording, where a bad share can cost as much as 200 good ones."""

from collections.abc import Iterator

from assay_kernels.epochs import Epoch, epoch_in
from assay_validator.diagnosis import Investigation
from assay_validator.replay.exchange import KnownTerms
from assay_validator.shares import Verdict

# Once the bad shares of so many workers have fitted nothing, those of any more are sampled.
MOST_FRUITLESS_WORKERS = 32
# A fault spoils a third share too, and at any real difficulty one is enough to name it.
FIRST_SAMPLED, SAMPLE_STEP = 3, 16
# A process maps no more caches than this, and each takes seconds to build again.
MOST_EPOCHS = 8


class Effort:
    """It counts shares and not seconds, so that a recording always has the same explanation."""

    def __init__(self) -> None:
        self.fruitless_workers = 0
        self.unexamined = 0
        self._epochs: set[Epoch] = set()

    def can_hash(self, terms: KnownTerms) -> bool:
        if not terms.job_algorithm.epochs:
            return True
        epoch = epoch_in(terms.job.header)
        if len(self._epochs) < MOST_EPOCHS:
            self._epochs.add(epoch)
        return epoch in self._epochs

    def notes(self) -> Iterator[str]:
        if self.unexamined:
            yield (
                f"The bad shares of {MOST_FRUITLESS_WORKERS} workers fitted no known mistake, so "
                f"the others' were only sampled, and {self.unexamined} were not searched for a "
                "cause. To have all of a miner's searched, explain its lines alone."
            )


class Sampler:
    """Chooses which of one worker's bad shares are examined."""

    __slots__ = ("_effort", "_is_fruitless", "_is_sampled", "_missed")

    def __init__(self, effort: Effort) -> None:
        self._effort = effort
        self._missed = 0
        self._is_sampled = False
        self._is_fruitless = False

    def offer(self, investigation: Investigation, verdict: Verdict) -> None:
        effort = self._effort
        self._missed += 1
        if self._missed == 1:
            self._is_sampled = effort.fruitless_workers >= MOST_FRUITLESS_WORKERS
        is_due = not self._is_sampled or self._missed % SAMPLE_STEP == FIRST_SAMPLED
        if not (is_due or investigation.has_lead):
            effort.unexamined += 1
            return
        investigation.examine(verdict)
        if not (self._is_fruitless or investigation.has_lead):
            self._is_fruitless = True
            effort.fruitless_workers += 1
