"""A miner is said to submit every hash only if it does."""

import random

import pytest

from assay_kernels import ALGORITHMS
from assay_validator.replay import explain
from tests.support import wire
from tests.validator.rigs import Conversation, Rig, findings, kernel


def submit(rig, nonce):
    return ["rig", rig.job.id, "00000000", rig.job.ntime, f"{nonce:08x}"]


def found(difficulty, nonces):
    rig = Rig(difficulty=difficulty)
    return findings([rig.record(submit(rig, nonce)) for nonce in nonces])


ORDERS = {
    "in-turn": lambda n: n,
    "lanes": lambda n: n ^ 7,
    "threads": lambda n: (n % 4 << 30) + n // 4,
    "reversed-bytes": lambda n: int.from_bytes(n.to_bytes(4), "little"),
}


@pytest.mark.parametrize("order", ORDERS)
def test_a_difficulty_truncated_to_zero(order):
    finding = found(0.5, map(ORDERS[order], range(48)))[-1]
    assert (finding.cause, finding.message) == (
        "difficulty",
        "The miner submits every hash: it has truncated the difficulty, 0.5, to 0.",
    )


def test_both_causes_are_named_where_scrypts_multiplier_would_do_the_same():
    (message,) = {finding.message for finding in found(2**-16, range(40))}
    assert "truncated" in message and "scrypt" in message


def test_a_few_neighbours_are_only_a_hint():
    talk = Conversation(rig := Rig(difficulty=0.5))
    for nonce in range(6):
        talk.submit(submit(rig, nonce))
    (finding,) = explain(talk.lines, ALGORITHMS["sha256d"]).findings
    assert finding.cause == "unknown" and "Perhaps the miner submits every hash" in finding.message


@pytest.mark.parametrize("one_in", [3, 8, 66, 500])
def test_a_scrypt_miner_on_sha256d_is_told_that_and_nothing_else(one_in):
    rig = Rig(difficulty=one_in / 65536)
    scrypt, target = kernel("scrypt"), wire.target(one_in / 2**32)
    start = wire.header(rig.job, rig.extranonce1 + "00000000", rig.job.ntime, "00000000")[:76]
    nonces = [
        nonce
        for nonce in range(min(40 * one_in, 3000))
        if int.from_bytes(scrypt(start + nonce.to_bytes(4, "little")), "little") <= target
    ]
    assert {finding.miner_algorithm for finding in found(rig.difficulty, nonces)} == {"scrypt"}


@pytest.mark.parametrize(("difficulty", "one_in"), [(0.9, 16), (0.001, 20), (2**-15, 2)])
def test_nor_is_a_miner_whose_easy_target_has_no_known_cause(difficulty, one_in):
    chance = random.Random(one_in)
    nonces = [nonce for nonce in range(300 * one_in) if chance.randrange(one_in) == 0]
    assert {finding.cause for finding in found(difficulty, nonces)} == {"unknown"}
