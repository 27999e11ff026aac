"""A report as rows, and those as a table, JSON or CSV."""

import csv
import io
import json
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from functools import reduce
from operator import attrgetter
from typing import Any

import msgspec
from msgspec.structs import asdict
from rich.cells import cell_len

from assay_proxy.ledger import debts, statement
from assay_proxy.ledger.records import COLUMNS, EXACT, ZERO, Finding, LedgerError, Tally
from assay_proxy.ledger.report import FOREVER, Period, Report, Wanted, over_all_places
from assay_proxy.ledger.rounds import Portion
from assay_proxy.ledger.units import ledger_multiplier
from assay_stratum.difficulty import expected_hashes
from assay_stratum.text import printable

# A spreadsheet runs a cell that begins with one of these. The quote is here so that the quote
# put before such a cell can always be taken off again.
FORMULA_STARTS = ("=", "+", "-", "@", "'")
# No worker's name or finding is cut by this.
LONGEST_CELL = 4096
# One long name does not widen every row beyond this.
WIDEST_COLUMN = 64

TOTAL = "(total)"
# The columns of a report without --group.
WORKER_COLUMNS = COLUMNS[: COLUMNS.index("upstream_unanswered") + 1]
BLOCK_COLUMNS = (
    *("time", "hash", "algorithm", "network_difficulty", "worker", "port", "upstream", "accepted"),
    *("detail", "id", "chain", "height", "reward", "paid", "state"),
)

_json = msgspec.json.Encoder(decimal_format="number")

Row = dict[str, Any]


@dataclass
class Listing:
    name: str
    columns: tuple[str, ...]
    rows: list[Row]
    facts: dict[str, object] = field(default_factory=dict)
    """What is true of all the rows."""
    details: tuple[str, ...] = ()
    """Columns that the table leaves out, to fit a terminal."""
    totals: list[Row] | None = None

    def keep_workers(self, pattern: str) -> None:
        self.rows = [row for row in self.rows if statement.fits(row["worker"], pattern)]

    def json(self) -> str:
        totals = {} if self.totals is None else {"totals": self.totals}
        text = _json.encode({self.name: self.rows, **totals, **self.facts}).decode()
        # Escaped, since terminals obey some characters that JSON lets through.
        return re.sub("[^ -~]+", lambda found: json.dumps(found[0])[1:-1], text) + "\n"

    def csv(self) -> str:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(self.columns)
        writer.writerows(
            [_csv_cell(row[name]) for name in self.columns] for row in self._all_rows()
        )
        return text.getvalue()

    def table(self) -> str:
        # Laid out here because rich takes seconds over ten thousand rows.
        facts = [
            f"{name}: {_table_cell(fact)}" for name, fact in self.facts.items() if fact is not None
        ]
        if not self.rows:
            return "\n".join([*facts, f"No {self.name}.\n"])
        columns = [self._column(name) for name in self.columns if name not in self.details]
        lines = ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
        return "\n".join([*facts, *lines, ""])

    def _all_rows(self) -> list[Row]:
        heading = dict.fromkeys(self.columns, "") | {self.columns[0]: TOTAL}
        return self.rows + [heading | row for row in self.totals or ()]

    def _column(self, name: str) -> list[str]:
        cells = [name, *(_table_cell(row[name]) for row in self._all_rows())]
        width = min(max(map(cell_len, cells)), WIDEST_COLUMN)
        if type(self.rows[0][name]) in (int, float, Decimal):
            return [cell.rjust(width) for cell in cells]
        return [cell + " " * (width - cell_len(cell)) for cell in cells]


def _csv_cell(value: object) -> object:
    match value:
        case str():
            text = printable(value, LONGEST_CELL)
            return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text
        case Decimal():
            return f"{value:f}"
        case bool():
            return str(value).lower()
        case dict():
            return _csv_cell("; ".join(f"{name}={Decimal(work):f}" for name, work in value.items()))
    return value


def _table_cell(value: object) -> str:
    match value:
        case str():
            return printable(value, LONGEST_CELL)
        case bool():
            return "yes" if value else "no"
        case Decimal() | float():
            return f"{float(value):.10g}"
        case dict():
            cells = (f"{_table_cell(name)}={_table_cell(work)}" for name, work in value.items())
            return "; ".join(cells) or "-"
    return "-" if value is None else str(value)


def _moment(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%dT%H:%M:%SZ}"


def _plain(work: Decimal) -> Decimal:
    """Without trailing zeros or an exponent."""
    return Decimal(f"{work.normalize(EXACT):f}")


def _edges(period: Period) -> dict[str, object]:
    return {
        "since": _moment(period.since) if period.since else None,
        "until": _moment(period.until) if period.until != FOREVER else None,
    }


