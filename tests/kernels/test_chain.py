"""Chains of primitives: plain, with branches, and shuffled by the header."""

import hashlib
import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay_kernels import ALGORITHMS, PRIMITIVES, Algorithm, chain_hash, cpu_device
from assay_kernels.algorithms.chains import chain
from assay_kernels.algorithms.primitives import Table
from assay_kernels.known_answers import sample_shares
from assay_kernels.opencl.programs import build, source_of
from assay_kernels.opencl.stages import NONE, Stage, stages_of
from tests.support.vectors import HEADERS

BRANCHING = ["quark", "animecoin"]
IN_HASHLIB = ["sha256", "sha512", "sha3_512"]


def random_headers(count):
    return [random.Random(seed).randbytes(80) for seed in range(count)]


def by_hashlib(steps, message):
    for step in steps:
        name = step if isinstance(step, str) else step[bool(message[0] & 8)]
        message = hashlib.new(name, message).digest()
    return message[:32]


def assert_gives(device, function, vectors, form=None):
    headers = bytes.fromhex("".join(vector["header"] for vector in vectors))
    digests = device.hash(function, headers, *[form] * bool(form))
    assert [digest.hex() for digest in digests] == [vector["digest"] for vector in vectors]


@pytest.mark.parametrize("seed", range(3))
def test_a_users_chain_hashes_validates_and_scans(device, seed):
    names = random.Random(seed).choices(IN_HASHLIB, k=(1, 4, 32)[seed])
    algorithm = Algorithm("mine", chain_hash(f" {name.upper()}" for name in names))
    template, rows = sample_shares(algorithm, 1)
    header = template.header_of(rows)
    assert device.hash(algorithm.hash, header) == [by_hashlib(names, header)]
    assert device.hash_shares(template, rows) == [by_hashlib(names, header)[::-1]]

    digests = [by_hashlib(names, header[:76] + n.to_bytes(4, "little")) for n in range(40)]
    winners = device.scanner(algorithm).launch(header, 2**255 - 1, 0, 40).winners()
    assert winners == [nonce for nonce, digest in enumerate(digests) if digest[31] < 0x80]


@pytest.mark.parametrize(
    ("names", "cause"),
    [([], "1 to 32 steps"), (["sha256"] * 33, "not 33"), (["md5"], "unknown primitive 'md5'")],
)
def test_an_impossible_chain_is_refused(names, cause):
    with pytest.raises(ValueError, match=cause):
        chain_hash(names)


def test_branches_in_batches_round_the_size_that_is_sorted_at_once(device):
    steps = ["sha512", ("sha3_512", "sha512"), "sha256", ("sha512", "sha3_512")]
    headers = random_headers(513)
    expected = [by_hashlib(steps, header) for header in headers]
    for count in (513, 255, 256, 257):
        assert device.hash(chain("a test", steps), b"".join(headers[:count])) == expected[:count]


@pytest.mark.parametrize("coin", BRANCHING)
def test_a_batch_in_which_one_side_of_each_branch_is_empty(device, coin):
    paths = {vector["path"] for vector in HEADERS[coin]}
    assert len(paths) == 8
    for path in paths:
        vectors = [vector for vector in HEADERS[coin] if vector["path"] == path] * 11
        assert_gives(device, ALGORITHMS[coin].hash, vectors)


@pytest.mark.parametrize("coin", BRANCHING)
def test_the_lookalike_has_sha3_in_place_of_keccak(coin):
    (lookalike,) = ALGORITHMS[coin].lookalikes
    assert repr(lookalike.steps) == repr(ALGORITHMS[coin].hash.steps).replace("keccak", "sha3_")


