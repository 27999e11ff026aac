"""Each way for a solution to be wrong. test_hash.py has the valid ones."""

import pytest

from assay_kernels import ALGORITHMS, DeviceError
from assay_kernels.algorithms.headers import SOLUTION_FAULTS
from assay_kernels.layouts import sha256d
from tests.support.vectors import HEADERS

EQUIHASH = ALGORITHMS["equihash"]
SOLVED = bytes.fromhex(HEADERS["equihash"][0]["header"])
SOLUTION_AT = 143
_BITS = f"{int.from_bytes(SOLVED[SOLUTION_AT:]):010752b}"
INDICES = [int(_BITS[at : at + 21], 2) for at in range(0, len(_BITS), 21)]


def with_indices(indices):
    bits = "".join(f"{index:021b}" for index in indices)
    return SOLVED[:SOLUTION_AT] + int(bits, 2).to_bytes(1344)


def with_bit_flipped(at):
    return SOLVED[:at] + bytes([SOLVED[at] ^ 1]) + SOLVED[at + 1 :]


def exchanged(first, second, size):
    indices = list(INDICES)
    indices[first : first + size] = INDICES[second : second + size]
    indices[second : second + size] = INDICES[first : first + size]
    return indices


def in_order(indices):
    if len(indices) == 1:
        return indices
    half = len(indices) // 2
    left, right = sorted([in_order(indices[:half]), in_order(indices[half:])])
    return left + right


def faults_of(device, headers, function=EQUIHASH.hash):
    digests = device.hash(function, b"".join(headers))
    assert [digest[:32] for digest in digests] == list(map(sha256d, headers))
    return {SOLUTION_FAULTS[digest[32]] for digest in digests}


def test_a_solution_packed_again_has_no_fault(device):
    assert faults_of(device, [with_indices(in_order(INDICES))]) == {""}


def test_every_byte_of_the_length_prefix_counts(device):
    headers = [with_bit_flipped(at) for at in range(140, SOLUTION_AT)]
    assert faults_of(device, headers) == {"wrong length prefix"}


def test_a_solution_holds_only_for_its_own_header(device):
    assert faults_of(device, [with_bit_flipped(at) for at in range(140)]) == {"no collision"}


def test_an_index_may_not_repeat_however_far_apart(device):
    solutions = [[*INDICES[:-1], INDICES[leaf]] for leaf in (0, 255, 256, 510)]
    solutions += [INDICES[:256] * 2, [0] * 512]  # whose hashes all cancel
    assert faults_of(device, list(map(with_indices, solutions))) == {"repeated index"}


def test_indices_that_agree_in_their_low_bits_are_not_repeats(device):
    header = with_indices([leaf << 12 | 0xFFF for leaf in range(512)])
    assert faults_of(device, [header]) == {"no collision"}


def test_siblings_must_be_in_order_at_every_height(device):
    sizes = [2**height for height in range(9)]
    solutions = [exchanged(at, at + size, size) for size in sizes for at in (0, 512 - 2 * size)]
    assert faults_of(device, list(map(with_indices, solutions))) == {"indices out of order"}


def test_every_node_must_collide_though_the_whole_sum_is_zero(device):
    sizes = [2**height for height in range(8)]
    cousins = [(at + size, at + 3 * size, size) for size in sizes for at in (0, 512 - 4 * size)]
    headers = [with_indices(in_order(exchanged(*pair))) for pair in cousins]
    assert faults_of(device, headers) == {"no collision"}


def test_a_solution_holds_only_for_its_own_coin(device):
    for lookalike in EQUIHASH.lookalikes:
        theirs = bytes.fromhex(HEADERS[lookalike.label][0]["header"])
        assert faults_of(device, [theirs]) == {"no collision"}
        assert faults_of(device, [SOLVED], lookalike) == {"no collision"}


def test_no_device_solves_it(device):
    with pytest.raises(DeviceError, match="does not solve"):
        device.scanner(EQUIHASH)
