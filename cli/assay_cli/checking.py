"""Takes a file of records through a checker, and writes the results."""

import gc
import select
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from io import BufferedIOBase
from typing import BinaryIO, NamedTuple

import msgspec

from assay_stratum.errors import LineTooLongError
from assay_validator import Reason
from assay_validator.recorded import Checker, CheckResult
from assay_validator.recorded.batch import RecordBatch
from assay_validator.recorded.framing import Framer, Text, record_in
from assay_validator.recorded.reader import Columns

# So much stays in the processor's cache on its way from line to result.
READ_SIZE = 512 * 1024
# A result is far larger than a short line of junk, so only so many are read at a time.
LINES_AT_ONCE = 2048
# A GPU's batch ends at so many records, or after so many reads.
GPU_BATCH, GPU_READS = 8192, 256
# How long the thread that feeds a GPU may wait for the one that reads. Python's own is 5 ms.
THREAD_TURN_SECONDS = 500e-6

_encode_lines = msgspec.json.Encoder().encode_lines


class Report:
    """What the exit status and the last message depend on."""

    def __init__(self) -> None:
        self.all_well = True
        self.has_shares = False
        self.unreadable = ""
        self.unhashed = ""

    def add(self, results: list[CheckResult], unit: str, numbers: list[int]) -> None:
        self.has_shares = self.has_shares or any(result.job is None for result in results)
        for at in [at for at, it in enumerate(results) if it.reason or it.diagnosis]:
            self.all_well, result = False, results[at]
            if result.unreadable and not self.unreadable:
                self.unreadable = f"{unit} {numbers[at]}: {result.detail}"
            elif result.reason is Reason.HASH_FAILED and not self.unhashed:
                self.unhashed = f"{unit} {numbers[at]}: {result.detail}"


class _Part(NamedTuple):
    """Of the file."""

    batch: RecordBatch
    numbers: list[int]
    """Of its records' lines."""
    has_more: bool
    """Whether what follows can be read at once. A pipe is answered without waiting for more."""


class _Source:
    def __init__(self, checker: Checker, file: BufferedIOBase) -> None:
        self.framer = Framer()
        self.fault = ""
        self._checker = checker
        self._file = file
        self._lines = 0

    def parts(self, fewest_records: int) -> Iterator[_Part]:
        columns, numbers, reads = Columns(), list[int](), 0
        for lines in self._arrivals():
            for at in range(0, len(lines) or 1, LINES_AT_ONCE):
                self._read(lines[at : at + LINES_AT_ONCE], columns, numbers)
                reads += 1
                has_more = self._has_more()
                if len(numbers) >= fewest_records or reads >= GPU_READS or not has_more:
                    yield _Part(self._checker.batch_of(columns), numbers, has_more)
                    columns, numbers, reads = Columns(), [], 0
        yield _Part(self._checker.batch_of(columns), numbers, has_more=False)

    def _read(self, lines: Sequence[Text], columns: Columns, numbers: list[int]) -> None:
        self._checker.read(lines, columns)
        all_numbers = range(self._lines + 1, self._lines + 1 + len(lines))
        if columns.count == len(numbers) + len(lines):
            numbers += all_numbers
        else:
            numbers += (it for it, line in zip(all_numbers, lines, strict=True) if record_in(line))
        self._lines += len(lines)

    def _arrivals(self) -> Iterator[Sequence[Text]]:
        try:
            while piece := self._file.read1(READ_SIZE):
                yield self.framer.feed(piece)
            yield self.framer.feed(b"", is_last=True)
        except LineTooLongError as error:
            yield error.lines
            self.fault = f"line {self._lines + 1}: {error}"
        if self.framer.is_document:
            yield self.framer.records_of_document()

    def _has_more(self) -> bool:
        return self._file.seekable() or bool(select.select([self._file], [], [], 0)[0])


def check_file(checker: Checker, file: BufferedIOBase, output: BinaryIO) -> Report:
    """Raises `DeviceError`, and `MalformedError` for a document that is no JSON."""
    source, report = _Source(checker, file), Report()

    def answer(part: _Part) -> None:
        results = checker.settle(part.batch).results
        output.write(_encode_lines(results))
        output.flush()
        report.add(results, "record" if source.framer.is_document else "line", part.numbers)

    if checker.hasher.wants_large_batches:
        _overlap(source.parts(GPU_BATCH), answer)
    else:
        for part in source.parts(1):
            part.batch.hash()
            answer(part)
    report.unreadable = source.fault or report.unreadable
    return report


def _overlap(parts: Iterator[_Part], answer: Callable[[_Part], None]) -> None:
    """While one part is being hashed, the one before is answered and the next is read."""
    pending: list[tuple[Future[None], _Part]] = []
    with _tuned_for_large_batches(), ThreadPoolExecutor(1) as thread:
        for part in parts:
            pending.append((thread.submit(part.batch.hash), part))
            while len(pending) > part.has_more:
                hashing, earliest = pending.pop(0)
                hashing.result()
                answer(earliest)


@contextmanager
def _tuned_for_large_batches() -> Iterator[None]:
    turn, thresholds = sys.getswitchinterval(), gc.get_threshold()
    sys.setswitchinterval(THREAD_TURN_SECONDS)
    # The collector would go through each batch several times, and find nothing.
    gc.set_threshold(8 * GPU_BATCH)
    try:
        yield
    finally:
        sys.setswitchinterval(turn)
        gc.set_threshold(*thresholds)
