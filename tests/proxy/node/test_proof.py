"""Real chains' headers tell which algorithm mined them."""

import pytest

from assay_kernels import ALGORITHMS
from assay_kernels.layouts import BITCOIN
from assay_proxy.upstream.node.proof import is_mined_with
from tests.support.vectors import BLOCKS

MINED = [
    block
    for block in BLOCKS
    if ALGORITHMS[block["algorithm"]].layout is BITCOIN and block["meets_target"]
]
BITCOIN_HEADER, LITECOIN_HEADER = (bytes.fromhex(block["header"]) for block in BLOCKS[:2])


@pytest.mark.parametrize("block", MINED, ids=lambda block: block["coin"])
def test_a_real_header_fits_its_own_hash_function_alone(block):
    headers = [bytes.fromhex(block["header"])]
    others = [each for each in ALGORITHMS.values() if each.layout.has_coinbase]
    fitting = {each.hash for each in others if is_mined_with(each, headers)}
    assert fitting == {ALGORITHMS[block["algorithm"]].hash}


def test_one_fitting_header_among_others_is_enough():
    assert is_mined_with(ALGORITHMS["scrypt"], [BITCOIN_HEADER, LITECOIN_HEADER])


def test_a_merge_mined_header_is_judged_by_its_parent_s():
    own = bytes(72) + LITECOIN_HEADER[72:76] + bytes(4)
    assert not is_mined_with(ALGORITHMS["scrypt"], [own])
    assert is_mined_with(ALGORITHMS["scrypt"], [own + b"coinbase and branches" + LITECOIN_HEADER])