def _counts(tally: Tally) -> Row:
    plain = {"work": _plain(tally.work), "upstream_work": _plain(tally.upstream_work)}
    return {name: getattr(tally, name) for name in WORKER_COLUMNS} | plain


def of_workers(report: Report, asked: Period, by: int | None, wanted: Wanted | None) -> Listing:
    period = statement.answerable(report, asked, by)
    rows = []
    totals = statement.totals_of(report, period, by, wanted, attrgetter("worker", "algorithm"))
    for account, tally in over_all_places((it.account, it.tally) for it in totals).items():
        row = {"worker": account.worker, "algorithm": account.algorithm, **_counts(tally)}
        rows.append({"period": _moment(account.start), **row} if by else row)
    return Listing(
        "workers",
        (*(("period",) if by else ()), "worker", "algorithm", *WORKER_COLUMNS),
        rows,
        _edges(period),
        details=("duplicate", "low_difficulty", "upstream_work", "upstream_unanswered"),
    )


def of_groups(
    report: Report, asked: Period, by: int | None, wanted: Wanted | None, fields: Sequence[str]
) -> Listing:
    period = statement.answerable(report, asked, by)
    lines, totals = statement.draw_up(report, period, by, wanted, fields, time.time())
    rows = [
        ({"period": _moment(key.start)} if by else {})
        | dict(zip(fields, key.labels, strict=True))
        | _figures(key.algorithm, line)
        for key, line in lines.items()
    ]
    figures = _figures("", statement.Line(period))
    shown = ("accepted", "work", "rejected", "upstream_work")
    return Listing(
        "rows",
        (*(("period",) if by else ()), *fields, *figures),
        rows,
        _edges(period),
        details=(*(name for name in WORKER_COLUMNS if name not in shown), "split_work"),
        totals=[_figures(algorithm, line) for algorithm, line in totals.items()],
    )


def _figures(algorithm: str, line: statement.Line) -> Row:
    tally = line.tally
    hashes = expected_hashes(float(tally.work), ledger_multiplier(algorithm))
    return {
        "algorithm": algorithm,
        "rigs": len(line.rigs),
        "hashrate": hashes and float(f"{hashes / line.seconds:.6g}"),
        "uptime": line.uptime and round(line.uptime, 4),
        **_counts(tally),
        "upstream_sent_work": _plain(EXACT.add(tally.upstream_work, tally.upstream_lost_work)),
        "split_work": _plain(reduce(EXACT.add, line.splits.values(), ZERO)),
        "splits": {name: _plain(work) for name, work in sorted(line.splits.items())},
    }


def of_blocks(report: Report, period: Period) -> Listing:
    blocks = [block for block in report.blocks() if period.holds(block.time)]
    rows = [
        {name: getattr(block, name) for name in BLOCK_COLUMNS}
        | {name: getattr(block.as_state(), name) for name in ("id", "chain", "state")}
        | {"time": _moment(block.time)}
        for block in blocks
    ]
    details = ("network_difficulty", "port", "upstream", "id", "paid")
    return Listing("blocks", BLOCK_COLUMNS, rows, details=details)


def of_debts(report: Report, period: Period, name: str | None, scheme: debts.Scheme) -> Listing:
    """For the block of that name, or else for all the mature ones that were found in the period."""
    if name is None:
        blocks = [it for it in report.blocks() if period.holds(it.time) and it.state == "mature"]
    else:
        blocks = [report.block_named(name)]
        if blocks[0].state != "mature":
            state = blocks[0].state or "not followed"
            raise LedgerError(f"that block is {state}; only a mature one is owed to anyone")
    found = debts.debts(report.divisions(block for block in blocks if block.owed), scheme)
    facts = _edges(period) | {"scheme": scheme}
    return Listing("debts", debts.Debt._fields, [debt._asdict() for debt in found], facts)


def of_findings(report: Report, period: Period) -> Listing:
    findings = [finding for finding in report.findings() if period.holds(finding.since)]
    rows = [asdict(finding) | {"since": _moment(finding.since)} for finding in findings]
    return Listing("findings", Finding.__struct_fields__, rows, details=("miner_algorithm", "fix"))


def of_division(report: Report, name: str) -> Listing:
    block, final, portions = report.division(name)
    facts: dict[str, object] = {
        "block": block.hash,
        "time": _moment(block.time),
        "accepted": block.accepted,
        "final": final,
    }
    if block.id:
        facts |= {
            "id": block.id,
            "chain": block.chain,
            "reward": block.reward,
            "state": block.state,
        }
    return Listing("workers", Portion.__struct_fields__, list(map(asdict, portions)), facts)
