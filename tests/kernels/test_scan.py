import random
from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay_kernels import ALGORITHMS
from tests.kernels.references import values_by_nonce
from tests.kernels.subjects import ONE_FOR_EACH_SCAN, for_opencl, on_every_device
from tests.support.vectors import BLOCKS, HEADERS

HEADER = random.Random(1).randbytes(80)
LONGEST_HEADER = max(ALGORITHMS[name].hash.header_size for name in ONE_FOR_EACH_SCAN)
NONCES = 2**32
EVERYTHING = 2**256 - 1


@cache
def scanner_for(device, name):
    return device.scanner(ALGORITHMS[name])


def header_for(algorithm):
    return random.Random(1).randbytes(algorithm.hash.header_size)


def meeting(values, target):
    return [nonce for nonce, value in values.items() if value <= target]


@on_every_device(ONE_FOR_EACH_SCAN)
@settings(max_examples=8)
@given(
    header=st.binary(min_size=LONGEST_HEADER, max_size=LONGEST_HEADER),
    first=st.sampled_from([0, 2**31 - 5, NONCES]) | st.integers(0, NONCES),
    count=st.integers(0, 40),
    target=st.integers(0, 16).map(lambda sixteenths: EVERYTHING * sixteenths // 16),
)
def test_scan_agrees_with_hash(device, name, header, first, count, target):
    header = header[: ALGORITHMS[name].hash.header_size]
    first = min(first, NONCES - count)
    launch = scanner_for(device, name).launch(header, target, first, count)
    values = values_by_nonce(ALGORITHMS[name], header, first, count)
    assert list(launch.winners()) == meeting(values, target)
    assert launch.finished_hashes == count


@on_every_device(ONE_FOR_EACH_SCAN)
def test_every_bit_of_the_target_counts_up_to_the_last_nonce(device, name):
    first = NONCES - 37
    header = header_for(ALGORITHMS[name])
    values = values_by_nonce(ALGORITHMS[name], header, first, 37)
    scanner = scanner_for(device, name)
    targets = [values[NONCES - 1], values[NONCES - 1] - 1]
    pending = [scanner.launch(header, target, first, 37) for target in targets]
    assert [list(each.winners()) for each in pending] == [meeting(values, t) for t in targets]


@pytest.mark.parametrize("name", for_opencl(ONE_FOR_EACH_SCAN))
def test_every_opencl_form_scans_alike(opencl, name):
    algorithm = ALGORITHMS[name]
    header = header_for(algorithm)
    expected = meeting(values_by_nonce(algorithm, header, NONCES - 131, 131), 2**254)
    for form in opencl.forms(algorithm.hash):
        launch = opencl.scanner(algorithm, form).launch(header, 2**254, NONCES - 131, 131)
        assert launch.winners() == expected, form


@on_every_device(ONE_FOR_EACH_SCAN)
def test_a_hasty_scan_counts_only_what_it_finishes(device, name):
    header = header_for(ALGORITHMS[name])
    launch = scanner_for(device, name).launch(header, EVERYTHING, 5, 70, exhaustive=False)
    assert set(launch.winners()) <= set(range(5, 75))
    assert len(set(launch.winners())) == launch.finished_hashes > 0


def test_real_blocks_are_found_again(device):
    for block in BLOCKS:
        algorithm, header = ALGORITHMS[block["algorithm"]], bytes.fromhex(block["header"])
        nonce = int.from_bytes(header[algorithm.layout.nonce][:4], "little")
        scanner = scanner_for(device, algorithm.name)
        launch = scanner.launch(header, int(block["pow_hash"], 16), max(nonce - 9, 0), 20)
        assert nonce in launch.winners(), block["coin"]


@pytest.fixture(scope="module")
def many_values():
    return values_by_nonce(ALGORITHMS["blakecoin"], HEADER, NONCES - 140_001, 140_001)


@pytest.mark.parametrize("odds", [1, 8, 4096])
def test_no_winner_is_lost_when_there_are_more_than_a_buffer_holds(device, many_values, odds):
    target, count = EVERYTHING // odds, len(many_values)
    launch = scanner_for(device, "blakecoin").launch(HEADER, target, NONCES - count, count)
    assert list(launch.winners()) == meeting(many_values, target)


@pytest.mark.parametrize("name", ["blake", "blake3-decred"])
def test_a_lookalike_can_be_scanned(device, name):
    algorithm = replace(ALGORITHMS[name], hash=ALGORITHMS[name].lookalikes[0])
    header = header_for(algorithm)
    launch = device.scanner(algorithm).launch(header, 2**255, 0, 50)
    assert list(launch.winners()) == meeting(values_by_nonce(algorithm, header, 0, 50), 2**255)


def test_pending_scans_of_kaspa_each_have_their_own_matrix(device):
    algorithm, scanner = ALGORITHMS["kheavyhash"], scanner_for(device, "kheavyhash")
    headers = [bytes.fromhex(vector["header"]) for vector in HEADERS["kheavyhash"]]
    pending = [scanner.launch(header, 2**255, 0, 24) for header in headers]
    for header, launch in zip(headers, pending, strict=True):
        assert list(launch.winners()) == meeting(values_by_nonce(algorithm, header, 0, 24), 2**255)


@pytest.mark.parametrize(
    "arguments",
    [(HEADER, 0, NONCES - 1, 2), (HEADER, 0, -1, 1), (HEADER, 0, 5, -1), (b"", 0, 0, 1)],
)
def test_impossible_launches_are_refused(device, arguments):
    with pytest.raises(ValueError, match=r"32 bits|80 bytes"):
        scanner_for(device, "blakecoin").launch(*arguments)
