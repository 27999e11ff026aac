"""Adds batches to the database, and drops detail as it ages. Callers hold the transaction."""

from itertools import chain, islice
from sqlite3 import Connection

from msgspec.structs import astuple

from assay_proxy.ledger import rounds
from assay_proxy.ledger.records import (
    COLUMNS,
    DAY,
    HOUR,
    MINUTE,
    WEEK,
    WORK_COLUMNS,
    Batch,
    Shift,
    Tally,
)

ALL_TIME = 0
# For how many seconds, at least, the tallies of each span are kept. Weeks only speed up reports.
KEPT = {MINUTE: HOUR, HOUR: 7 * DAY, DAY: rounds.HISTORY, WEEK: rounds.HISTORY}
# A rejected share costs nothing to make, so only this many new names a day get rows by one.
STRANGERS_A_DAY = 1000
# Takes the counts of strangers past that limit, and of workers silent for all of `KEPT[DAY]`.
OTHERS = "(others)"
FINDINGS_KEPT = 10_000
# Python's sqlite3 gives up the interpreter for each statement, and a busy event loop is slow to
# hand it back, so rows go in together. SQLite allows 32,766 values in one statement.
ROWS_AT_ONCE = 500

_NAMES = ", ".join(COLUMNS)


def _adding(work_sum: str) -> str:
    """How a row is added to one that exists. `work_sum` has a {0} for the column."""
    either = f"iif(excluded.{{0}} = '0', {{0}}, {work_sum})"
    return "DO UPDATE SET " + ", ".join(
        f"{name} = " + (either if name in WORK_COLUMNS else "{0} + excluded.{0}").format(name)
        for name in COLUMNS
    )


_ADD_TO_RECENT = "ON CONFLICT (start, algorithm, name) " + _adding("{0} || ',' || excluded.{0}")
_ADD_TO_TALLY = "ON CONFLICT (span, start, worker) " + _adding(
    "add_work({0} || ',' || excluded.{0})"
)


def add(db: Connection, batch: Batch) -> None:
    for shift in batch.shifts:
        # While catching up, minutes pass much faster than `roll_up` is called.
        _post_until(db, shift.start - MINUTE)
        _add_recent(db, shift)
        rounds.add_shift(db, shift)
    for block in batch.blocks:
        rounds.add_block(db, block)
    db.executemany(
        "INSERT OR REPLACE INTO findings VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        map(astuple, batch.findings),
    )


def _add_recent(db: Connection, shift: Shift) -> None:
    key = (int(shift.start) // MINUTE * MINUTE, shift.algorithm)
    rows = ((*key, name, *_stored(tally)) for name, tally in shift.workers.items())
    while some := list(islice(rows, ROWS_AT_ONCE)):
        row = f"({', '.join('?' * len(some[0]))})"
        statement = f"INSERT INTO recent VALUES {', '.join([row] * len(some))} {_ADD_TO_RECENT}"
        db.execute(statement, list(chain.from_iterable(some)))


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


def _post_until(db: Connection, time: float) -> None:
    over = "SELECT DISTINCT start, algorithm FROM recent WHERE start <= ?"
    for minute, algorithm in db.execute(over, (time - MINUTE,)).fetchall():
        _post(db, minute, algorithm)


def _post(db: Connection, minute: int, algorithm: str) -> None:
    """Move a minute from `recent` into the tallies of every span."""
    chosen, key = "(recent.start, recent.algorithm) = (?, ?)", (minute, algorithm)
    sums = ", ".join(
        f"iif(instr({name}, ','), add_work({name}), {name}) AS {name}"
        if name in WORK_COLUMNS
        else name
        for name in COLUMNS
    )
    db.execute(f"CREATE TEMP TABLE IF NOT EXISTS posting (worker, name, {_NAMES})")
    db.execute(
        f"INSERT INTO posting SELECT id, name, {sums}"
        f" FROM recent LEFT JOIN workers USING (name, algorithm) WHERE {chosen} ORDER BY id",
        key,
    )
    _enrol(db, minute // DAY, algorithm)
    db.execute(
        "UPDATE workers SET last_day = :day"
        " WHERE id IN (SELECT worker FROM posting) AND last_day < :day",
        {"day": minute // DAY * DAY},
    )
    for span in (ALL_TIME, *KEPT):
        db.execute(
            f"INSERT INTO tallies SELECT ?, ?, worker, {_NAMES} FROM posting WHERE true"
            f" {_ADD_TO_TALLY}",
            (span, span and minute // span * span),
        )
    db.execute("DELETE FROM posting")
    db.execute(f"DELETE FROM recent WHERE {chosen}", key)


def _enrol(db: Connection, day: int, algorithm: str) -> None:
    """Give a worker to each row being posted whose name is new."""
    new, terms = "FROM posting WHERE worker IS NULL", {"algorithm": algorithm, "day": day}
    admit = f"INSERT INTO workers SELECT NULL, name, :algorithm, 0 {new}"
    (known,) = db.execute("SELECT total(names) FROM strangers WHERE day = :day", terms).fetchone()
    db.execute(f"{admit} AND accepted", terms)
    room = terms | {"room": max(0, STRANGERS_A_DAY - int(known))}
    if admitted := db.execute(f"{admit} AND NOT accepted LIMIT :room", room).rowcount:
        db.execute("INSERT OR REPLACE INTO strangers VALUES (?, ?)", (day, known + admitted))
    db.execute(
        "UPDATE posting SET worker = (SELECT id FROM workers"
        " WHERE (name, algorithm) = (posting.name, :algorithm)) WHERE worker IS NULL",
        terms,
    )
    if db.execute(f"SELECT 1 {new}").fetchone():
        db.execute("UPDATE posting SET worker = ? WHERE worker IS NULL", (_others(db, algorithm),))


def _others(db: Connection, algorithm: str) -> int:
    key = (OTHERS, algorithm)
    db.execute("INSERT OR IGNORE INTO workers VALUES (NULL, ?, ?, 0)", key)
    (worker,) = db.execute(
        "SELECT id FROM workers WHERE (name, algorithm) = (?, ?)", key
    ).fetchone()
    return int(worker)


def roll_up(db: Connection, now: float) -> None:
    """Totals stay as they are: what is dropped from one span is still in the longer ones."""
    _post_until(db, now)
    for span, seconds in KEPT.items():
        # Whole hours of minutes and whole days of hours, or a period could not end among them.
        whole = HOUR if span == MINUTE else DAY
        horizon = int(now - seconds) // whole * whole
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
    silent = "FROM workers WHERE last_day < :horizon AND name != :others"
    terms = {"horizon": horizon, "others": OTHERS}
    for (algorithm,) in db.execute(f"SELECT DISTINCT algorithm {silent}", terms).fetchall():
        db.execute(
            f"INSERT INTO tallies SELECT span, start, :heir, {_NAMES} FROM tallies"
            f" WHERE (span, start) = (0, 0) AND worker IN"
            f" (SELECT id {silent} AND algorithm = :algorithm) {_ADD_TO_TALLY}",
            {**terms, "algorithm": algorithm, "heir": _others(db, algorithm)},
        )
    db.execute(
        f"DELETE FROM tallies WHERE (span, start) = (0, 0) AND worker IN (SELECT id {silent})",
        terms,
    )
    db.execute(f"DELETE {silent}", terms)
