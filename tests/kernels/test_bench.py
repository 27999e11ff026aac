import json
from dataclasses import replace

import pytest

from assay_kernels import ALGORITHMS, DeviceError, cpu_device
from assay_kernels.benchmark import scan_rate, validation_rate
from tests.support.programs import assay


def test_json_has_a_row_for_each_algorithm():
    done = assay(
        "bench", "-a", "SIA", "-a", "blake", "--device", "cpu", "--seconds", 0.02, "--json"
    )
    rates = json.loads(done.stdout)["rates"]
    assert [(row["device"], row["algorithm"]) for row in rates] == [
        ("cpu", "sia"),
        ("cpu", "blake"),
    ]
    assert all(row["hashes_per_second"] > 0 and row["shares_per_second"] > 0 for row in rates)


def test_the_table():
    done = assay("bench", "-a", "sha256d", "--device", "cpu", "--seconds", 0.02)
    assert done.returncode == 0
    assert done.stdout.splitlines()[1].split()[:2] == ["cpu", "sha256d"]


@pytest.mark.parametrize(("option", "value"), [("--device", "tpu"), ("--seconds", "nan")])
def test_bad_options_are_refused(option, value):
    done = assay("bench", option, value)
    assert done.returncode == 2
    assert option.lstrip("-") in done.stderr


class Faulty:
    """It ignores the target when it scans, and runs too few rounds when it validates."""

    name = "faulty"
    launch_size = 1000

    def scanner(self, algorithm):
        return self

    def launch(self, header, *_, **options):
        return cpu_device().scanner(ALGORITHMS["blake"]).launch(header, 2**256 - 1, 0, 8)

    def hash_shares(self, template, rows):
        return cpu_device().hash_shares(replace(template, algorithm=ALGORITHMS["vanilla"]), rows)


@pytest.mark.parametrize("measure", [scan_rate, validation_rate])
def test_wrong_results_give_no_rate(measure):
    with pytest.raises(DeviceError, match="wrong"):
        measure(Faulty(), ALGORITHMS["blake"], 0.001)
