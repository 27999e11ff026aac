"""`assay ledger --group`, against sums that the test keeps itself."""

import csv
import json
import random
from collections import Counter, defaultdict
from contextlib import closing

import pytest

from assay_proxy.ledger import Ledger, Place, entry
from tests.cli.test_ledger import FORMAT_1, report, run
from tests.proxy.ledger.helpers import NEW_YEAR, Clock
from tests.support.programs import assay

HOME, FEE = Place("hall", "acme", "main"), Place("hall", "acme", "own", "fee")
PLACES = [HOME, FEE, Place("shed", "acme", "main"), Place("hall", "=beta", "other")]


@pytest.fixture
async def hour(tmp_path):
    """Two rigs, of which one is off for the second half hour. Each minute has a split."""
    clock = Clock()
    with closing(Ledger(tmp_path, clock=clock)) as ledger:
        for minute in range(60):
            for rig in ("acme.1", "acme.2")[: 1 + (minute < 30)]:
                ledger.record(
                    [entry(rig, "sha256d", "accepted", 1, HOME)] * 97
                    + [entry(rig, "sha256d", "accepted", 1, FEE)] * 3
                    + [entry(rig, "sha256d", "upstream-accepted", 64, HOME)]
                    + [entry(rig, "sha256d", "upstream-rejected", 16, HOME)]
                )
            clock.now += 60
            if minute % 7 == 0:
                await ledger.checkpoint()
    return tmp_path


async def test_a_customers_statement(hour):
    answer = report(hour, "--route", "acme", "--group", "Worker")
    (total,), rows = answer["totals"], answer["rows"]
    assert [(row["worker"], row["uptime"]) for row in rows] == [("acme.1", 1), ("acme.2", 0.5)]
    assert rows[0]["hashrate"] == pytest.approx(100 * 2**32 / 60, rel=1e-4)
    assert (total["rigs"], total["uptime"], total["work"]) == (2, 0.75, 9000)
    assert (total["splits"], total["split_work"]) == ({"fee": 270}, 270)
    assert (total["upstream_sent_work"], total["upstream_work"]) == (90 * 80, 90 * 64)
    longer = report(hour, "--totals", "--since", "2025-01-01", "--until", "2025-01-01T02:00")
    assert [row["uptime"] for row in longer["rows"]] == [0.5, 0.25]
    *_, last = csv.DictReader(run(hour, "--group", "account", "--csv").stdout.splitlines())
    assert (last["account"], last["splits"]) == ("(total)", "fee=270")
    assert "fee=270" in run(hour, "--group", "route").stdout


async def test_each_day_counts_its_own_rigs_once_and_only_those_with_work(tmp_path):
    clock = Clock()
    with closing(Ledger(tmp_path, clock=clock)) as ledger:
        for working in (["a", "b", "c"], ["a"], ["c", "d"]):
            for place in PLACES[:3]:
                ledger.record([entry(rig, "sha256d", "accepted", 0.1, place) for rig in working])
                ledger.record([entry("b", "sha256d", "stale", 1, place)])
            await ledger.checkpoint()
            clock.now += 86_400
    answer = report(tmp_path, "--group", "route", "--by", "day")
    # Each name is a rig on two ports.
    assert [(row["rigs"], row["work"]) for row in answer["rows"]] == [(6, 0.9), (2, 0.3), (4, 0.6)]
    assert [(row["rigs"], row["stale"]) for row in answer["totals"]] == [(8, 9)]


async def test_the_plain_report_keeps_its_shape(hour):
    first, _ = report(hour, "--upstream", "own")["workers"]
    assert list(first) == list(report(FORMAT_1)["workers"][0])
    assert first["work"] == 180


async def test_the_directory_comes_from_the_daemons_file(hour):
    (hour / "assay.toml").write_text('Data-Dir = "."\npassword_file = "unreadable"')
    answer = assay("ledger", "--config", hour / "assay.toml", "--json")
    assert len(json.loads(answer.stdout)["workers"]) == 2


def test_format_1_has_no_place_and_no_uptime():
    (row,) = report(FORMAT_1, "--group", "port", "--until", "2025-01-02")["rows"]
    assert (row["port"], row["uptime"]) == ("", None)


@pytest.mark.parametrize("options", [("--group", "colour"), ("--blocks", "--route", "a")])
def test_options_that_make_no_sense(options):
    assert run(FORMAT_1, *options).exit_code == 2


@pytest.mark.parametrize("seed", range(3))
async def test_every_grouping_adds_up_over_months_and_processes(tmp_path, seed):
    chance, clock = random.Random(seed), Clock()
    work = defaultdict(Counter)
    with (
        closing(Ledger(tmp_path, clock=clock)) as first,
        closing(Ledger(tmp_path, clock=clock)) as second,
    ):
        for _ in range(150):
            ledger, place = chance.choice((first, second)), chance.choice(PLACES)
            rig, difficulty = chance.choice(("a.1", "a.2", "b")), chance.randrange(1, 99)
            ledger.record([entry(rig, "sha256d", "accepted", difficulty, place)])
            day = int(clock.now - NEW_YEAR) // 86_400
            labels = place._asdict() | {"worker": rig, "account": rig[0]}
            labels["period"] = f"2025-0{1 + (day >= 31) + (day >= 59)}-01T00:00:00Z"
            for field, label in labels.items():
                work[field][label] += difficulty
            clock.now += chance.choice((1, 1, 1, 40, 86_400 * 2))
            if chance.random() < 0.3:
                await ledger.checkpoint()
        for field in ("port", "route", "upstream", "account", "worker"):
            answer = report(tmp_path, "--group", field)
            assert {row[field]: row["work"] for row in answer["rows"]} == work[field]
            assert answer["totals"][0]["splits"] == {"fee": work["split"]["fee"]}
        for key, options in (("rows", ("--group", "port")), ("workers", ())):
            months = Counter()
            for row in report(tmp_path, "--by", "month", *options)[key]:
                months[row["period"]] += row["work"]
            assert months == work["period"]
