"""Quark and Animecoin: each primitive alone, then the chains rebuilt from them."""

import ctypes
import hashlib
import random
import subprocess
from functools import cache
from pathlib import Path

import pyopencl as cl
import pytest

from assay_kernels import ALGORITHMS, cpu_device, instruction_sets
from assay_kernels.opencl.kernels import Program
from assay_kernels.opencl.programs import HASHES, source_of
from tests.support.programs import require
from tests.support.vectors import HEADERS, PRIMITIVES

PROBE = Path(__file__).with_name("chain_probe.h")
NAMES = ["blake512", "bmw512", "groestl512", "jh512", "keccak512", "skein512"]
OPENINGS = {"quark": ["blake512", "bmw512"], "animecoin": ["bmw512", "blake512"]}
LATER_STEPS = [
    ("skein512", "groestl512"),
    "groestl512",
    "jh512",
    ("bmw512", "blake512"),
    "keccak512",
    "skein512",
    ("jh512", "keccak512"),
]
FLAGS = {
    "portable": [],
    "avx2": ["-mavx2", "-maes"],
    "avx2-vaes": ["-mavx2", "-maes", "-mvaes"],
    "avx512": ["-mavx512bw", "-maes", "-mvaes", "-mgfni"],
}


@cache
def cpu_probe(instruction_set, directory):
    library = directory / f"chain-{instruction_set}.so"
    options = ["-shared", "-fPIC", "-fno-strict-aliasing", f"-I{HASHES}", *FLAGS[instruction_set]]
    subprocess.run([require("cc"), *options, "-o", library, "-x", "c", PROBE], check=True)
    probe = ctypes.CDLL(library).probe

    def digest(name, message):
        buffer = ctypes.create_string_buffer(message)
        probe(buffer, len(message), NAMES.index(name))
        return buffer.raw[:64]

    return digest


def opencl_probe(device, **macros):
    source = PROBE.read_text().replace(
        '#include "chain/primitives.h"', source_of("chain/primitives.h")
    )
    form = {"WIDTH": 1, "GROUP_SIZE": 1, **macros}
    program = Program(cl.CommandQueue(device.context), source, form)
    buffer = program.buffer(80)

    def digest(name, message):
        cl.enqueue_copy(program.queue, buffer, message)
        program.run(program.kernel("probe"), 1, buffer, len(message), NAMES.index(name))
        cl.enqueue_copy(program.queue, result := bytearray(64), buffer)
        return bytes(result)

    return digest


@pytest.fixture(scope="module", params=[*(s for s in instruction_sets() if s in FLAGS), "opencl"])
def primitive(request, tmp_path_factory):
    if request.param == "opencl":
        return opencl_probe(request.getfixturevalue("opencl"))
    return cpu_probe(request.param, tmp_path_factory.getbasetemp())


@pytest.fixture(scope="module")
def portable(tmp_path_factory):
    return cpu_probe("portable", tmp_path_factory.getbasetemp())


def stages_of(primitive, coin, header):
    """The chain by its definition, one hash at a time: (function, digest) for each step."""
    stages, state = [], header
    for step in OPENINGS[coin] + LATER_STEPS:
        name = step[bool(state[0] & 8)] if isinstance(step, tuple) else step
        state = primitive(name, state)
        stages.append((name, state))
    return stages


def digests_of(primitive, coin, headers):
    return [stages_of(primitive, coin, header)[-1][1][:32] for header in headers]


def random_headers(count):
    return [random.Random(seed).randbytes(80) for seed in range(count)]


