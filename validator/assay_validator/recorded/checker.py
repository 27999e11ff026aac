"""Judges one batch of records after another, and remembers what the next ones need."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from msgspec import Struct

from assay_kernels import Algorithm, ShareHasher
from assay_validator.diagnosis import Investigation, OtherEpochs
from assay_validator.duplicates import RecentShares, SeenState
from assay_validator.recorded.batch import Answer, Answers, RecordBatch
from assay_validator.recorded.evidence import Evidence, Examiner
from assay_validator.recorded.framing import Text
from assay_validator.recorded.jobs import NamedJobs
from assay_validator.recorded.reader import Columns, Reader
from assay_validator.recorded.shapes import CheckResult

# Enough to fill a GPU's lanes, and a few megabytes of lines.
BATCH_LINES = 4096
# A duplicate is known as long as no more than this many shares were accepted in between.
REMEMBERED_RECORDS = 1_000_000
# A retry gets its first answer as long as no more than this many other ids came in between.
REMEMBERED_IDS = 200_000


class Memory(Struct):
    """What a later checker needs, if it is to credit no share twice."""

    seen: tuple[SeenState, SeenState]
    answers: tuple[dict[bytes, Answer], dict[bytes, Answer]]


class Checked(Struct, gc=False):
    results: list[CheckResult]
    investigations: list[Investigation | None]
    """For each share that shows no work, its worker's. An examination may yet explain it."""


class Checker:
    """Remembers accepted shares, named jobs and each worker's evidence from call to call.

    `check` does everything. A caller that cannot wait takes the steps itself: `read`, `batch_of`,
    the batch's `hash`, and `settle`. Only `hash` may run in another thread.
    """

    def __init__(
        self,
        device: str = "auto",
        defined: Iterable[Algorithm] = (),
        *,
        diagnosis: bool = True,
        retries: bool = False,
        remembered_shares: int = REMEMBERED_RECORDS,
    ) -> None:
        """Raises `DeviceError` if there is no such device, as does `check` if the CPU fails.

        `defined` are the user's own algorithms, which records may then name. With `retries`, a
        share that comes again under the same id gets its first answer, and is not a duplicate.
        """
        self.hasher = ShareHasher(device, [])
        self.examiner: Examiner | None = Investigation.examine if diagnosis else None
        self.other_epochs = OtherEpochs()
        self.counts = Counter[tuple[str, str]]()
        """Of records, by algorithm and by verdict."""
        self._seen = RecentShares(remembered_shares)
        self._answers = Answers(REMEMBERED_IDS)
        self._takes_retries = retries
        self._named = NamedJobs()
        self.define(defined)

    def define(self, defined: Iterable[Algorithm]) -> None:
        """Take other algorithms as the user's own. Only the evidence is forgotten."""
        defined = tuple(defined)
        self._reader = Reader(defined, self._seen, self._named)
        self._evidence = Evidence(defined, self.other_epochs)

    def check(self, lines: Iterable[Text]) -> Iterator[CheckResult]:
        """One result for each line that is not blank, in order."""
        lines = iter(lines)
        while some := list(islice(lines, BATCH_LINES)):
            self.read(some, columns := Columns())
            batch = self.batch_of(columns)
            batch.hash()
            yield from self.settle(batch).results

    def read(self, lines: Sequence[Text], into: Columns) -> None:
        self._reader.read(lines, into)

    def batch_of(self, columns: Columns) -> RecordBatch:
        return RecordBatch(self.hasher, columns)

    def settle(self, batch: RecordBatch) -> Checked:
        results = batch.results(self._seen, self._answers if self._takes_retries else None)
        investigations: list[Investigation | None] = [None] * len(results)
        if self.examiner:
            for index, its in self._evidence.hear(batch, results, self.examiner).items():
                investigations[index] = its
        batch.count_into(self.counts)
        for place, result in batch.columns.others:
            results.insert(place, result)
            investigations.insert(place, None)
            if result.reason:
                self.counts["", "unknown-job" if result.unknown_job else result.reason] += 1
        return Checked(results, investigations)

    def save(self) -> Memory:
        return Memory(self._seen.save_both(), (self._answers.older, dict(self._answers)))

    def resume(self, memory: Memory) -> None:
        self._seen.resume_both(*memory.seen)
        for answers in memory.answers:
            for key, answer in answers.items():
                self._answers.put(key, answer)
