"""Every change to the database. The methods block, and may be called from any thread."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path
from sqlite3 import Connection

import structlog

from assay_proxy.ledger import database, journal, outbox, tables
from assay_proxy.ledger.journal import Journal, Position
from assay_proxy.ledger.records import DAY, MINUTE

log = structlog.get_logger()


def position_in(db: Connection, path: Path) -> Position:
    row = db.execute("SELECT offset, time FROM folded WHERE journal = ?", (path.name,)).fetchone()
    return Position(*row or ())


class Books:
    def __init__(
        self, data_dir: Path, *, sending: bool = False, clock: Callable[[], float] = time.time
    ) -> None:
        self._data_dir, self._clock = data_dir, clock
        self._connection: Connection | None = None
        self._outbox = outbox.Outbox() if sending else None
        self._lock = threading.RLock()
        self._rolled_up = 0.0

    def open(self) -> Connection:
        """Every other method does this as needed."""
        with self._lock:
            self._connection = self._connection or database.open_for_writing(self._data_dir)
            return self._connection

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        with self._lock, database.transaction(db := self.open()):
            yield db

    def fold(self, own: Journal | None = None) -> None:
        """Count what is new in this process's journal, and in any that no process is writing."""
        with self._lock:
            for path in journal.journals_in(self._data_dir):
                if not own or path != own.path:
                    self._finish(path)
            if own:
                self._fold(own)

    def retire(self, own: Journal) -> None:
        with self._lock:
            own.file.close()
            self._finish(own.path)

    def _finish(self, path: Path) -> None:
        with suppress(FileNotFoundError), FileIO(path) as file:
            # Another process may have finished it between the opening and the locking.
            if journal.try_lock(file) and path.exists():
                self._fold(Journal(path, file))
                path.unlink()

    def _fold(self, source: Journal) -> None:
        reader = journal.Reader(source.file, position_in(self.open(), source.path))
        for batch in reader.batches():
            with self._transaction() as db:
                tables.add(db, batch)
                if self._outbox:
                    self._outbox.add(db, batch)
                db.execute(
                    "INSERT OR REPLACE INTO folded VALUES (?, ?, ?)",
                    (source.path.name, *reader.position),
                )
        if reader.damaged:
            log.error("damaged ledger lines skipped", file=source.path.name, lines=reader.damaged)

    def roll_up(self) -> None:
        """Acts once in each minute."""
        now = self._clock()
        if now // MINUTE != self._rolled_up:
            with self._transaction() as db:
                tables.roll_up(db, now)
                self._forget_journals(db, now)
            self._rolled_up = now // MINUTE

    def _forget_journals(self, db: Connection, now: float) -> None:
        directory = journal.directory_of(self._data_dir)
        # Not at once: a journal deleted by hand may still be open, and growing.
        names = db.execute("SELECT journal FROM folded WHERE time < ?", (now - DAY,)).fetchall()
        if gone := [row for row in names if not (directory / row[0]).exists()]:
            # A deletion that a power cut undid would have its journal counted again.
            descriptor = os.open(directory, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
            db.executemany("DELETE FROM folded WHERE journal = ?", gone)

    def unsent(self, limit: int) -> dict[int, bytes]:
        with self._lock:
            return dict(self.open().execute("SELECT * FROM outbox ORDER BY id LIMIT ?", (limit,)))

    def mark_sent(self, through: int) -> None:
        with self._transaction() as db:
            db.execute("DELETE FROM outbox WHERE id <= ?", (through,))

    def collect(self, messages: list[outbox.Message]) -> int:
        """Returns how many were new."""
        with self._transaction() as db:
            return sum(outbox.collect(db, message) for message in messages)
