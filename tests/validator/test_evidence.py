"""Diagnosis speaks when it can be sure, is silent when it cannot, and takes back what is over."""

import json
import os
import random
from itertools import count

import pytest

from assay_kernels import ALGORITHMS
from assay_kernels.cpu import CpuDevice
from assay_validator.diagnosis.catalogue import catalogue
from assay_validator.diagnosis.evidence import FALSE_FINDING, bits_needed
from assay_validator.recorded import Checker
from tests.support import wire
from tests.support.vectors import SHARES, WITH_COINBASE
from tests.validator import rigs
from tests.validator.rigs import EASY, Rig, check, findings, new_job, only_finding, rearranged

RANDOM_BAD_SHARES = int(os.environ.get("ASSAY_RANDOM_SHARES", 1200))
SWAPPED_NONCE = {"tamper": rearranged(rigs.NONCE)}


def random_shares():
    """Workers that guess, on every algorithm with a coinbase, at difficulties from 1e-9 to 1e6."""
    chance = random.Random(2)
    # Luck is the same under every hash, so the costly ones get less of the time.
    weights = [min(1, 10 / each.hash.microseconds) for each in WITH_COINBASE.values()]
    for number in count():
        name, worker = chance.choices(list(WITH_COINBASE), weights)[0], f"guess{number}"
        # Luck has the most room at the low end.
        rig = Rig(name, 10 ** chance.uniform(-9, chance.choice([-6, -2, 6])), worker=worker)
        for _ in range(chance.choice([1, 1, 4, 16, 60])):
            if chance.random() < 0.2:
                rig.job = new_job(chance.randrange(1000), sia=name == "sia")
                rig.difficulty = max(rig.difficulty * chance.choice([0.5, 1, 2]), 1e-9)
                rig.extranonce1 = chance.choice([rig.extranonce1, chance.randbytes(4).hex()])
            bits = [f"{chance.getrandbits(16) << 13:08x}"] * (chance.random() < 0.3)
            yield rig.record(rig.guess() + bits)


def test_random_shares_get_no_specific_finding():
    lines = (json.dumps(record).encode() for record in random_shares())
    rejected, causes = 0, set()
    for result in Checker("cpu").check(lines):
        rejected += not result.accepted
        if result.diagnosis:
            causes.add(result.diagnosis.cause)
        if rejected == RANDOM_BAD_SHARES:
            break
    assert causes == {"unknown"}


def test_the_chances_of_all_runs_of_all_hypotheses_add_up_to_less_than_the_bound():
    hypotheses = catalogue(ALGORITHMS["sha256d"])
    total = sum(
        2 ** -bits_needed(hypotheses.weight / each.weight, start)
        for each in hypotheses
        for start in range(1, 200)
    )
    assert 0.99 * FALSE_FINDING < total < FALSE_FINDING <= 1e-6


def test_at_a_real_difficulty_one_share_is_enough():
    """Bitcoin's block 1, with its nonce sent in the wrong order."""
    job = new_job()._replace(
        prevhash="0a8ce26f72b3f1b646a2a6c14ff763ae65831e939c085ae10019d66800000000",
        coinb1="0100000001" + "00" * 32 + "ffffffff07",
        coinb2="ffffffff0100f2052a0100000043410496b538e853519c726a2c91e61ec11600ae1390813a627c66"
        "fb8be7947be63c52da7589379515d4e0a604f8141781e62294721166bf621e73a82cbf2342c858eeac00000000",
        branches=[],
        version="00000001",
        nbits="1d00ffff",
        ntime="4966bc61",
    )
    rig = Rig(difficulty=1, job=job)
    rig.extranonce1 = "04ffff"
    right, wrong = (["rig", job.id, "001d0104", job.ntime, n] for n in ("9962e301", "01e36299"))
    assert check([rig.record(right)])[0].accepted
    assert only_finding([rig.record(wrong)]).cause == "byte-order"
    assert only_finding([rig.record(right, algorithm="blake")]).miner_algorithm == "sha256d"
    assert only_finding([rig.record(right, difficulty=256)]).cause == "multiplier"


@pytest.mark.parametrize(("bits", "earliest"), [(10, 3), (7, 4), (4, 7), (2, 14)])
def test_the_easier_the_shares_the_more_it_takes(bits, earliest):
    results = check(Rig(difficulty=2.0 ** (bits - 32)).records(40, **SWAPPED_NONCE))
    rejected = [result.diagnosis for result in results if not result.accepted]
    assert rejected[: earliest - 1] == [None] * (earliest - 1)
    assert rejected[earliest - 1].cause == "byte-order"


