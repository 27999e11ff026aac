"""Drops detail as it ages. Totals stay: what leaves one span is still in the longer ones.

The clock alone never drops anything, since it may be years wrong. A minute, hour or day goes only
when enough later ones have been recorded too.
"""

from sqlite3 import Connection

from assay_proxy.ledger import rounds, tables
from assay_proxy.ledger.records import DAY, HOUR, MINUTE, WEEK

# For how many seconds, at least, the tallies of each span are kept. Weeks go with days.
KEPT = {MINUTE: HOUR, HOUR: 7 * DAY, DAY: rounds.HISTORY}
# A step of the clock leaves this many extra minutes, hours or days on record, at most.
SPARE = 2
FINDINGS_KEPT = 10_000


def drop_old_detail(db: Connection, now: float) -> None:
    for span in KEPT:
        if (horizon := _horizon(db, span, now)) is None:
            continue
        dropped = _drop_tallies(db, span, horizon)
        if dropped:
            db.execute("INSERT OR REPLACE INTO horizons VALUES (?, ?)", (span, horizon))
        else:
            # This takes back a horizon that was set while the clock was ahead.
            db.execute("UPDATE horizons SET start = min(start, ?) WHERE span = ?", (horizon, span))
        if dropped and span == DAY:
            _drop_tallies(db, WEEK, horizon)
            tables.forget_workers(db, horizon)
    db.execute("DELETE FROM strangers WHERE day < ?", (now // DAY - 1,))
    db.execute(
        "DELETE FROM findings"
        " WHERE rowid IN (SELECT rowid FROM findings ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
        (FINDINGS_KEPT,),
    )


def _horizon(db: Connection, span: int, now: float) -> int | None:
    starts = tables.starts_query(span, 0, int(now))
    oldest = db.execute(f"{starts} LIMIT 1 OFFSET ?", (KEPT[span] // span + SPARE,)).fetchone()
    # Whole hours of minutes and whole days of hours, or a period could not end among them.
    whole = HOUR if span == MINUTE else DAY
    return int(oldest[0]) // whole * whole if oldest else None


def _drop_tallies(db: Connection, span: int, horizon: int) -> int:
    return db.execute(
        "DELETE FROM placed_tallies WHERE span = ? AND start < ?", (span, horizon)
    ).rowcount
