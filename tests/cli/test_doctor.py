"""`assay doctor` on sound devices, corrupted kernels and flaky ones."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

import assay_kernels
from assay_cli.doctor.examination import Examination
from assay_cli.doctor.hardware import driver_advice
from assay_cli.doctor.report import faulty_devices
from assay_kernels import ALGORITHMS, DeviceError, cpu_device, fp64, opencl_devices
from tests.support.programs import ASSAY, assay, missing

SIA = ALGORITHMS["sia"]


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    """Keep tuning out of the user's cache, but go on using what PoCL has compiled."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    monkeypatch.setenv("POCL_CACHE_DIR", os.environ.get("POCL_CACHE_DIR", f"{cache}/pocl/kcache"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def opencl():
    return next(iter(opencl_devices()), None) or missing("there is no OpenCL device")


@pytest.fixture
def kernels_copy(tmp_path, monkeypatch):
    """A copy of the package, which `assay` imports in place of the real one."""
    copy = shutil.copytree(Path(assay_kernels.__file__).parent, tmp_path / "assay_kernels")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    return copy


def doctor(*arguments):
    result = assay("doctor", "--json", *arguments)
    return result.returncode, json.loads(result.stdout)


def statuses(report):
    return {check["workload"]: check["status"] for check in report["checks"]}


def test_the_cpu_passes_every_algorithm_and_a_soak():
    status, report = doctor("--device", "CPU", "--soak", 0.1)
    assert (status, report["ok"], report["faulty_devices"]) == (0, True, [])
    assert statuses(report) == dict.fromkeys(ALGORITHMS, "passed")
    assert report["cpu"]["instruction_sets"][-1] == "portable"
    assert [soak["workload"] for soak in report["soak"]] == [*ALGORITHMS]
    assert all(soak["results"] > 0 and soak["error_rate"] == 0 for soak in report["soak"])


def test_every_device_is_tested_by_default(opencl):
    result = assay("doctor", "-a", "sia", "--soak", 0.1)
    assert result.returncode == 0
    for expected in ("Known answers on cpu", f"Soak of {opencl.name}", "fp64 fast   passed"):
        assert expected in result.stdout
    assert result.stdout.endswith("No faults found.\n")


def test_a_corrupted_hash_fails_and_the_device_is_named(opencl, kernels_copy):
    (kernels_copy / "hashes/blake2b.cl").write_text(
        '#include "blake2b.h"\n'
        "#define hash_header(digest, ...) (hash_header(digest, __VA_ARGS__), digest[1] ^= 4)\n"
        '#include "common/kernels.cl"\n'
    )
    result = assay("doctor", "-a", "sia", "--device", "opencl:0")
    assert result.returncode == 1
    assert "sia         FAILED" in result.stdout
    assert result.stdout.splitlines()[-1].startswith(f"Faults on {opencl.name}.")


def test_a_corrupted_coefficient_fails_the_fast_form_alone(opencl, kernels_copy):
    source = kernels_copy / "fp64/arithmetic.cl"
    source.write_text(source.read_text().replace("840.0", "840.00001"))
    status, report = doctor("-a", "sia", "--device", "opencl:0")
    assert (status, report["ok"], report["faulty_devices"]) == (1, False, [opencl.name])
    assert statuses(report) == {"sia": "passed", "fp64 fast": "failed", "fp64 plain": "passed"}


def test_a_device_without_double_precision_skips_it(opencl, monkeypatch):
    monkeypatch.setattr(opencl, "device", SimpleNamespace(extensions="cl_khr_fp16 cl_khr_icd"))
    checks = [*Examination([]).check(opencl)]
    assert [(check.workload, check.status) for check in checks] == [("fp64", "skipped")]
    assert "no double precision" in checks[0].detail
    assert faulty_devices(checks, []) == []


class Overheating:
    """The CPU, which spoils every third answer of one kind once it is hot."""

    name = "overheating"

    def __init__(self, fault):
        self.fault, self.hot, self.calls = fault, False, 0
        self.hash = cpu_device().hash

    def suffers(self, fault):
        if not self.hot or fault != self.fault:
            return False
        self.calls += 1
        return self.calls % 3 == 1

    def hash_shares(self, template, rows):
        values = cpu_device().hash_shares(template, rows)
        if self.suffers("crash"):
            raise DeviceError("overheating fell off the bus")
        return [bytes(32), *values[1:]] if self.suffers("wrong digest") else values

    def scanner(self, algorithm):
        real = cpu_device().scanner(algorithm)

        def launch(header, target, first, count):
            winners = real.launch(header, target, first, count).winners()
            if count == real.launch_size and self.suffers("false winner"):
                winners = [*winners, min(set(range(first, first + 999)) - set(winners))]
            if count == real.launch_size and self.suffers("lost winner"):
                winners = winners[self.calls :]
            if self.hot and self.fault == "no winners":
                winners = []
            return SimpleNamespace(winners=lambda: winners)

        return SimpleNamespace(launch=launch, launch_size=real.launch_size)


def soak_when_hot(fault):
    device, examination = Overheating(fault), Examination([SIA])
    assert [check.status for check in examination.check(device)] == ["passed"]
    device.hot = True
    (soak,) = examination.soak(0.3)
    assert faulty_devices([], [soak]) == [device.name]
    return soak


@pytest.mark.parametrize("fault", ["wrong digest", "false winner", "lost winner", "no winners"])
def test_a_soak_gives_the_error_rate_of_a_device_that_passed_when_cold(fault):
    soak = soak_when_hot(fault)
    assert 0 < soak.error_rate == soak.errors / soak.results < 1


def test_a_soak_reports_a_device_that_stops():
    assert soak_when_hot("crash").failure == "overheating fell off the bus"


def test_a_soak_counts_integrals_that_go_wrong(opencl, monkeypatch):
    examination = Examination([])
    assert {check.status for check in examination.check(opencl)} == {"passed"}
    integrals = fp64.Integrator.integrals
    spoil = [1, 1 + 1e-11, float("nan"), 1]
    monkeypatch.setattr(fp64.Integrator, "integrals", lambda *args: integrals(*args) * spoil)
    assert [soak.error_rate for soak in examination.soak(0.01)] == [0.5, 0.5]


def test_an_interrupted_soak_still_reports():
    command = [*ASSAY, "doctor", "--device", "cpu", "-a", "sia", "--soak", "3600"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if line.startswith("Soaking"))
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1)
        process.send_signal(signal.SIGINT)
        assert "Soak of cpu" in process.stdout.read()
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--soak", "-1"], "number of seconds"),
        (["--soak", "nan"], "number of seconds"),
        (["--device", "abacus"], "unknown device 'abacus'"),
        (["--device", "opencl:99"], "OpenCL"),
    ],
)
def test_bad_options_are_refused(arguments, cause):
    result = assay("doctor", *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


def test_advice_is_for_gpus_that_opencl_does_not_see(tmp_path):
    slots = {
        "nvidia compute card": ("0x10de", "0x030200"),
        "amd graphics card": ("0x1002", "0x030000"),
        "intel network card": ("0x8086", "0x020000"),
        "server console": ("0x1a03", "0x030000"),
    }
    for name, (vendor, kind) in slots.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "vendor").write_text(f"{vendor}\n")
        (tmp_path / name / "class").write_text(f"{kind}\n")
    (advice,) = driver_advice({0x1002}, tmp_path)
    assert "nvidia-opencl-icd" in advice
    assert driver_advice({0x1002, 0x10DE}, tmp_path) == []
    assert driver_advice(set(), tmp_path / "no bus") == []
