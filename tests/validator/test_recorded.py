"""Lines of JSON in, results out."""

import json
import random
from dataclasses import astuple
from itertools import count, islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay_validator import Investigation
from assay_validator.recorded import BATCH_LINES, Checker, evidence, jobs, reader
from tests.support import wire
from tests.support.vectors import BLOCKS, HEADERS, SHARES
from tests.validator.rigs import Rig, check, new_job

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


def reasons(records):
    return [result.reason for result in check(records)]


def easy(count=1, **fields):
    rig = Rig(difficulty=wire.ANY_HASH)
    return [rig.record(rig.guess(), **fields) for _ in range(count)]


def with_submit(record, place, value):
    return record | {"submit": [*record["submit"][:place], value, *record["submit"][place + 1 :]]}


@pytest.mark.parametrize("given", [4, 4.0, "4"])
def test_an_extranonce2_must_have_the_size_that_is_given(given):
    (record,) = easy(extranonce2_size=given)
    results = check([with_submit(record, 2, "01" * size) for size in (4, 0, 1, 20)])
    assert [result.accepted for result in results] == [True, False, False, False]
    assert results[2].detail == "extranonce2 must be 8 hex digits, not 2"


def test_a_stale_share_is_still_hashed_and_is_not_remembered():
    results = check([SHARES[1], GOOD | {"stale": True}, GOOD | {"stale": False}])
    assert [(it.reason, it.digest, it.credit) for it in results[1:]] == [
        ("stale", GOOD["digest"], 0),
        (None, GOOD["digest"], GOOD["difficulty"]),
    ]


@pytest.mark.parametrize(("roll", "latest"), [(None, 7200), (0, 0), (60, 60), (10_000, 10_000)])
def test_the_time_may_be_rolled_as_far_as_the_record_says(roll, latest):
    (record,) = easy(ntime_roll=roll)
    times = (f"{int(record['submit'][3], 16) + it:08x}" for it in (latest, latest + 1, -1))
    assert reasons([with_submit(record, 3, it) for it in times]) == [None, "ntime", "ntime"]


@pytest.mark.parametrize(
    "fields",
    [{"stale": "yes"}, {"ntime_roll": -1}, {"extranonce2_size": 4.5}, {"extranonce2_size": 99}],
    ids=str,
)
def test_no_field_is_ignored_for_being_wrong(fields):
    (result,) = check([GOOD | fields | {"id": "x"}])
    assert (result.reason, result.id, result.unreadable) == ("malformed", "x", False)
    assert next(iter(fields)) in result.detail


@pytest.mark.parametrize("given", [0, 7, "7", "007", "null", "", 2**64])
def test_an_id_comes_back_as_it_was_given(given):
    assert check([GOOD | {"id": given}])[0].id == given


def named(record, name="j"):
    return {key: record[key] for key in ("extranonce1", "difficulty", "submit")} | {"job": name}


def test_a_share_takes_from_its_named_job_only_what_belongs_to_a_job():
    first, second, third, fourth = easy(4)
    job = first | {"job": "j", "extranonce2_size": 4, "ntime_roll": 0}
    late = with_submit(named(third), 3, f"{int(third['submit'][3], 16) + 1:08x}")
    priceless = {key: value for key, value in named(fourth).items() if key != "difficulty"}
    records = [job, named(second), with_submit(named(third), 2, "00"), late, priceless]
    results = check([*records, late | {"ntime_roll": 1}, named(fourth, "other")])
    assert [it.reason for it in results] == [
        *(None, None, "malformed", "ntime", "malformed", None, "stale")
    ]
    assert results[1].header == check([second])[0].header
    assert [it.unknown_job for it in results] == [False] * 6 + [True]


