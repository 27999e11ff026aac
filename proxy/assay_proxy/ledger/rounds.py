"""Blocks, and whose work each one rewards.

Accepted work is kept as a sequence of shifts. They are merged as they age, but never across a block
that is still to be divided, so a round's edges stay sharp. A block's division is stored for good
once late batches have had time to arrive.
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
from msgspec.structs import astuple

from assay_proxy.ledger.records import DAY, EXACT, HOUR, ZERO, Block, Shift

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
# Shifts are merged to a length of at most their age divided by this.
AGE_PER_LENGTH = 8

_exact_work = msgspec.json.Decoder(dict[str, Decimal])
_float_work = msgspec.json.Decoder(dict[str, float], strict=False)


class Stretch(NamedTuple):
    """A shift's accepted work."""

    start: float
    end: float
    work: dict[str, float]

    @classmethod
    def of(cls, shift: Shift) -> "Stretch":
        work = {worker: float(amount) for worker, amount in _work_in(shift).items()}
        return cls(shift.start, shift.end, work)

    def part_before(self, time: float) -> float:
        """Only another process's shift can have a block inside it. It is split by time."""
        if self.end <= time:
            return 1.0
        return (time - self.start) / (self.end - self.start) if self.start < time else 0.0


class Portion(Struct, array_like=True):
    worker: str
    proportional: float
    pplns: float


def _work_in(shift: Shift) -> dict[str, Decimal]:
    return {worker: tally.work for worker, tally in shift.workers.items() if tally.work}


def add_shift(db: Connection, shift: Shift) -> None:
    if work := _work_in(shift):
        _insert(db, shift.algorithm, shift.start, shift.end, work)


def _insert(
    db: Connection, algorithm: str, start: float, end: float, work: dict[str, Decimal]
) -> None:
    row = (algorithm, start, end, msgspec.json.encode(work))
    db.execute("INSERT INTO shifts VALUES (NULL, ?, ?, ?, ?)", row)


def add_block(db: Connection, block: Block) -> None:
    for known in stored_blocks(db, "hash = ?", block.hash):
        block = known.updated(block)
    db.execute("INSERT OR REPLACE INTO blocks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", astuple(block))


def stored_blocks(db: Connection, condition: str = "true", *values: object) -> list[Block]:
    rows = db.execute(f"SELECT * FROM blocks WHERE {condition} ORDER BY time", values)
    named = [dict(zip(Block.__struct_fields__, row, strict=True)) for row in rows]
    return msgspec.convert(named, list[Block], strict=False)


def settlement(db: Connection, block: Block) -> list[Portion] | None:
    row = db.execute("SELECT portions FROM settlements WHERE hash = ?", (block.hash,)).fetchone()
    return msgspec.json.decode(row[0], type=list[Portion]) if row else None


def divide(
    db: Connection, block: Block, round_start: float, unfolded: Iterable[Shift] = ()
) -> list[Portion]:
    """Each worker's fraction of the work since `round_start`, and of the PPLNS window."""
    in_round: dict[str, float] = defaultdict(float)
    in_window: dict[str, float] = defaultdict(float)
    room = PPLNS_WINDOW * block.network_difficulty
    for stretch in _latest_first(db, block, unfolded):
        if stretch.end <= round_start and room <= 0:
            break
        if not (before := stretch.part_before(block.time)) or not stretch.work:
            continue
        _credit(in_round, stretch, before - stretch.part_before(round_start))
        whole = math.fsum(stretch.work.values())
        _credit(in_window, stretch, min(before, room / whole))
        room -= before * whole
    round_work, window_work = math.fsum(in_round.values()), math.fsum(in_window.values())
    return [
        Portion(name, in_round[name] / (round_work or 1), in_window[name] / (window_work or 1))
        for name in sorted(in_round.keys() | in_window.keys())
    ]


def _credit(account: dict[str, float], stretch: Stretch, part: float) -> None:
    if part > 0:
        for worker, work in stretch.work.items():
            account[worker] += part * work


def _latest_first(db: Connection, block: Block, unfolded: Iterable[Shift]) -> Iterator[Stretch]:
    rows = db.execute(
        "SELECT start, end, work FROM shifts WHERE algorithm = ? AND start <= ? ORDER BY end DESC",
        (block.algorithm, block.time),
    )
    stored = (Stretch(start, end, _float_work.decode(work)) for start, end, work in rows)
    fresh = [Stretch.of(shift) for shift in unfolded if shift.algorithm == block.algorithm]
    fresh.sort(key=lambda stretch: -stretch.end)
    yield from heapq.merge(stored, fresh, key=lambda stretch: -stretch.end)


def roll_up(db: Connection, now: float) -> None:
    horizon = now - HISTORY
    db.execute(
        "DELETE FROM blocks WHERE rowid IN"
        " (SELECT rowid FROM blocks WHERE accepted IS 0 ORDER BY time DESC LIMIT -1 OFFSET ?)",
        (REFUSED_BLOCKS_KEPT,),
    )
    db.execute(
        "DELETE FROM settlements WHERE hash NOT IN (SELECT hash FROM blocks WHERE time >= ?)",
        (horizon,),
    )
    unsettled = "accepted IS NOT 0 AND time >= ? AND hash NOT IN (SELECT hash FROM settlements)"
    waiting = stored_blocks(db, unsettled, horizon)
    for block in waiting[:SETTLED_AT_ONCE]:
        if block.time < now - SETTLING_TIME:
            portions = divide(db, block, _round_start(db, block.algorithm, block.time))
            db.execute(
                "INSERT INTO settlements VALUES (?, ?)", (block.hash, msgspec.json.encode(portions))
            )
    for (algorithm,) in db.execute("SELECT DISTINCT algorithm FROM shifts").fetchall():
        db.execute("DELETE FROM shifts WHERE algorithm = ? AND end < ?", (algorithm, horizon))
        cuts = [block.time for block in waiting if block.algorithm == algorithm]
        _merge(db, algorithm, [_round_start(db, algorithm, min(cuts, default=now)), *cuts], now)


def _round_start(db: Connection, algorithm: str, time: float) -> float:
    """A block whose answer a crash lost ends a round too, or its work would be paid twice."""
    previous = db.execute(
        "SELECT time FROM blocks WHERE time < ? AND algorithm = ? AND accepted IS NOT 0"
        " ORDER BY time DESC LIMIT 1",
        (time, algorithm),
    ).fetchone()
    return float(previous[0]) if previous else -math.inf


def _merge(db: Connection, algorithm: str, cuts: list[float], now: float) -> None:
    def slot(row: tuple[int, float, float]) -> tuple[float, ...]:
        _, start, end = row
        length = 2 ** int(math.log2(max(1, (now - end) / AGE_PER_LENGTH)))
        return bisect_left(cuts, start), bisect_left(cuts, end), length, end // length

    rows = db.execute("SELECT id, start, end FROM shifts WHERE algorithm = ?", (algorithm,))
    for _, group in groupby(sorted(rows, key=slot), key=slot):
        ids, starts, ends = zip(*group, strict=True)
        if len(ids) == 1:
            continue
        merged: dict[str, Decimal] = {}
        for shift in ids:
            (work,) = db.execute("SELECT work FROM shifts WHERE id = ?", (shift,)).fetchone()
            for worker, amount in _exact_work.decode(work).items():
                merged[worker] = EXACT.add(merged.get(worker, ZERO), amount)
            db.execute("DELETE FROM shifts WHERE id = ?", (shift,))
        _insert(db, algorithm, min(starts), max(ends), merged)
