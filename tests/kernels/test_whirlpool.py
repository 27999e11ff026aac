"""Whirlpool's three variants, in both forms."""

import dataclasses
import random
from functools import partial
from types import SimpleNamespace

import pytest

from assay_kernels import ALGORITHMS, cpu_device, instruction_sets
from tests.support.vectors import PRIMITIVES

WHIRLPOOLX = ALGORITHMS["whirlpoolx"]
FOLDED = WHIRLPOOLX.hash
UNFOLDED, WHIRLPOOL_T = WHIRLPOOLX.lookalikes

# Shares that cpuminer-opt 26.1 submitted as whirlpoolx at difficulty 2**-12: the header up to its
# nonce, then each nonce with its Whirlpool-T by that miner's copy of sphlib.
MINED_PREFIX = (
    "040000001ab5062f8fcc55234245aa749026cdfabdc26439492e3e5b0000000000000000897e"
    "e9d6d7ccc235880a4d467f50e0c705b3f7cfe9d3e5bf4af8bb1348a6bd6bf6efd35dd1d9011c"
)
MINED = {
    "00209566": "b5e88db444a6a42d73715eb0e1d25a3cb406db3cb27981aaa50913f64e040000",
    "003026c1": "fafe44bdd6c186793961177eeb723ce73ce8abf522c262a08883d25ec80e0000",
    "003f91fb": "704a77fb2e836df53ac00b2afe6557cf5415e6e48e17605e2c33c107e5000000",
}
WHIRLPOOL = {
    vector["input"]: vector["digest"][:64]
    for vector in PRIMITIVES["whirlpool"]
    if len(vector["input"]) == 160
}
KNOWN = {
    UNFOLDED: WHIRLPOOL,
    WHIRLPOOL_T: {MINED_PREFIX + nonce: digest for nonce, digest in MINED.items()},
}


# What a GPU runs, made small enough for a CPU's driver to compile quickly.
BANKED_TABLES = {"WIDTH": 1, "GROUP_SIZE": 32, "TABLE_COPIES": 16}


@pytest.fixture(params=[*instruction_sets(), "tables", "bitsliced", "banked tables"])
def device(request):
    if request.param in instruction_sets():
        return cpu_device(request.param)
    opencl = request.getfixturevalue("opencl")
    forms = {"BITSLICED" in form: form for form in opencl.forms(FOLDED)[::-1]}
    form = {"tables": forms[False], "bitsliced": forms[True]}.get(request.param, BANKED_TABLES)
    return SimpleNamespace(
        hash=partial(opencl.hash, form=form), scanner=partial(opencl.scanner, form=form)
    )


@pytest.mark.parametrize("function", KNOWN, ids=lambda function: function.description)
@pytest.mark.parametrize("copies", [1, 27])
def test_lookalikes_give_the_digests_of_other_software(device, function, copies):
    digests = device.hash(function, bytes.fromhex("".join(KNOWN[function]) * copies))
    assert [digest.hex() for digest in digests] == [*KNOWN[function].values()] * copies


def test_a_batch_hashes_as_its_headers_do_alone(device):
    rng = random.Random(1)
    headers = [rng.randbytes(80) for _ in range(141)]
    alone = [cpu_device().hash(FOLDED, header)[0] for header in headers]
    for count in (11, 12, 13, 17, 31, 33, 63, 64, 65, 141):
        assert device.hash(FOLDED, b"".join(headers[:count])) == alone[:count]


def test_a_folded_scan_keeps_to_any_range(device):
    assert_scans_as_it_hashes(device, FOLDED)


@pytest.mark.parametrize("function", KNOWN, ids=lambda function: function.description)
def test_the_cpu_scans_lookalikes(function):
    assert_scans_as_it_hashes(cpu_device(), function)


def test_opencl_scans_whirlpool_t(opencl):
    assert_scans_as_it_hashes(opencl, WHIRLPOOL_T)


def assert_scans_as_it_hashes(device, function):
    scanner = device.scanner(dataclasses.replace(WHIRLPOOLX, hash=function))
    rng = random.Random(2)
    for first, count in ((0, 1), (3, 2), (63, 130), (0x12FFFF7D, 300), (2**32 - 67, 67)):
        header, target = rng.randbytes(80), rng.randrange(2**255, 2**256)
        nonces = range(first, first + count)
        headers = b"".join(header[:76] + nonce.to_bytes(4, "little") for nonce in nonces)
        values = (int.from_bytes(d, "little") for d in cpu_device().hash(function, headers))
        expected = [nonce for nonce, value in zip(nonces, values, strict=True) if value <= target]
        assert scanner.launch(header, target, first, count).winners() == expected
