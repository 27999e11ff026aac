import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from assay_kernels import (
    ALGORITHMS,
    DeviceError,
    cache,
    cpu_device,
    discovery,
    instruction_sets,
    open_devices,
)
from assay_kernels.cpu import CpuDevice
from assay_kernels.opencl import tuning
from assay_kernels.opencl.device import OpenClDevice

BLAKECOIN = ALGORITHMS["blakecoin"]
UNBUILDABLE = {"WIDTH": 5, "GROUP_SIZE": 16}


def test_specs_are_read_in_any_case(opencl):
    assert open_devices(" CPU ") == [cpu_device()] == [cpu_device(instruction_sets()[0])]
    assert open_devices("OpenCL:0") == open_devices("opencl")[:1] == [opencl]
    assert open_devices("auto") == (discovery.gpus() or [cpu_device()])


@pytest.mark.parametrize("spec", ["", "cuda", "opencl:", "opencl:-1", "opencl:x", "cpu:0"])
def test_a_bad_spec_lists_the_choices(spec):
    with pytest.raises(DeviceError, match="auto, cpu, gpu"):
        open_devices(spec)


def test_an_absent_device_lists_those_present(opencl):
    with pytest.raises(DeviceError, match="no opencl:99; OpenCL offers opencl:0"):
        open_devices("opencl:99")
    with pytest.raises(DeviceError, match="portable"):
        cpu_device("mmx")


def test_with_no_driver_auto_is_the_cpu(monkeypatch):
    monkeypatch.setattr(discovery, "_all_opencl", list)
    assert open_devices("auto") == [cpu_device()]
    with pytest.raises(DeviceError, match="install a driver"):
        open_devices("gpu")


def test_with_no_gpu_neither_numpy_nor_pyopencl_is_loaded():
    script = """
import sys, assay_kernels as kernels
from assay_kernels.known_answers import sample_shares
kernels.discovery.may_have_gpu = lambda: False
algorithm = kernels.ALGORITHMS["sha256d"]
kernels.ShareHasher("auto", [algorithm]).hash_shares(*sample_shares(algorithm, 5000))
kernels.open_devices("auto")[0].scanner(algorithm)
print({"numpy", "pyopencl"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_a_device_that_fails_its_known_answer_gets_no_work(opencl, monkeypatch):
    monkeypatch.setitem(ALGORITHMS, "blakecoin", replace(BLAKECOIN, known_answer="00" * 32))
    for fresh in (CpuDevice("portable"), OpenClDevice(0, opencl.device)):
        with pytest.raises(DeviceError, match="wrong answer for blakecoin"):
            fresh.hash(BLAKECOIN.hash, bytes(80))


def test_a_form_that_does_not_build_is_passed_over(opencl, monkeypatch):
    working = opencl.forms(BLAKECOIN.hash)[0]
    monkeypatch.setattr(opencl, "forms", lambda function: [UNBUILDABLE, working])
    assert opencl.scanner(BLAKECOIN).kernels.form == working
    with pytest.raises(DeviceError, match="opencl:0"):
        opencl.scanner(BLAKECOIN, UNBUILDABLE)


def test_the_fastest_form_is_chosen_and_remembered(monkeypatch, tmp_path):
    forms = [{"WIDTH": width} for width in (1, 4, 2)]
    measured = []

    def measure(scanner):
        measured.append(form := scanner.form)
        return tuning.Tuning(form, launch_size=1000 * form["WIDTH"], rate=form["WIDTH"])

    def tuned(subject):
        scanner = tuning.tuned_scanner(subject, forms, lambda form: SimpleNamespace(form=form))
        return scanner.form, scanner.launch_size, len(measured)

    monkeypatch.setattr(cache, "directory", lambda: tmp_path)
    monkeypatch.setattr(tuning, "measure", measure)
    assert tuned("a card") == tuned("a card") == ({"WIDTH": 4}, 4000, 3)
    next(tmp_path.iterdir()).write_text("{damaged")
    assert tuned("a card") == ({"WIDTH": 4}, 4000, 6)
    assert tuned("another card") == ({"WIDTH": 4}, 4000, 9)


def test_a_cache_that_cannot_be_written_is_done_without(monkeypatch):
    monkeypatch.setattr(cache, "directory", lambda: Path(os.devnull))
    cache.remember("key", 1)
    assert cache.recall("key", int) is None
