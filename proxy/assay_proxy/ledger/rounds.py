"""Blocks, and whose work each one rewards.

Accepted work is kept as a sequence of intervals. They are merged as they age, but never across a
block that is still to be divided, so a round's edges stay sharp. A block's division is stored for
good once late batches have had time to arrive. Every time here is a steady time.

Each chain has its own rounds. A merged chain's are made of the work that was done for its parent.
"""

import heapq
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import groupby
from sqlite3 import Connection
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from assay_proxy.ledger.records import DAY, EXACT, HOUR, MINUTE, ZERO, Block, Interval

# PPLNS pays the latest work that adds up to this many times the network's difficulty.
PPLNS_WINDOW = 2
# Time for the other nodes of a fleet to send what they had when a block was found.
SETTLING_TIME = HOUR
# A year and a margin, for closing the books.
HISTORY = 400 * DAY
# Keeps one transaction short on a test chain, where most shares are blocks.
SETTLED_AT_ONCE = 1000
# A refused block pays nobody, and a test chain refuses thousands a second.
REFUSED_BLOCKS_KEPT = 10_000
# Intervals are merged to a length of at most their age divided by this.
AGE_PER_LENGTH = 8
# A pause in the work adds at most this to an age, since it may be a restart with a wrong clock.
LONGEST_PAUSE = MINUTE

# This is `Block.ends_a_round`, in SQL.
_ENDS_A_ROUND = "ifnull(state IN ('pending', 'mature'), accepted IS NOT 0)"

_exact_work = msgspec.json.Decoder(dict[str, Decimal])
_float_work = msgspec.json.Decoder(dict[str, float], strict=False)


class IntervalWork(NamedTuple):
    """An interval's accepted work."""

    start: float
    end: float
    work: dict[str, float]

    def part_before(self, time: float) -> float:
        """Only another process's interval can have a block inside it. It is split by time."""
        if self.end <= time:
            return 1.0
        return (time - self.start) / (self.end - self.start) if self.start < time else 0.0


class Portion(Struct, array_like=True):
    worker: str
    proportional: float
    pplns: float


class _Span(NamedTuple):
    algorithm: str
    start: float
    end: float
    chain: str


def _work_in(intervals: Iterable[Interval]) -> dict[_Span, dict[str, Decimal]]:
    """Places are added up, or a window could end between them."""
    found: dict[_Span, dict[str, Decimal]] = defaultdict(dict)
    for interval in intervals:
        work = found[_Span(interval.algorithm, interval.start, interval.end, interval.chain)]
        for worker, tally in interval.workers.items():
            if tally.work:
                work[worker] = EXACT.add(work[worker], tally.work) if worker in work else tally.work
    return found


def add_intervals(db: Connection, intervals: Iterable[Interval]) -> None:
    for span, work in _work_in(intervals).items():
        if work:
            _insert(db, span, work)


def _insert(db: Connection, span: _Span, work: dict[str, Decimal]) -> None:
    db.execute(
        "INSERT INTO shifts (algorithm, start, end, chain, work) VALUES (?, ?, ?, ?, ?)",
        (*span, msgspec.json.encode(work)),
    )


def add_block(db: Connection, block: Block) -> None:
    for known in stored_blocks(db, "hash = ?", block.hash):
        block = known.updated(block)
    row = asdict(block) | {"paid": msgspec.json.encode(block.paid).decode()}
    db.execute(f"INSERT OR REPLACE INTO blocks VALUES (:{', :'.join(row)})", row)


def stored_blocks(db: Connection, condition: str = "true", *values: object) -> list[Block]:
    rows = db.execute(f"SELECT * FROM blocks WHERE {condition}", values)
    # The rows of format 1 lack the later fields.
    named = [dict(zip(Block.__struct_fields__, row, strict=False)) for row in rows]
    for row in named:
        row["paid"] = msgspec.json.decode(row.get("paid", "{}"))
    return in_order(msgspec.convert(named, list[Block], strict=False))


def in_order(blocks: Iterable[Block]) -> list[Block]:
    return sorted(blocks, key=lambda block: block.steady_time)


def latest_time(db: Connection) -> float:
    (end,) = db.execute("SELECT max(end) FROM shifts").fetchone()
    columns = [name for _, name, *_ in db.execute("PRAGMA table_info(blocks)")]
    time = "steady_time" if "steady_time" in columns else "time"
    (found,) = db.execute(f"SELECT max({time}) FROM blocks").fetchone()
    return float(max(end or 0, found or 0))


def settlement(db: Connection, block: Block) -> list[Portion] | None:
    row = db.execute("SELECT portions FROM settlements WHERE hash = ?", (block.hash,)).fetchone()
    return msgspec.json.decode(row[0], type=list[Portion]) if row else None


def divide(
    db: Connection, block: Block, round_start: float, in_journals: Iterable[Interval] = ()
) -> list[Portion]:
    """Each worker's fraction of the work since `round_start`, and of the PPLNS window."""
    in_round: dict[str, float] = defaultdict(float)
    in_window: dict[str, float] = defaultdict(float)
    room = PPLNS_WINDOW * block.network_difficulty
    for interval in _latest_first(db, block, in_journals):
        if interval.end <= round_start and room <= 0:
            break
        if not (before := interval.part_before(block.steady_time)) or not interval.work:
            continue
        _credit(in_round, interval, before - interval.part_before(round_start))
        whole = math.fsum(interval.work.values())
        _credit(in_window, interval, min(before, room / whole))
        room -= before * whole
    round_work, window_work = math.fsum(in_round.values()), math.fsum(in_window.values())
    return [
        Portion(name, in_round[name] / (round_work or 1), in_window[name] / (window_work or 1))
        for name in sorted(in_round.keys() | in_window.keys())
    ]


