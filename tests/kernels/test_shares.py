import gc
import random
import weakref
from dataclasses import replace

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from assay_kernels import ALGORITHMS, CoinbaseHash, Template
from assay_kernels.cpu import cpu_device, instruction_sets
from assay_kernels.known_answers import sample_shares
from tests.kernels.references import values_of
from tests.kernels.subjects import on_every_device
from tests.support.vectors import FAMILY_SHARES, HEADERS, SHARES, algorithms_of


def assert_agrees_with_hashlib(device, template, rows):
    size = template.row_size
    headers = [template.header_of(rows[at : at + size]) for at in range(0, len(rows), size)]
    values = device.hash_shares(template, rows)
    assert list(map(int.from_bytes, values)) == values_of(template.algorithm, headers)


@on_every_device(algorithms_of(SHARES + FAMILY_SHARES))
def test_shares_of_real_miners(device, name):
    algorithm = ALGORITHMS[name]
    for share in (share for share in SHARES + FAMILY_SHARES if share["algorithm"] == name):
        _, _, before, after, branches, version, *_ = share["notify"]
        extranonce, time, nonce = share["submit"][2:]
        header = bytearray.fromhex(share["header"])
        layout = algorithm.layout
        for field in (layout.version, layout.root, layout.time, layout.nonce):
            header[field] = bytes(len(header[field]))
        template = Template(
            algorithm,
            bytes(header),
            bytes.fromhex(before + share["extranonce1"]),
            bytes.fromhex(after),
            tuple(map(bytes.fromhex, branches)),
            len(extranonce) // 2,
        )
        row = bytes.fromhex(extranonce + (version if layout.version_size else "") + time + nonce)
        (value,) = device.hash_shares(template, row)
        digest = bytes.fromhex(share["digest"])
        assert int.from_bytes(value) == int.from_bytes(digest, algorithm.digest_order)


BLOCK_ENDS = [0, 1, 55, 56, 63, 64, 119, 126, 127, 128, 135, 136]
NEAR_A_BLOCK_END = st.sampled_from(BLOCK_ENDS) | st.integers(0, 300)
BY_LEAF = {name: ALGORITHMS[name] for name in ("sha256d", "blakecoin", "sia")}
BY_LEAF["sha3d"] = replace(ALGORITHMS["sha256d"], coinbase_hash=CoinbaseHash.SHA3D)


@pytest.mark.parametrize("name", BY_LEAF)
@given(
    before=NEAR_A_BLOCK_END,
    extranonce=st.integers(0, 64),
    after=NEAR_A_BLOCK_END,
    branches=st.integers(0, 13),
    count=st.integers(0, 35),
)
@example(before=127, extranonce=0, after=0, branches=0, count=1)
@example(before=131, extranonce=4, after=0, branches=0, count=1)
@example(before=0, extranonce=0, after=0, branches=1, count=2)
@example(before=63, extranonce=64, after=0, branches=1, count=3)
@example(before=32_000, extranonce=64, after=33_472, branches=32, count=17)
def test_any_coinbase_and_path(device, name, before, extranonce, after, branches, count):
    fill = random.Random(before + after).randbytes
    path = tuple(fill(32) for _ in range(branches))
    template = Template(BY_LEAF[name], fill(80), fill(before), fill(after), path, extranonce)
    assert_agrees_with_hashlib(device, template, fill(count * template.row_size))


@on_every_device(["kheavyhash", "blake3-decred", "equihash"])
def test_shares_with_no_coinbase(device, name):
    algorithm, vector = ALGORITHMS[name], HEADERS[name][-2]
    layout, header = algorithm.layout, bytearray.fromhex(vector["header"])
    row = b""
    for field in (layout.extranonce, layout.time, layout.nonce, layout.proof):
        row += header[field][:: -1 if layout.field_order == "big" else 1]
        header[field] = bytes(len(header[field]))
    template = Template(algorithm, bytes(header), b"", b"", (), layout.extranonce_size)
    digest = bytes.fromhex(vector["digest"])
    assert device.hash_shares(template, row * 3) == [digest[:32][::-1] + digest[32:]] * 3


def test_a_batch_of_many_pieces(device):
    template, rows = sample_shares(ALGORITHMS["blakecoin"], 65536 + 259)
    template = replace(template, after=b"", branches=())
    values = device.hash_shares(template, rows)
    assert len(values) == 65536 + 259
    for index in (0, 255, 256, 65535, 65536, 65536 + 258):
        header = template.header_of(rows[index * template.row_size :][: template.row_size])
        assert [int.from_bytes(values[index])] == values_of(template.algorithm, [header])


def test_malformed_input_is_refused(device):
    template, rows = sample_shares(ALGORITHMS["sha256d"], 2)
    with pytest.raises(ValueError, match="row size"):
        device.hash_shares(template, rows[:-1])
    with pytest.raises(ValueError, match="branch"):
        device.hash_shares(replace(template, branches=(bytes(31),)), rows)
    with pytest.raises(ValueError, match="header"):
        device.hash_shares(replace(template, header=bytes(79)), rows)


def test_a_longer_header_is_never_built_from_a_coinbase():
    template, rows = sample_shares(ALGORITHMS["sha256d"], 2)
    misfit = replace(template.algorithm, hash=ALGORITHMS["equihash"].hash)
    with pytest.raises(ValueError, match="coinbase"):
        cpu_device().hash_shares(replace(template, algorithm=misfit), rows)


def test_a_device_does_not_keep_a_template_alive(device):
    template, rows = sample_shares(ALGORITHMS["sha256d"], 1)
    device.hash_shares(template, rows)
    reference = weakref.ref(template)
    del template
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize("instruction_set", instruction_sets())
@pytest.mark.parametrize("name", BY_LEAF)
def test_jobs_of_different_shapes_are_hashed_together(instruction_set, name):
    algorithm, device, chance = BY_LEAF[name], cpu_device(instruction_set), random.Random(5)
    noise, jobs = chance.randbytes, []
    for _ in range(60):
        before, after = (noise(chance.randrange(200)) for _ in range(2))
        branches = tuple(noise(32) for _ in range(chance.randrange(5)))
        template = Template(algorithm, noise(80), before, after, branches, chance.randrange(13))
        jobs.append((template, [noise(template.row_size) for _ in range(chance.randrange(37))]))
    headers = b"".join(template.header_of(row) for template, rows in jobs for row in rows)
    step = -1 if algorithm.digest_order == "little" else 1
    expected = [digest[::step] for digest in device.hash(algorithm.hash, headers)]
    assert device.hash_several([(template, b"".join(rows)) for template, rows in jobs]) == expected
