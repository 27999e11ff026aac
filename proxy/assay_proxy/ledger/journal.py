"""The append-only files that hold shares until they are folded into the database.

A journal is lines of JSON. A line that begins with `EVENT` is a time, a block or a finding; any
other is a share, answered within a second of the time above it. The writer holds a lock on the
file, so a journal that can be locked will grow no more.
"""

import fcntl
import os
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator
from decimal import Decimal
from io import FileIO
from pathlib import Path
from typing import NamedTuple

import msgspec

from assay_proxy.ledger.records import MINUTE, Batch, Block, Finding, Shift, Tally

# JSON never holds this byte, so one fast split finds every event among the shares.
EVENT = b"\x1e"
# Counting this many bytes keeps the interpreter from the event loop for about 0.1 ms.
CHUNK_BYTES = 64 * 1024
# Different lines in one batch. This bounds the memory and the transaction of a long catch-up.
BATCH_LINES = 200_000

_share = msgspec.json.Decoder(tuple[str, str, str, Decimal])
_event: msgspec.json.Decoder[float | Block | Finding] = msgspec.json.Decoder(
    float | Block | Finding
)


def entry(worker: str, algorithm: str, outcome: str, difficulty: float) -> bytes:
    """One share, as `Ledger.record` takes it."""
    return msgspec.json.encode((worker, algorithm, outcome, difficulty)) + b"\n"


def event(what: float | Block | Finding) -> bytes:
    return EVENT + msgspec.json.encode(what) + b"\n"


def directory_of(data_dir: Path) -> Path:
    return data_dir / "journal"


def journals_in(data_dir: Path) -> list[Path]:
    return sorted(directory_of(data_dir).glob("*.journal"))


def try_lock(file: FileIO) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class Journal(NamedTuple):
    path: Path
    file: FileIO

    @classmethod
    def create(cls, data_dir: Path) -> "Journal":
        directory_of(data_dir).mkdir(exist_ok=True)
        path = directory_of(data_dir) / f"{uuid.uuid4().hex}.journal"
        # Locked before it has its name, or another process could take it for abandoned.
        draft = path.with_suffix(".new")
        file = FileIO(draft, "a+")
        try:
            fcntl.flock(file, fcntl.LOCK_EX)
            draft.rename(path)
        except OSError:
            file.close()
            draft.unlink()
            raise
        return cls(path, file)


class Position(NamedTuple):
    """How far a journal has been read, and the last time that it gave before there."""

    offset: int = 0
    time: float = 0.0


class Reader:
    """Sums up a journal from `position` on. An unfinished last line is left unread."""

    def __init__(self, file: FileIO, position: Position) -> None:
        self._file = file
        self._offset, self._time = position
        self._start: float | None = None
        self._lines: Counter[bytes] = Counter()
        self._batch, self._batch_lines = Batch(), 0
        self.damaged = 0
        """Lines that made no sense, such as the zeros that a power cut can leave."""

    @property
    def position(self) -> Position:
        """The end of the latest batch."""
        return Position(self._offset, self._time)

    def batches(self) -> Iterator[Batch]:
        for chunk in self._chunks():
            shares, *rest = chunk.split(EVENT)
            self._count(shares)
            for part in rest:
                line, _, shares = part.partition(b"\n")
                self._note(line)
                self._count(shares)
            if self._batch_lines + len(self._lines) >= BATCH_LINES:
                yield self._finish_batch()
        if batch := self._finish_batch():
            yield batch

    def _chunks(self) -> Iterator[bytes]:
        descriptor = self._file.fileno()
        size, wanted = os.fstat(descriptor).st_size, CHUNK_BYTES
        while self._offset < size:
            data = os.pread(descriptor, wanted, self._offset)
            if end := data.rfind(b"\n") + 1:
                self._offset, wanted = self._offset + end, CHUNK_BYTES
                yield data[:end]
            elif len(data) == wanted:
                wanted *= 2
            else:
                return

    def _count(self, shares: bytes) -> None:
        if shares:
            self._lines.update(shares[:-1].split(b"\n"))
            if self._start is None:
                self._start = self._time

    def _note(self, line: bytes) -> None:
        try:
            what = _event.decode(line)
        except ValueError:
            self.damaged += 1
            return
        if isinstance(what, Finding):
            self._batch.findings.append(what)
        elif isinstance(what, Block):
            self._finish_shift()
            self._batch.blocks.append(what)
        else:
            if what // MINUTE != self._time // MINUTE or what < self._time:
                self._finish_shift()
            self._time = what

    def _finish_shift(self) -> None:
        if self._start is None:
            return
        tallies: dict[str, dict[str, Tally]] = defaultdict(lambda: defaultdict(Tally))
        for line, shares in self._lines.items():
            try:
                worker, algorithm, outcome, difficulty = _share.decode(line)
            except ValueError:
                self.damaged += shares
            else:
                tallies[algorithm][worker].count(outcome, difficulty, shares)
        for algorithm, workers in tallies.items():
            self._batch.shifts.append(Shift(algorithm, self._start, self._time, dict(workers)))
        self._batch_lines += len(self._lines)
        self._start, self._lines = None, Counter()

    def _finish_batch(self) -> Batch:
        self._finish_shift()
        batch, self._batch, self._batch_lines = self._batch, Batch(), 0
        return batch
