import threading

import pytest

from assay_kernels import (
    ALGORITHMS,
    DeviceError,
    ShareHasher,
    cache,
    cpu_device,
    crossover,
    discovery,
    instruction_sets,
    share_hasher,
)
from assay_kernels.known_answers import sample_shares

SHA256D = ALGORITHMS["sha256d"]
TEMPLATE, ROWS = sample_shares(SHA256D, 200)
VALUES = cpu_device().hash_shares(TEMPLATE, ROWS)


class PretendGpu:
    name = "opencl:0 pretend"
    is_gpu = True
    broken = False

    def __init__(self):
        self.batches = []

    def fingerprint(self, function):
        return self.name

    def hash_shares(self, template, rows):
        self.batches.append(len(rows) // template.row_size)
        if self.broken:
            raise DeviceError("it fell off the bus")
        return cpu_device().hash_shares(template, rows)

    def hash(self, function, headers):
        self.batches.append(len(headers) // function.header_size)
        if self.broken:
            raise DeviceError("it fell off the bus")
        return cpu_device().hash(function, headers)


@pytest.fixture
def gpu(monkeypatch, tmp_path):
    """It costs 100 us for a launch, and the CPU 1 us for a share."""
    gpu = PretendGpu()
    monkeypatch.setattr(cache, "directory", lambda: tmp_path)
    monkeypatch.setattr(discovery, "may_have_gpu", lambda: True)
    monkeypatch.setattr(discovery, "_all_opencl", lambda: [gpu])
    monkeypatch.setattr(
        crossover, "_seconds", lambda device, _, count: 100e-6 if device is gpu else count * 1e-6
    )
    return gpu


def measured_hasher():
    hasher = ShareHasher("auto", [SHA256D])
    assert hasher.hash_shares(TEMPLATE, ROWS) == VALUES
    for thread in threading.enumerate():
        if thread.name == "assay-crossover":
            thread.join()
    return hasher


def test_only_costly_or_long_batches_are_slow_on_the_cpu():
    hasher = ShareHasher("cpu", ALGORITHMS.values())
    assert hasher.name == "cpu"
    assert not hasher.is_slow(TEMPLATE, 1000)
    assert hasher.is_slow(TEMPLATE, 100_000)
    assert hasher.is_slow(sample_shares(ALGORITHMS["scrypt"], 1)[0], 1)


def test_a_named_device_gets_every_batch_but_the_smallest(opencl):
    hasher = ShareHasher("opencl", [SHA256D])
    assert (hasher.name, hasher.is_slow(TEMPLATE, 8)) == (opencl.name, True)
    assert not hasher.is_slow(TEMPLATE, 1)
    assert hasher.hash_headers(SHA256D, TEMPLATE.headers_of(ROWS)) == [it[::-1] for it in VALUES]
    assert (hasher.hash_shares(TEMPLATE, ROWS), hasher.fallbacks) == (VALUES, 0)


def test_auto_routes_by_the_crossover(gpu):
    hasher = measured_hasher()
    gpu.batches.clear()
    for count in (1, 127, 128, 200):
        assert hasher.is_slow(TEMPLATE, count) == (count >= 128)
        assert hasher.hash_shares(TEMPLATE, ROWS[: count * TEMPLATE.row_size]) == VALUES[:count]
    assert gpu.batches == [128, 200]


def test_a_lone_share_goes_to_the_cpu_even_if_the_gpu_is_named(gpu):
    hasher, row = ShareHasher("gpu", []), ROWS[: TEMPLATE.row_size]
    assert hasher.hash_shares(TEMPLATE, row) == VALUES[:1]
    assert hasher.hash_headers(SHA256D, TEMPLATE.header_of(row)) == [VALUES[0][::-1]]
    assert gpu.batches == []


@pytest.mark.parametrize("broken", [False, True])
def test_costly_shares_of_several_jobs_take_one_launch(gpu, broken):
    hasher, gpu.broken = ShareHasher("gpu", []), broken
    job = sample_shares(ALGORITHMS["scrypt"], 2)
    assert hasher.hash_several([job] * 5) == cpu_device().hash_shares(*job) * 5
    assert (gpu.batches, hasher.fallbacks) == ([10], broken)


@pytest.mark.parametrize(
    "name", ["sha256d", "blakecoin", "sia", "sha3d", "kheavyhash", "blake3-decred"]
)
def test_the_cpu_builds_the_headers_that_hashlib_does(name):
    jobs = [sample_shares(ALGORITHMS[name], count) for count in (1, 37, 300)]
    size = jobs[0][0].row_size
    rows = ((it, its[at : at + size]) for it, its in jobs for at in range(0, len(its), size))
    expected = b"".join(template.header_of(row) for template, row in rows)
    for instruction_set in instruction_sets():
        assert cpu_device(instruction_set).headers_of(jobs) == expected


def test_the_crossover_is_measured_once(gpu, monkeypatch):
    measured_hasher()
    monkeypatch.setattr(crossover, "_seconds", None)
    assert measured_hasher().is_slow(TEMPLATE, 128)


def test_a_gpu_that_never_overtakes_is_not_used(gpu, monkeypatch):
    monkeypatch.setattr(crossover, "_seconds", lambda device, *_: 2e-3 if device is gpu else 1e-3)
    assert (measured_hasher().hash_shares(TEMPLATE, ROWS), gpu.batches) == (VALUES, [])


def test_auto_does_without_a_gpu_that_is_broken_from_the_start(gpu):
    gpu.broken = True
    hasher = measured_hasher()
    assert (hasher.hash_shares(TEMPLATE, ROWS), hasher.name) == (VALUES, "cpu")
    with pytest.raises(DeviceError, match="bus"):
        ShareHasher("gpu", [SHA256D])


def test_a_failed_batch_is_redone_and_the_gpu_rests(gpu, monkeypatch):
    hasher = ShareHasher("gpu", [])
    gpu.broken = True
    assert [hasher.hash_shares(TEMPLATE, ROWS) for _ in range(3)] == [VALUES] * 3
    assert (hasher.fallbacks, gpu.batches) == (1, [200])

    gpu.broken = False
    later = share_hasher.time.monotonic() + share_hasher.REST_SECONDS
    monkeypatch.setattr(share_hasher.time, "monotonic", lambda: later)
    assert hasher.hash_shares(TEMPLATE, ROWS) == VALUES
    assert (hasher.fallbacks, gpu.batches) == (1, [200, 200])
