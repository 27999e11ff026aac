"""Adds work up by port, route, upstream or account: what a customer is shown."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from fnmatch import fnmatchcase
from typing import NamedTuple

from assay_proxy.ledger.records import DAY, EXACT, MINUTE, ZERO, Place, Tally
from assay_proxy.ledger.report import FOREVER, Account, Kind, Period, Report, Rig, Total, Wanted

# Stands for a calendar month, which is made of days.
MONTH = 31 * DAY


def label(field: str, worker: str, place: Place) -> str:
    """`field` is worker, account, port, route or upstream."""
    if field == "account":
        return worker.partition(".")[0]
    return worker if field == "worker" else str(getattr(place, field))


def fits(name: str, pattern: str) -> bool:
    return fnmatchcase(name, pattern.replace("[", "[[]"))


def chooser(patterns: Mapping[str, str]) -> Wanted | None:
    """`patterns` are by field."""
    if not (patterns := {field: it for field, it in patterns.items() if it != "*"}):
        return None
    return lambda worker, place: all(
        fits(label(field, worker, place), pattern) for field, pattern in patterns.items()
    )


class Key(NamedTuple):
    start: int
    labels: tuple[str, ...]
    algorithm: str


@dataclass
class Line:
    period: Period
    """The time over which its hashrate and uptime are taken."""
    tally: Tally = field(default_factory=Tally)
    rigs: set[Rig] = field(default_factory=set)
    """Those that had a share accepted."""
    splits: dict[str, Decimal] = field(default_factory=lambda: defaultdict(lambda: ZERO))
    """The accepted work that went to each other route."""

    @property
    def seconds(self) -> int:
        return max(self.period.until - self.period.since, 1)

    @property
    def uptime(self) -> float | None:
        """None for work that format 1 recorded, which has no minutes."""
        if self.rigs and not self.tally.minutes:
            return None
        minutes = -(-self.period.until // MINUTE) - self.period.since // MINUTE
        return min(self.tally.minutes / max(len(self.rigs) * minutes, 1), 1.0)

    def add(self, total: Total) -> None:
        account, tally, rigs = total
        self.tally.add(tally)
        self.rigs.update(rigs)
        if split := account.place.split:
            self.splits[split] = EXACT.add(self.splits[split], tally.work)


class Statement(NamedTuple):
    lines: dict[Key, Line]
    totals: dict[str, Line]
    """By algorithm, since work on different ones does not add up."""


def answerable(report: Report, asked: Period, by: int | None) -> Period:
    return report.answerable(asked, DAY if by == MONTH else by)


def totals_of(
    report: Report, period: Period, by: int | None, wanted: Wanted | None, kind: Kind
) -> Iterable[Total]:
    """As the report's, but `by` may be `MONTH`."""
    if by == MONTH:
        return _by_month(report, period, wanted, kind)
    return report.totals(period, by, wanted, kind)


def draw_up(
    report: Report,
    period: Period,
    by: int | None,
    wanted: Wanted | None,
    fields: Sequence[str],
    now: float,
) -> Statement:
    extent = report.extent()
    until = extent.until if period.until == FOREVER else period.until
    whole = Period(period.since or extent.since, min(until, int(now) + 1))
    lines: dict[Key, Line] = {}
    totals: dict[str, Line] = defaultdict(lambda: Line(whole))

    def labels(account: Account) -> tuple[str, ...]:
        return tuple(label(field, account.worker, account.place) for field in fields)

    def kind(account: Account) -> Hashable:
        return labels(account), account.algorithm, account.place.split

    for total in totals_of(report, period, by, wanted, kind):
        account = total.account
        if (key := Key(account.start, labels(account), account.algorithm)) not in lines:
            end = _next_month(key.start) if by == MONTH else key.start + (by or FOREVER)
            lines[key] = Line(Period(max(key.start, whole.since), min(end, whole.until)))
        lines[key].add(total)
        totals[account.algorithm].add(total)
    return Statement(dict(sorted(lines.items())), dict(sorted(totals.items())))


def _by_month(report: Report, period: Period, wanted: Wanted | None, kind: Kind) -> Iterator[Total]:
    extent = report.extent()
    month = _month_of(max(period.since, extent.since))
    while month < min(period.until, extent.until):
        end = _next_month(month)
        days = Period(max(month, period.since), min(end, period.until))
        for account, tally, rigs in report.totals(days, None, wanted, kind):
            yield Total(account._replace(start=month), tally, rigs)
        month = end


def _month_of(time: int) -> int:
    return int(datetime.fromtimestamp(time // DAY * DAY, UTC).replace(day=1).timestamp())


def _next_month(month: int) -> int:
    return _month_of(month + MONTH)