def _credit(account: dict[str, float], interval: IntervalWork, part: float) -> None:
    if part > 0:
        for worker, work in interval.work.items():
            account[worker] += part * work


def _latest_first(
    db: Connection, block: Block, in_journals: Iterable[Interval]
) -> Iterator[IntervalWork]:
    chain = block.parent_chain or block.chain
    rows = db.execute(
        "SELECT start, end, work FROM shifts WHERE algorithm = ?1 AND start <= ?2"
        " AND chain IN (?3, '') ORDER BY end DESC",
        (block.algorithm, block.steady_time, chain),
    )
    stored = (IntervalWork(start, end, _float_work.decode(work)) for start, end, work in rows)
    fresh = [
        IntervalWork(it.start, it.end, {worker: float(amount) for worker, amount in work.items()})
        for it, work in _work_in(in_journals).items()
        if it.algorithm == block.algorithm and it.chain in (chain, "")
    ]
    fresh.sort(key=lambda interval: -interval.end)
    yield from heapq.merge(stored, fresh, key=lambda interval: -interval.end)


def roll_up(db: Connection, now: float) -> None:
    db.execute(
        "DELETE FROM blocks WHERE rowid IN (SELECT rowid FROM blocks WHERE accepted IS 0"
        " ORDER BY steady_time DESC LIMIT -1 OFFSET ?)",
        (REFUSED_BLOCKS_KEPT,),
    )
    db.execute("DELETE FROM settlements WHERE hash NOT IN (SELECT hash FROM blocks)")
    for (algorithm,) in db.execute("SELECT DISTINCT algorithm FROM shifts").fetchall():
        kept = _drop_expired(db, algorithm, _aged_rows(db, algorithm, now))
        unsettled = stored_blocks(
            db,
            f"algorithm = ? AND steady_time >= ? AND {_ENDS_A_ROUND}"
            " AND hash NOT IN (SELECT hash FROM settlements)",
            algorithm,
            min(row.start for row in kept),
        )
        for block in unsettled[:SETTLED_AT_ONCE]:
            if block.steady_time < now - SETTLING_TIME:
                _settle(db, block)
        _merge(db, algorithm, kept, _cuts(db, algorithm, unsettled, now))


def _cuts(db: Connection, algorithm: str, unsettled: list[Block], now: float) -> list[float]:
    """The edges of every round that is still to be divided, those that are under way included."""
    cuts = [block.steady_time for block in unsettled]
    chains = db.execute("SELECT DISTINCT chain FROM blocks WHERE algorithm = ?", (algorithm,))
    for (chain,) in chains.fetchall():
        first = min((it.steady_time for it in unsettled if it.chain == chain), default=now)
        cuts.append(_round_start(db, algorithm, chain, first))
    return sorted(cuts)


class _Row(NamedTuple):
    id: int
    start: float
    end: float
    age: float
    chain: str


def _aged_rows(db: Connection, algorithm: str, now: float) -> list[_Row]:
    rows, age, reached = [], 0.0, now
    query = "SELECT id, start, end, chain FROM shifts WHERE algorithm = ? ORDER BY end DESC"
    for row_id, start, end, chain in db.execute(query, (algorithm,)):
        age += min(max(0.0, reached - end), LONGEST_PAUSE)
        rows.append(_Row(row_id, start, end, age, chain))
        age += max(0.0, min(reached, end) - start)
        reached = min(reached, start)
    return rows


def _drop_expired(db: Connection, algorithm: str, rows: list[_Row]) -> list[_Row]:
    """Returns the rest."""
    kept = [row for row in rows if row.age <= HISTORY]
    if expired := [(row.id,) for row in rows if row.age > HISTORY]:
        db.executemany("DELETE FROM shifts WHERE id = ?", expired)
        db.execute(
            "DELETE FROM settlements"
            " WHERE hash IN (SELECT hash FROM blocks WHERE algorithm = ? AND steady_time < ?)",
            (algorithm, min(row.start for row in kept)),
        )
    return kept


def _settle(db: Connection, block: Block) -> None:
    portions = divide(db, block, _round_start(db, block.algorithm, block.chain, block.steady_time))
    db.execute("INSERT INTO settlements VALUES (?, ?)", (block.hash, msgspec.json.encode(portions)))


def _round_start(db: Connection, algorithm: str, chain: str, time: float) -> float:
    previous = db.execute(
        "SELECT steady_time FROM blocks WHERE steady_time < ?1 AND algorithm = ?2"
        f" AND chain IN (?3, '') AND {_ENDS_A_ROUND} ORDER BY steady_time DESC LIMIT 1",
        (time, algorithm, chain),
    ).fetchone()
    return float(previous[0]) if previous else -math.inf


def _merge(db: Connection, algorithm: str, rows: list[_Row], cuts: list[float]) -> None:
    def slot(row: _Row) -> tuple[str, int, int, int, float]:
        length = 2 ** int(math.log2(max(1, row.age / AGE_PER_LENGTH)))
        after, before = bisect_left(cuts, row.start), bisect_left(cuts, row.end)
        return row.chain, after, before, length, row.end // length

    for (chain, *_), group in groupby(sorted(rows, key=slot), key=slot):
        ids, starts, ends, *_ = zip(*group, strict=True)
        if len(ids) == 1:
            continue
        merged: dict[str, Decimal] = {}
        for interval in ids:
            (work,) = db.execute("SELECT work FROM shifts WHERE id = ?", (interval,)).fetchone()
            for worker, amount in _exact_work.decode(work).items():
                merged[worker] = EXACT.add(merged.get(worker, ZERO), amount)
            db.execute("DELETE FROM shifts WHERE id = ?", (interval,))
        _insert(db, _Span(algorithm, min(starts), max(ends), chain), merged)
