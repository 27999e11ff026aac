"""Adds batches to the database, and drops detail as it ages. Callers hold the transaction."""

from sqlite3 import Connection

from msgspec.structs import astuple

from assay_proxy.ledger import rounds
from assay_proxy.ledger.records import (
    COLUMNS,
    DAY,
    HOUR,
    MINUTE,
    WORK_COLUMNS,
    Batch,
    Shift,
    Tally,
)

ALL_TIME = 0
# For how many seconds the tallies of each span are kept.
KEPT = {MINUTE: 2 * HOUR, HOUR: 7 * DAY, DAY: rounds.HISTORY}
# A rejected share costs nothing to make, so only this many new names a day get rows by one.
STRANGERS_A_DAY = 1000
# Takes the counts of strangers past that limit, and of workers silent for all of `KEPT[DAY]`.
OTHERS = "(others)"
FINDINGS_KEPT = 10_000

_NAMES = ", ".join(COLUMNS)
_ADD_TO_EXISTING = "ON CONFLICT (span, start, worker) DO UPDATE SET " + ", ".join(
    f"{name} = iif(excluded.{name} = '0', {name}, plus({name}, excluded.{name}))"
    if name in WORK_COLUMNS
    else f"{name} = {name} + excluded.{name}"
    for name in COLUMNS
)


def add(db: Connection, batch: Batch) -> None:
    for shift in batch.shifts:
        _add_tallies(db, shift)
        rounds.add_shift(db, shift)
    for block in batch.blocks:
        rounds.add_block(db, block)
    db.executemany(
        "INSERT OR REPLACE INTO findings VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        map(astuple, batch.findings),
    )


def _add_tallies(db: Connection, shift: Shift) -> None:
    # Rows cross from Python once, and SQLite spreads them over the spans.
    db.execute(f"CREATE TEMP TABLE IF NOT EXISTS incoming (worker, name, {_NAMES})")
    db.execute("DELETE FROM incoming")
    db.executemany(
        "INSERT INTO incoming VALUES"
        f" ((SELECT id FROM workers WHERE name = ?2 AND algorithm = ?1), ?2{', ?' * len(COLUMNS)})",
        ((shift.algorithm, name, *_stored(tally)) for name, tally in shift.workers.items()),
    )
    _enrol(db, shift)
    db.execute(
        "UPDATE workers SET last_share = max(last_share, ?)"
        " WHERE id IN (SELECT worker FROM incoming)",
        (shift.end,),
    )
    for span in (ALL_TIME, *KEPT):
        db.execute(
            f"INSERT INTO tallies SELECT ?, ?, worker, {_NAMES} FROM incoming WHERE true"
            f" {_ADD_TO_EXISTING}",
            (span, span and int(shift.start) // span * span),
        )


def _stored(tally: Tally) -> tuple[int | str, ...]:
    return (
        tally.accepted,
        str(tally.work),
        tally.rejected,
        tally.stale,
        tally.duplicate,
        tally.low_difficulty,
        tally.upstream_accepted,
        str(tally.upstream_work),
        tally.upstream_rejected,
        tally.upstream_unanswered,
    )


def _enrol(db: Connection, shift: Shift) -> None:
    """Give a worker to each incoming row whose name is new."""
    day = int(shift.start) // DAY
    new = db.execute("SELECT rowid, name, accepted FROM incoming WHERE worker IS NULL").fetchall()
    if not new:
        return
    (strangers,) = db.execute("SELECT total(names) FROM strangers WHERE day = ?", (day,)).fetchone()
    for row, name, accepted in new:
        admitted = accepted or strangers < STRANGERS_A_DAY
        strangers += not accepted
        worker = _worker(db, name if admitted else OTHERS, shift.algorithm)
        db.execute("UPDATE incoming SET worker = ? WHERE rowid = ?", (worker, row))
    db.execute("INSERT OR REPLACE INTO strangers VALUES (?, ?)", (day, strangers))


def _worker(db: Connection, name: str, algorithm: str) -> int:
    key = (name, algorithm)
    db.execute("INSERT OR IGNORE INTO workers VALUES (NULL, ?, ?, 0)", key)
    (worker,) = db.execute(
        "SELECT id FROM workers WHERE (name, algorithm) = (?, ?)", key
    ).fetchone()
    return int(worker)


def roll_up(db: Connection, now: float) -> None:
    """Totals stay as they are: what is dropped from one span is still in the longer ones."""
    for span, seconds in KEPT.items():
        horizon = int(now - seconds) // span * span
        if db.execute("DELETE FROM tallies WHERE span = ? AND start < ?", (span, horizon)).rowcount:
            db.execute(
                "INSERT INTO horizons VALUES (?, ?)"
                " ON CONFLICT (span) DO UPDATE SET start = max(start, excluded.start)",
                (span, horizon),
            )
            if span == DAY:
                _forget_workers(db, horizon)
    db.execute("DELETE FROM strangers WHERE day < ?", (now // DAY - 1,))
    db.execute(
        "DELETE FROM findings"
        " WHERE rowid IN (SELECT rowid FROM findings ORDER BY since DESC LIMIT -1 OFFSET ?)",
        (FINDINGS_KEPT,),
    )
    rounds.roll_up(db, now)


def _forget_workers(db: Connection, horizon: int) -> None:
    silent = "FROM workers WHERE last_share < :horizon AND name != :others"
    terms = {"horizon": horizon, "others": OTHERS}
    for (algorithm,) in db.execute(f"SELECT DISTINCT algorithm {silent}", terms).fetchall():
        db.execute(
            f"INSERT INTO tallies SELECT span, start, :heir, {_NAMES} FROM tallies"
            f" WHERE (span, start) = (0, 0) AND worker IN"
            f" (SELECT id {silent} AND algorithm = :algorithm) {_ADD_TO_EXISTING}",
            {**terms, "algorithm": algorithm, "heir": _worker(db, OTHERS, algorithm)},
        )
    db.execute(
        f"DELETE FROM tallies WHERE (span, start) = (0, 0) AND worker IN (SELECT id {silent})",
        terms,
    )
    db.execute(f"DELETE {silent}", terms)
