import json

from assay_cli.bench_validator.yardsticks import hashlib_loop
from tests.support.programs import assay
from tests.support.vectors import SHARES


def test_the_yardstick_gives_the_right_digest():
    share = next(it for it in SHARES if it["algorithm"] == "sha256d" and len(it["submit"]) == 5)
    assert list(map(json.loads, hashlib_loop([json.dumps(share).encode()] * 2))) == [
        {"accepted": accepted, "digest": share["digest"]} for accepted in (True, False)
    ]


def test_a_small_run_gives_each_figure_beside_its_yardstick():
    process = assay("bench", "validator", "--shares", "300", "--rounds", "1", "--json")
    assert process.returncode == 0, process.stderr
    figures = {figure["name"]: figure for figure in json.loads(process.stdout)}
    for name in (
        "library, columns",
        "check",
        "HTTP, 1,000 records",
        "HTTP, one record, 256 clients",
    ):
        figure = figures[name]
        assert figure["ratio"] == figure["rate"] / figures[figure["yardstick"]]["rate"] > 0