@pytest.mark.parametrize("coin", BRANCHING)
def test_a_hasty_scan_drops_only_the_first_groestl_branch(opencl, coin):
    algorithm, cpu = ALGORITHMS[coin], cpu_device()
    prefix, nonces = random.Random(2).randbytes(76), range(2**32 - 300, 2**32)
    headers = b"".join(prefix + nonce.to_bytes(4, "little") for nonce in nonces)
    at_branch = cpu.hash(chain_hash(algorithm.hash.steps[:2]), headers)
    rows = zip(nonces, at_branch, cpu.hash(algorithm.hash, headers), strict=True)
    cheap = {nonce: digest for nonce, chooser, digest in rows if not chooser[0] & 8}

    scanner = opencl.scanner(algorithm)
    launch = scanner.launch(prefix + bytes(4), 2**255, nonces[0], len(nonces), exhaustive=False)
    assert launch.winners() == [nonce for nonce, digest in cheap.items() if digest[31] < 0x80]
    assert launch.finished_hashes == len(cheap)


def test_scratch_grows_while_a_launch_is_pending(opencl):
    algorithm, counts = Algorithm("mine", chain_hash(["sha512", "sha256"])), (1000, 2**16 + 1)
    scanner = opencl.scanner(algorithm)
    pending = [scanner.launch(bytes(80), 2**249, 0, count) for count in counts]
    referee = cpu_device().scanner(algorithm)
    for launch, count in zip(pending, counts, strict=True):
        assert launch.winners() == referee.launch(bytes(80), 2**249, 0, count).winners()


def test_steps_that_share_a_stage(opencl):
    function = ALGORITHMS["myr-gr"].hash
    form = {**opencl.forms(function)[0], "MOST_STEPS": 2}
    assert_gives(opencl, function, HEADERS["myr-gr"], form)


@pytest.mark.parametrize("steps", [["groestl512", "keccak512"], ["sha256", "groestl512"]])
def test_unrolled_steps_with_their_outer_rounds_peeled(opencl, steps):
    function, headers = chain_hash(steps), b"".join(random_headers(5))
    form = {**opencl.forms(function)[0], "FULLY_UNROLLED": 1}
    assert opencl.hash(function, headers, form) == cpu_device().hash(function, headers)


@pytest.mark.parametrize("first", [n for n, it in PRIMITIVES.items() if it.table is not Table.NONE])
def test_the_sources_of_steps_that_may_share_a_stage_do_not_clash(opencl, first):
    others = [name for name in PRIMITIVES if Stage(("sha256",), 64).has_room_for(name, 2)]
    source = "".join(source_of(f"steps/{name}.h") for name in (first, *others))
    program = build(opencl.context, source + "KERNEL empty() {}", {"WIDTH": 1, "GROUP_SIZE": 1})
    assert program.kernel_names == "empty"


@given(st.lists(st.sampled_from([*PRIMITIVES]), min_size=1, max_size=32), st.integers(1, 4))
def test_stages_take_each_step_once_at_the_size_of_the_digest_before(names, most_steps):
    stages = stages_of(tuple(names), most_steps, exhaustive=True)
    assert [name for stage in stages for name in stage.names] == names
    sizes = [80] + [PRIMITIVES[stage.names[-1]].digest_size for stage in stages[:-1]]
    assert [stage.size for stage in stages] == sizes
    assert [stage.is_last for stage in stages] == [False] * (len(stages) - 1) + [True]
    assert all(len(stage.names) <= most_steps and stage.items == NONE for stage in stages)


@pytest.mark.parametrize("name", ["x16r", "x16rv2"])
def test_jobs_on_different_blocks_keep_their_own_orders_in_one_batch(name):
    vectors = [vector for vector in HEADERS[name] for _ in range(2)]
    jobs, cpu = [], cpu_device()
    for number, vector in enumerate(vectors):
        template, rows = sample_shares(ALGORITHMS[name], number % 3)
        jobs.append((replace(template, header=bytes.fromhex(vector["header"])), rows))
    headers = [
        template.header_of(rows[at : at + template.row_size])
        for template, rows in jobs
        for at in range(0, len(rows), template.row_size)
    ]
    expected = [cpu.hash(ALGORITHMS[name].hash, header)[0][::-1] for header in headers]
    assert cpu.hash_several(jobs) == expected