def test_a_void_job_stays_void_until_its_name_is_given_to_another():
    first, second, third = easy(3)
    job, other = {"job": "j", "algorithm": "sha256d", "notify": first["notify"]}, new_job(1)
    records = [job, named(first), {"job": "j", "stale": True}, job, named(second)]
    lines = [json.dumps(record).encode() for record in records]
    lines += [json.dumps(it, separators=(",", ":")).encode() for it in (job, named(third))]
    rig = Rig(difficulty=wire.ANY_HASH, job=other)
    lines += [
        json.dumps(it).encode() for it in (job | {"notify": other}, named(rig.record(rig.guess())))
    ]
    assert [(it.job, it.reason) for it in Checker("cpu").check(lines)] == [
        *(("j", None), (None, None), ("j", None), ("j", None), (None, "stale")),
        *(("j", None), (None, "stale"), ("j", None), (None, None)),
    ]


def test_a_job_that_cannot_be_read_is_refused_and_not_kept():
    job, share = check([{"job": 1, "algorithm": "sha256d", "notify": ["1"]}, named(GOOD, 1)])
    assert (job.reason, "prevhash" in job.detail, share.unknown_job) == ("malformed", True, True)


def test_named_jobs_are_bounded_and_one_that_is_in_use_stays(monkeypatch):
    monkeypatch.setattr(jobs, "NAMED_BYTES", 5000)
    shares, records = easy(40), []
    for number, share in enumerate(shares):
        records += [share | {"job": number, "submit": None}, named(share, 0)]
    results = check([*records, named(shares[1], 1)])
    assert [it.accepted for it in results] == [True] * 80 + [False]
    assert results[-1].unknown_job


def test_a_bare_header_is_judged_as_its_share_is():
    fields = ("algorithm", "header", "difficulty")
    bare = [{key: vector[key] for key in fields} for vector in SHARES]
    assert check(bare) == check(SHARES)
    assert reasons([GOOD, bare[0], bare[1] | {"difficulty": 1e9}, bare[2] | {"stale": True}]) == [
        *(None, "duplicate", "low-difficulty", "stale")
    ]


def test_a_real_blocks_header_is_a_block():
    blocks = [it for it in BLOCKS if it.get("bits") and it["algorithm"] != "sia"]
    results = check([it | {"target": "f" * 64} for it in blocks])
    assert [it.is_block for it in results] == [it["meets_target"] for it in blocks]


def test_a_header_with_no_coinbase_has_its_nbits_elsewhere():
    header = HEADERS["blake3-decred"][2]["header"]
    headers = (header[:232] + nbits + header[240:] for nbits in ("ffff0021", "ffff001d"))
    results = check(
        [{"algorithm": "blake3-decred", "header": it, "target": "f" * 64} for it in headers]
    )
    assert [(it.accepted, it.is_block) for it in results] == [(True, True), (True, False)]


def test_a_bare_header_needs_its_solution():
    headers = [vector["header"] for vector in HEADERS["equihash"]]
    records = [{"algorithm": "equihash", "header": it, "target": "f" * 64} for it in headers]
    assert reasons(records) == [None, None, "invalid-proof"]


@pytest.mark.parametrize(
    ("name", "header", "words"),
    [
        ("sha256d", "00" * 79, "160 hex digits"),
        ("x11", 7, "string"),
        ("ethash", "00" * 52, "notify"),
    ],
)
def test_a_header_that_cannot_be_judged(name, header, words):
    (result,) = check([{"algorithm": name, "header": header, "difficulty": 1}])
    assert result.reason == "malformed" and words in result.detail


@pytest.mark.parametrize("at_once", [1, 2, 100])
def test_a_retry_gets_its_first_answer_and_an_id_excuses_nothing_else(at_once):
    good, other, low = easy(3)
    expected = [
        (good | {"id": 1}, None),
        (good | {"id": 1}, None),
        (good | {"id": 2}, "duplicate"),
        (good | {"id": 2}, "duplicate"),
        (good, "duplicate"),
        (good | {"id": 1, "stale": True}, None),
        (other | {"id": 1, "difficulty": 1e9}, "low-difficulty"),
        (low | {"id": 3, "difficulty": 1e9}, "low-difficulty"),
        (low | {"id": 3}, "low-difficulty"),
        (low | {"id": 4}, None),
    ]
    checker = Checker("cpu", diagnosis=False, retries=True)
    lines = [json.dumps(record).encode() for record, _ in expected]
    parts = (lines[at : at + at_once] for at in range(0, len(lines), at_once))
    assert [(it.reason, it.credit) for part in parts for it in checker.check(part)] == [
        (reason, 0 if reason else wire.ANY_HASH) for _, reason in expected
    ]