def test_one_share_that_fits_proves_no_more_for_being_repeated():
    found = findings(Rig().records(1, **SWAPPED_NONCE) * 50)
    assert {finding.cause for finding in found} <= {"unknown"}


def test_luck_that_lets_most_guesses_pass_is_not_taken_for_working_hardware():
    rig = Rig(difficulty=2**-32 / 0.8)
    assert only_finding([rig.record(rig.guess()) for _ in range(300)]).cause == "unknown"


def test_nor_are_guesses_that_passed_before_the_difficulty_rose():
    rig = Rig(difficulty=wire.ANY_HASH)
    records = [rig.record(rig.guess()) for _ in range(100)]
    rig.difficulty = 1
    assert only_finding(records + [rig.record(rig.guess()) for _ in range(8)]).cause == "unknown"


def test_where_every_hash_passes_nothing_is_found():
    workers = [Rig(difficulty=wire.ANY_HASH, worker=f"rig{number}") for number in range(500)]
    results = check(rig.record(rig.guess()) for rig in workers for _ in range(10))
    assert {(result.accepted, result.diagnosis) for result in results} == {(True, None)}


def test_honest_miners_get_no_finding():
    assert findings(SHARES + Rig().records(200)) == []


def test_a_diagnosis_never_turns_a_reject_into_an_accept():
    results = check(Rig(difficulty=2**-22).records(10, **SWAPPED_NONCE))
    assert results[-1].diagnosis and not any(result.accepted for result in results)


def test_workers_do_not_share_evidence():
    records = [
        Rig(worker=f"rig{n}", job=new_job(n)).records(1, **SWAPPED_NONCE)[0] for n in range(9)
    ]
    assert findings(records) == []


def test_a_finding_clears_when_the_miner_recovers():
    rig = Rig()
    faulty = rig.records(8, **SWAPPED_NONCE)
    assert check(faulty + rig.records(2) + rig.records(1, **SWAPPED_NONCE))[-1].diagnosis
    assert not check(faulty + rig.records(6) + rig.records(1, **SWAPPED_NONCE))[-1].diagnosis


def test_a_finding_gives_way_when_the_fault_changes():
    rig = Rig()
    records = rig.records(8, **SWAPPED_NONCE) + rig.records(8, extranonce=lambda _, second: second)
    records += [rig.record(rig.guess()) for _ in range(10)]
    causes = dict.fromkeys(finding.cause for finding in findings(records))
    assert list(causes) == ["byte-order", "extranonce", "unknown"]


def test_a_fault_is_found_even_after_a_long_run_of_garbage():
    rig = Rig(difficulty=EASY * 2)
    records = [rig.record(rig.guess()) for _ in range(200)] + rig.records(40, **SWAPPED_NONCE)
    assert findings(records)[-1].cause == "byte-order"


def test_the_slow_algorithms_are_tried_seldom_and_only_if_nothing_else_fits(monkeypatch):
    faulty, guessing = Rig(difficulty=2**-21), Rig(difficulty=1000)
    explained = faulty.records(4, **SWAPPED_NONCE)
    functions, real = [], CpuDevice.hash
    monkeypatch.setattr(CpuDevice, "hash", lambda *all: functions.append(all[1]) or real(*all))
    check([record | {"multiplier": 65536, "difficulty": 2**-5} for record in explained])
    assert functions and not any(function.cpu_only for function in functions)
    check([guessing.record(guessing.guess()) for _ in range(10)])
    assert functions.count(ALGORITHMS["yespower"].hash) == 2


def test_once_the_cause_is_known_a_share_costs_one_hash(monkeypatch):
    lines = [json.dumps(record).encode() for record in Rig().records(18, **SWAPPED_NONCE)]
    checker = Checker("cpu")
    list(checker.check(lines[:8]))
    hashed, real = [], CpuDevice.hash
    monkeypatch.setattr(CpuDevice, "hash", lambda *all: hashed.append(all[2]) or real(*all))
    rejected = [result for result in checker.check(lines[8:]) if not result.accepted]
    assert [len(headers) for headers in hashed] == [80 * 10] + [80] * len(rejected)
