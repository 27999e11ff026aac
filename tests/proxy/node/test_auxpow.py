"""Merged-mining proofs, against an independent check and what Namecoin Core made and accepted."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay_proxy.blocks.auxpow import AuxBlock, AuxWork, MergedWork
from assay_proxy.blocks.coinbase import Coinbase
from tests.support import auxpow, vectors, wire

RECORDED = json.loads((vectors.VECTORS / "auxpow.json").read_text())


def merged(blocks):
    """`blocks` gives each chain's id its block's hash."""
    made = [
        AuxBlock(str(chain_id), chain_id, bytes.fromhex(name)[::-1], b"", 1, 0, 0, "pool")
        for chain_id, name in blocks.items()
    ]
    return MergedWork(tuple(AuxWork(block, {}, 100) for block in made))


def prove(work, blocks, block, branches, nonce=0):
    parts = Coinbase(height=900_000, tag=b"/assay/", serial=1, reward=1)
    coinbase = parts.start(work.commitment(blocks)) + bytes(16) + parts.end(b"\x51")
    root = wire.sha256d(coinbase)
    for branch in branches:
        root = wire.sha256d(root + branch)
    header = b"\0\0\0\x20" + bytes(32) + root + bytes(8) + nonce.to_bytes(4, "little")
    return work.proof(block, blocks, coinbase, branches, header)


hashes = st.randoms().map(lambda random: random.randbytes(32))
chain_ids = st.integers(0, 2**13 - 1) | st.sampled_from([1, 98, 98 + 64, 98 + 4096])


@given(st.sets(chain_ids, min_size=1, max_size=9), st.lists(hashes, max_size=12), st.data())
def test_every_block_in_a_tree_is_proved_whichever_are_left_out(ids, branches, data):
    work = merged({it: wire.sha256d(b"%d" % it).hex() for it in ids})
    waiting = data.draw(st.sets(st.sampled_from(sorted(ids))))
    blocks = work.blocks_for((str(it), "an address with no block yet") for it in waiting)
    assert {block.chain_id for block in blocks} == ids - waiting
    for block in blocks:
        proof = prove(work, blocks, block, branches)
        assert auxpow.check(proof, block.id[::-1].hex(), block.chain_id) == proof[-80:]


@pytest.mark.parametrize("case", RECORDED["accepted"], ids=lambda case: str(list(case["chains"])))
def test_the_proofs_that_namecoin_accepted_are_still_made(case):
    work = merged({int(chain_id): name for chain_id, name in case["chains"].items()})
    blocks = work.blocks_for(())
    branches = [bytes([number]) * 32 for number in range(3)]
    assert prove(work, blocks, blocks[0], branches, case["nonce"]).hex() == case["proof"]


def test_the_check_agrees_with_namecoin():
    assert auxpow.check(bytes.fromhex(RECORDED["made"]["proof"]), RECORDED["made"]["hash"], 1)
    for case in RECORDED["accepted"]:
        assert auxpow.check(bytes.fromhex(case["proof"]), case["chains"]["1"], 1)
    for case in RECORDED["refused"]:
        with pytest.raises((AssertionError, ValueError)):
            auxpow.check(bytes.fromhex(case["proof"]), case["hash"], 1)
