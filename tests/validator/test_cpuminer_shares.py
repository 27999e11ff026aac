"""Shares that unmodified cpuminer found, judged under its algorithm and under others."""

import json

import pytest

from assay_kernels import ALGORITHMS, siblings_of
from assay_validator.replay import explain
from tests.support import wire
from tests.support.vectors import VECTORS
from tests.validator.rigs import Conversation, Rig, check, only_finding

RUNS = [json.loads(line) for line in (VECTORS / "cpuminer.jsonl").read_text().splitlines()]
*RIGHT, DMD_GR, KECCAKC = RUNS
each_run = pytest.mark.parametrize("run", RIGHT, ids=lambda run: run["algorithm"])


def records(run, **fields):
    return [run | {"submit": submit} | fields for submit in run["submits"]]


@each_run
def test_they_are_good_and_explain_finds_their_algorithm(run):
    assert {(it.accepted, it.diagnosis) for it in check(records(run))} == {(True, None)}
    talk = Conversation(Rig(difficulty=run["difficulty"], job=wire.Job(*run["notify"])))
    talk.connect(run["extranonce1"])
    for submit in run["submits"]:
        talk.submit(submit, None)
    explanation = explain(talk.lines)
    assert (explanation.algorithm, explanation.all_well) == (run["algorithm"], True)


@each_run
def test_they_are_named_on_each_sibling_and_on_a_stranger(run):
    name = run["algorithm"]
    for pool in (*siblings_of(ALGORITHMS[name]), ALGORITHMS["whirlpoolx"]):
        finding = only_finding(records(run, algorithm=pool.name))
        assert (finding.cause, finding.miner_algorithm) == ("algorithm", name), pool.name


@pytest.mark.parametrize(
    ("run", "pool", "words"),
    [
        (DMD_GR, "groestl", "dmd-gr (groestl with double SHA-256 of the coinbase)"),
        (DMD_GR, "myr-gr", "dmd-gr"),
        (KECCAKC, "keccak", "keccakc (keccak with double SHA-256 of the coinbase)"),
        (KECCAKC, "sha3d", "keccakc"),
    ],
)
def test_the_other_coinbase_hash(run, pool, words):
    finding = only_finding(records(run, algorithm=pool))
    assert finding.cause == "algorithm" and words in finding.message
