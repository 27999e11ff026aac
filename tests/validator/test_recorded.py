"""Lines of JSON in, results out."""

import json
from itertools import count, islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay_validator.recorded import BATCH_LINES, Checker
from tests.support import wire
from tests.support.vectors import SHARES
from tests.validator.rigs import Rig, check

GOOD = SHARES[0]
JUNK = st.sampled_from([None, True, -1, 0, 1e400, 2**70, "", "zz", "0", [], [[]], {}, "00" * 40])


def test_vectors_of_mixed_algorithms_are_answered_in_order():
    vectors = sorted(SHARES, key=lambda vector: vector["header"][-8:])
    for vector, result in zip(vectors, check(vectors), strict=True):
        assert (result.accepted, result.reason, result.digest) == (True, None, vector["digest"])
        assert result.share_difficulty == pytest.approx(vector["share_difficulty"])


def test_duplicates_are_remembered_from_call_to_call():
    checker, line = Checker("cpu"), json.dumps(GOOD).encode()
    assert [result.reason for result in checker.check([line, line])] == [None, "duplicate"]
    assert [result.reason for result in checker.check([line])] == ["duplicate"]


def test_a_submit_for_another_job_is_stale():
    (result,) = check([GOOD | {"submit": ["rig", "other", *GOOD["submit"][2:]]}])
    assert (result.accepted, result.reason, result.diagnosis) == (False, "stale", None)


def test_version_bits_are_read_under_the_usual_mask_unless_one_is_given():
    rig = Rig()
    usual, wide = (rig.mine(version=0x20000000 | bits, bits=bits) for bits in (0x2000, 0x20))
    results = check(
        [rig.record(usual), rig.record(wide), rig.record(wide, version_mask="1fffffe0")]
    )
    assert [result.reason for result in results] == [None, "version-bits", None]


@pytest.mark.parametrize(
    ("fields", "words", "unreadable"),
    [
        ({"submit": GOOD["submit"][:4]}, "nonce", False),
        ({"submit": [*GOOD["submit"][:2], "abc", *GOOD["submit"][3:]]}, "extranonce2", False),
        ({"submit": [*GOOD["submit"][:2], "0" * 80, *GOOD["submit"][3:]]}, "extranonce2 ", False),
        ({"notify": GOOD["notify"][:2]}, "coinb1", False),
        ({"notify": 7}, "notify", False),
        ({"extranonce1": "xy"}, "extranonce1", False),
        ({"difficulty": 0}, "difficulty", False),
        ({"algorithm": "x12"}, "unknown algorithm", True),
        ({"submit": "text"}, "submit", True),
    ],
)
def test_a_bad_line_names_its_field_and_spoils_no_other(fields, words, unreadable):
    bad, good = check([GOOD | fields, GOOD])
    assert (bad.reason, bad.unreadable, good.accepted) == ("malformed", unreadable, True)
    assert words in bad.detail


def test_a_line_with_no_difficulty_and_no_target_is_no_record():
    (result,) = check([{key: value for key, value in GOOD.items() if key != "difficulty"}])
    assert result.unreadable and "difficulty" in result.detail


@given(st.sampled_from(["notify", "submit"]), st.integers(0, 4), st.sampled_from(list(GOOD)), JUNK)
def test_junk_in_any_place_gets_a_result(params, index, key, junk):
    spoiled = [*GOOD[params][:index], junk, *GOOD[params][index + 1 :]]
    assert len(check([GOOD | {params: spoiled}, GOOD | {key: junk}])) == 2


@pytest.mark.parametrize("line", [b"{", b"[]", b"\xff\xfe{\0", b'{"notify":' + b"[" * 100_000])
def test_what_is_no_record_is_unreadable(line):
    (result,) = Checker("cpu").check([line])
    assert (result.reason, result.unreadable) == ("malformed", True)


@pytest.mark.parametrize("difficulty", [5e-324, 1e-30, 1e60, 1.7e308])
def test_extreme_difficulties(difficulty):
    rig = Rig(difficulty=difficulty)
    results = check([rig.record(rig.guess()) for _ in range(8)])
    assert {result.accepted for result in results} == {difficulty < 1}


def test_lines_are_taken_a_batch_at_a_time():
    rig, taken = Rig(difficulty=wire.ANY_HASH), count()
    line = json.dumps(rig.record(rig.guess())).encode()
    assert len(list(islice(Checker("cpu").check(line for _ in taken), 3))) == 3
    assert next(taken) == BATCH_LINES
