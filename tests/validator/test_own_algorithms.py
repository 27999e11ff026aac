"""The user's own algorithms in the library: chains of primitives, and Python functions."""

import hashlib
import json

import pytest

from assay_kernels import Algorithm, CoinbaseHash, DeviceError, chain_hash
from assay_validator import Validator
from assay_validator.recorded import Checker
from assay_validator.replay import explain
from tests.support.wire import Rules, sha256, sha256d
from tests.validator import rigs
from tests.validator.rigs import Conversation, Rig, rearranged


def shake(header):
    return hashlib.shake_256(header).digest(32)


def two_steps(header):
    return sha256(hashlib.sha512(header).digest())


SHAKE = Algorithm("shake", shake)
CHAIN = Algorithm("chained", chain_hash(["sha512", "sha256"]), coinbase_hash=CoinbaseHash.SHA256)
RULES = {"shake": Rules(shake, sha256d), "chained": Rules(two_steps, sha256)}
each_algorithm = pytest.mark.parametrize("name", RULES)


def check(records, defined=(SHAKE, CHAIN)):
    return list(Checker("cpu", defined).check(json.dumps(record).encode() for record in records))


@each_algorithm
def test_shares_are_judged_and_diagnosed(name):
    rig = Rig(name.upper())
    good = check(rig.records(3, RULES[name]))
    assert [result.accepted for result in good] == [True] * 3
    assert good[0].digest == RULES[name].pow_hash(bytes.fromhex(good[0].header)).hex()
    assert check(rig.records(8))[-1].diagnosis.miner_algorithm == "sha256d"
    swapped = rig.records(8, RULES[name], tamper=rearranged(rigs.NONCE))
    assert check(swapped)[-1].diagnosis.cause == "byte-order"


@each_algorithm
def test_it_is_named_on_another_algorithms_pool(name):
    assert check(Rig().records(8, RULES[name]))[-1].diagnosis.miner_algorithm == name


@each_algorithm
def test_explain_finds_it_from_the_shares(name):
    talk = Conversation(Rig())
    for _ in range(5):
        talk.submit(talk.rig.mine(RULES[name]), None)
    explanation = explain(talk.lines, defined=[SHAKE, CHAIN])
    assert (explanation.algorithm, explanation.all_well) == (name, True)


def leave(_):
    raise SystemExit(3)


@pytest.mark.parametrize(
    ("failure", "words"),
    [
        (lambda _: 1 / 0, "raised ZeroDivisionError"),
        (leave, "raised SystemExit"),
        (lambda header: shake(header).hex(), "returned str, not bytes"),
        (lambda header: header, "returned 80 bytes, not 32"),
    ],
)
def test_a_function_that_fails_costs_only_that_share(failure, words):
    with pytest.raises(DeviceError, match=words):
        Validator(Algorithm("shake", failure))
    records = Rig("shake").records(3, RULES["shake"])
    fatal = bytes.fromhex(check(records)[1].header)
    fragile = Algorithm("shake", lambda header: (failure if header == fatal else shake)(header))
    results = check(records + Rig().records(1), [fragile])
    assert [result.reason for result in results] == [None, "hash-failed", None, None]
    assert words in results[1].detail


def test_diagnosis_outlives_a_function_that_refuses_rearranged_headers():
    def strict(header):
        assert header[:4] == bytes.fromhex("00000020")
        return shake(header)

    records = Rig("shake").records(8, RULES["shake"], tamper=rearranged(rigs.NONCE))
    assert check(records, [Algorithm("shake", strict)])[-1].diagnosis.cause == "byte-order"


def test_explain_says_that_the_function_failed():
    talk = Conversation(Rig())
    talk.submit(talk.rig.mine(), None)
    talk.submit(talk.rig.mine())
    explanation = explain(talk.lines, Algorithm("broken", lambda _: 1 / 0))
    assert not explanation.all_well and "raised ZeroDivisionError" in explanation.notes[-1]
