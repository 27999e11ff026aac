import json

import pytest
from typer.testing import CliRunner

from assay_cli.main import app
from tests.proxy.web.farm import Farm, finding, served, worker
from tests.support.programs import free_port


def status(farm, *arguments):
    with served(farm) as url:
        return CliRunner().invoke(app, ["status", "--http", url, *arguments])


def test_it_shows_what_the_page_does():
    result = status(Farm())
    assert result.exit_code == 1
    parts = ["Fix: Use blakecoin.", "4.0 GH/s", "10.00%", "down: refused", "rig1", "ab" * 28]
    places = [result.stdout.index(part) for part in parts]
    assert places == sorted(places)


def test_all_is_well_exits_0_and_json_holds_each_route():
    farm = Farm()
    farm.state.findings = []
    result = status(farm, "--json", "--search", "rig2")
    assert result.exit_code == 0
    assert [row["worker"] for row in json.loads(result.stdout)["workers"]["workers"]] == ["rig2"]


def test_names_are_neither_markup_nor_escapes():
    farm, name = Farm(), "[/bold]:smile:\x1b[2J"
    farm.roster, farm.state.findings = [worker(name)], [finding(name, message=name)]
    output = status(farm).stdout
    assert output.count("[/bold]:smile:\\x1b[2J") == 3
    assert "\x1b" not in output


def test_a_bad_sort_lists_the_good_ones():
    result = status(Farm(), "--sort", "speed")
    assert (result.exit_code, "hashrate" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("address", "cause"), [(None, "is `assay serve` running"), ("nonsense", "must be HOST:PORT")]
)
def test_no_daemon_is_a_plain_message(address, cause):
    result = CliRunner().invoke(app, ["status", "--http", address or f"0.0.0.0:{free_port()}"])
    assert (result.exit_code, cause in result.stderr) == (2, True)
