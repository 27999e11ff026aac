import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from assay_kernels import ALGORITHMS, DeviceError, HashFunction, python_hash
from assay_kernels.algorithms import blake256
from tests.kernels.references import values_of
from tests.kernels.subjects import (
    ONE_FOR_EACH_HASH,
    ONE_FOR_EACH_LOOP,
    WITHOUT_EPOCHS,
    for_opencl,
    on_every_device,
)
from tests.support.vectors import BLOCKS, HEADERS


def columns(vectors):
    headers = b"".join(bytes.fromhex(vector["header"]) for vector in vectors)
    return headers, [bytes.fromhex(vector["digest"]) for vector in vectors]


@on_every_device(WITHOUT_EPOCHS)
def test_vectors_and_real_blocks(device, name):
    headers, digests = columns(HEADERS[name] + [b for b in BLOCKS if b["algorithm"] == name])
    assert device.hash(ALGORITHMS[name].hash, headers) == digests


@pytest.mark.parametrize("name", for_opencl(ONE_FOR_EACH_HASH))
def test_vectors_in_every_opencl_form(opencl, name):
    headers, digests = columns(HEADERS[name])
    function = ALGORITHMS[name].hash
    for form in opencl.forms(function):
        assert opencl.hash(function, headers, form) == digests, form


@pytest.mark.parametrize("rounds", [1, 7, 9, 10, 11, 12, 16])
def test_blake256_at_other_round_counts(device, rounds):
    headers, digests = columns(HEADERS[f"blake256r{rounds}"])
    assert device.hash(blake256(rounds), headers) == digests


@pytest.mark.parametrize("name", ["blake3-decred", "equihash"])
def test_vectors_of_lookalikes(device, name):
    for lookalike in ALGORITHMS[name].lookalikes:
        headers, digests = columns(HEADERS[lookalike.label])
        assert device.hash(lookalike, headers) == digests, lookalike.label


@on_every_device(ONE_FOR_EACH_LOOP)
def test_awkward_batch_sizes(device, name):
    algorithm = ALGORITHMS[name]
    headers = [random.Random(seed).randbytes(algorithm.hash.header_size) for seed in range(67)]
    expected = values_of(algorithm, headers)
    for count in (0, 1, 2, 3, 7, 9, 16, 17, 33, 67):
        digests = device.hash(algorithm.hash, b"".join(headers[:count]))
        assert [algorithm.value_of(digest) for digest in digests] == expected[:count]


def test_opencl_refuses_a_hash_that_is_only_for_cpus(opencl):
    with pytest.raises(DeviceError, match="only on the CPU"):
        opencl.hash(python_hash(lambda header: header[:32]), bytes(80))


def test_threads_may_share_a_device(device):
    algorithm = ALGORITHMS["sha256d"]

    def agrees(seed):
        headers = [random.Random(seed).randbytes(80)] * (300 + seed)
        digests = device.hash(algorithm.hash, b"".join(headers))
        return [int.from_bytes(d, "little") for d in digests] == values_of(algorithm, headers)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(agrees, range(16)))


def test_threads_do_not_share_a_kaspa_matrix(device):
    function = ALGORITHMS["kheavyhash"].hash

    def agrees(turn):
        vectors = HEADERS["kheavyhash"][turn : turn + 2]
        headers, digests = columns(vectors * 150)
        return device.hash(function, headers) == digests

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(agrees, [0, 2, 4] * 4))


@pytest.mark.parametrize(
    ("name", "size"), [("sha256d", 80), ("blake3-decred", 180), ("equihash", 1487)]
)
def test_part_of_a_header_is_refused(device, name, size):
    with pytest.raises(ValueError, match=f"are {size} bytes"):
        device.hash(ALGORITHMS[name].hash, bytes(size + 1))


def test_an_unknown_kernel_is_named(device):
    with pytest.raises(DeviceError, match="md5"):
        device.hash(HashFunction("md5"), bytes(80))