@pytest.mark.parametrize("name", NAMES)
def test_each_primitive_alone(primitive, name):
    sizes = (64, 80) if name in OPENINGS["quark"] else (64,)
    vectors = [vector for vector in PRIMITIVES[name] if len(vector["input"]) // 2 in sizes]
    assert len(vectors) == 5 * len(sizes)
    for vector in vectors:
        assert primitive(name, bytes.fromhex(vector["input"])).hex() == vector["digest"]


def test_groestl_with_the_local_tables_of_a_gpu(opencl):
    groestl = opencl_probe(opencl, ONLY_GROESTL=1, FULLY_UNROLLED=1, TABLE_ROWS=2, TABLE_COPIES=4)
    vectors = [vector for vector in PRIMITIVES["groestl512"] if len(vector["input"]) == 128]
    digests = [groestl("groestl512", bytes.fromhex(vector["input"])).hex() for vector in vectors]
    assert digests == [vector["digest"] for vector in vectors]


@pytest.mark.parametrize("coin", OPENINGS)
def test_every_step_of_all_eight_paths(primitive, coin):
    vectors = [vector for vector in HEADERS[coin] if "stages" in vector]
    assert len({vector["path"] for vector in vectors}) == 8
    for vector in vectors:
        stages = stages_of(primitive, coin, bytes.fromhex(vector["header"]))
        assert [{"function": name, "digest": d.hex()} for name, d in stages] == vector["stages"]


@pytest.mark.parametrize("coin", OPENINGS)
def test_a_batch_in_which_one_side_of_each_branch_is_empty(device, coin):
    for path in {vector["path"] for vector in HEADERS[coin]}:
        vectors = [vector for vector in HEADERS[coin] if vector["path"] == path] * 11
        headers = bytes.fromhex("".join(vector["header"] for vector in vectors))
        digests = device.hash(ALGORITHMS[coin].hash, headers)
        assert [digest.hex() for digest in digests] == [vector["digest"] for vector in vectors]


@pytest.mark.parametrize("coin", OPENINGS)
def test_the_lookalike_has_sha3_in_place_of_keccak(device, portable, coin):
    def with_sha3(name, message):
        is_keccak = name == "keccak512"
        return hashlib.sha3_512(message).digest() if is_keccak else portable(name, message)

    headers = random_headers(40)
    (lookalike,) = ALGORITHMS[coin].lookalikes
    assert device.hash(lookalike, b"".join(headers)) == digests_of(with_sha3, coin, headers)


def test_batches_round_the_size_that_is_regrouped_at_once(device, portable):
    headers = random_headers(513)
    expected = digests_of(portable, "quark", headers)
    for count in (513, 255, 256, 257):
        assert device.hash(ALGORITHMS["quark"].hash, b"".join(headers[:count])) == expected[:count]


@pytest.mark.parametrize("coin", OPENINGS)
def test_a_hasty_scan_drops_only_the_first_groestl_branch(opencl, portable, coin):
    prefix, nonces = random.Random(2).randbytes(76), range(2**32 - 300, 2**32)
    stages = {n: stages_of(portable, coin, prefix + n.to_bytes(4, "little")) for n in nonces}
    cheap = [nonce for nonce in nonces if stages[nonce][2][0] == "skein512"]

    scanner = opencl.scanner(ALGORITHMS[coin])
    launch = scanner.launch(prefix + bytes(4), 2**255, nonces[0], len(nonces), exhaustive=False)
    assert launch.winners() == [nonce for nonce in cheap if stages[nonce][-1][1][31] < 0x80]
    assert launch.finished_hashes == len(cheap)


def test_scratch_grows_while_a_launch_is_pending(opencl):
    quark, header, counts = ALGORITHMS["quark"], bytes(80), (1000, 2**16 + 1)
    scanner = opencl.scanner(quark)
    pending = [scanner.launch(header, 2**249, 0, count) for count in counts]
    referee = cpu_device().scanner(quark)
    for launch, count in zip(pending, counts, strict=True):
        assert launch.winners() == referee.launch(header, 2**249, 0, count).winners()


@pytest.mark.parametrize("coin", OPENINGS)
def test_the_branching_form(opencl, coin):
    function = ALGORITHMS[coin].hash
    form = {**opencl.forms(function)[0], "BRANCHING": 1}
    headers = bytes.fromhex("".join(vector["header"] for vector in HEADERS[coin]))
    digests = opencl.hash(function, headers, form)
    assert [digest.hex() for digest in digests] == [vector["digest"] for vector in HEADERS[coin]]