def test_of_one_share_on_two_jobs_the_earlier_line_is_credited():
    first, second = easy(2)
    twin = with_submit(second, 1, "twin") | {"notify": ["twin", *second["notify"][1:]]}
    assert reasons([first, twin, second]) == [None, None, "duplicate"]


@pytest.mark.parametrize("seed", range(3))
def test_the_short_cut_changes_no_result(monkeypatch, seed):
    chance, rigs = random.Random(seed), [Rig(difficulty=2**-31, job=new_job(it)) for it in range(3)]
    params = [
        "",
        "0",
        "job1",
        "6500000A",
        "65001c21",
        "00002000",
        "00000020",
        "zz" * 4,
        None,
        7,
        [],
    ]
    fields = {
        "extranonce1": ["", "A1B2C3D4", "01"],
        "extranonce2_size": [4, 3],
        "difficulty": [2**-32, "1e-10", None],
        "target": ["7" * 64],
        "version_mask": ["1fffffe0", "0"],
        "multiplier": [256],
        "ntime_roll": [0, 9999],
        "stale": [True],
        "algorithm": ["x11", "sia"],
        "notify": [None, rigs[0].job],
    }
    records = []
    for _ in range(1500):
        rig = chance.choice(rigs)
        record = rig.record(rig.guess() + chance.choice([[], ["00004000"]]))
        if chance.random() < 0.4:
            record = with_submit(record, chance.randrange(7), chance.choice(params))
        if chance.random() < 0.5:
            name = chance.choice(list(fields))
            record[name] = chance.choice(fields[name])
        records += [record] * chance.choice([1, 1, 1, 2])
    lines, taken, real = [json.dumps(it).encode() for it in records], [], reader.read_submit
    monkeypatch.setattr(reader, "read_submit", lambda *both: taken.append(real(*both)) or taken[-1])
    quick = list(Checker("cpu", diagnosis=False).check(lines))
    monkeypatch.setattr(reader, "read_submit", lambda *_: None)
    assert list(Checker("cpu", diagnosis=False).check(lines)) == quick
    assert sum(map(bool, taken)) > 500


def test_a_history_is_the_same_however_seldom_it_is_brought_up_to_date(monkeypatch):
    chance, histories, records = random.Random(1), [], []
    for number in range(200):
        rig = Rig(difficulty=wire.ANY_HASH / chance.randint(1, 9), job=new_job(chance.randrange(9)))
        rig.extranonce1 = f"{chance.randrange(9):08x}"
        record = with_submit(rig.record(rig.guess()), 4, f"{number:08x}")
        records.append(json.dumps(record | ({"difficulty": 1e9} if number % 50 == 49 else {})))
    for listed in (1, 32):
        monkeypatch.setattr(evidence, "_LISTED_SHARES", listed)
        monkeypatch.setattr(Investigation, "is_open", False)
        checker = Checker("cpu")
        checker.examiner = lambda its, _: histories.append([it[:4] for it in astuple(its.history)])
        list(checker.check(map(str.encode, records)))
    assert len(histories) == 8 and histories[:4] == histories[4:]


@pytest.mark.parametrize("ordinary", [0, 100])
def test_shares_that_are_too_hard_are_noticed_whenever_they_begin(ordinary):
    rig = Rig(difficulty=2**-32)
    results = check(rig.records(ordinary) + rig.records(12, difficulty=2**-24))
    assert not any(result.diagnosis for result in results[:ordinary])
    assert (results[-1].accepted, results[-1].diagnosis.cause) == (True, "multiplier")
