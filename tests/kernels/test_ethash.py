"""Ethash, Etchash and KawPow at their real sizes, against what other implementations answered."""

import json

import pytest

from assay_kernels import ALGORITHMS, ShareHasher, Template, cpu_device, instruction_sets
from assay_kernels.epochs import epoch_header
from tests.support.vectors import VECTORS

RECORDED = json.loads((VECTORS / "ethash.json").read_text())
NAMES = ["ethash", "etchash", "kawpow"]


def vectors(kind, name):
    return [vector for vector in RECORDED[kind] if vector["algorithm"] == name]


def share_of(vector):
    algorithm, height = ALGORITHMS[vector["algorithm"]], vector["height"]
    epoch = algorithm.epochs.at_height(height)
    header = epoch_header(bytes.fromhex(vector["header_hash"]), epoch, height)
    return Template(algorithm, header, b"", b"", (), 4), bytes.fromhex(vector["nonce"]) + bytes(32)


def proof_of(vector):
    return bytes.fromhex(vector["digest"] + vector["mix"])


def check_hashes(device, name, chosen):
    headers = b"".join(template.header_of(row) for template, row in map(share_of, chosen))
    assert device.hash(ALGORITHMS[name].hash, headers) == list(map(proof_of, chosen))


@pytest.mark.parametrize("instruction_set", ["portable", instruction_sets()[0]])
@pytest.mark.parametrize("name", NAMES)
def test_headers_of_mixed_epochs_and_heights(instruction_set, name):
    check_hashes(cpu_device(instruction_set), name, vectors("hashes", name))


@pytest.mark.parametrize("name", ["ethash", "kawpow"])
def test_opencl_agrees(opencl, name):
    check_hashes(opencl, name, vectors("hashes", name)[:4])


@pytest.mark.parametrize("name", NAMES)
def test_shares_of_several_jobs(name):
    chosen = vectors("hashes", name)[:4]
    values = ShareHasher("cpu", [ALGORITHMS[name]]).hash_several(list(map(share_of, chosen)))
    assert values == list(map(proof_of, chosen))


@pytest.mark.parametrize("name", ["etchash", "kawpow"])
def test_a_scan_finds_the_shares_that_another_verifier_accepted(name):
    scanner = cpu_device().scanner(ALGORITHMS[name])
    for vector in vectors("shares", name):
        template, row = share_of(vector)
        nonce = int(vector["nonce"], 16) % 2**32
        header, target = template.header_of(row), 2**256 // vector["difficulty"]
        assert vector["accepted"]
        assert nonce in scanner.launch(header, target, nonce - 2, 5).winners()
        assert cpu_device().hash_shares(template, row) == [proof_of(vector)]


@pytest.mark.parametrize("name", ["ethash", "kawpow"])
def test_a_broken_header_is_refused(name):
    function = ALGORITHMS[name].hash
    with pytest.raises(ValueError, match="52 bytes"):
        cpu_device().hash(function, function.known_header + b"\0")
