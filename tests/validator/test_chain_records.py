"""`assay check` on the chains that have no coinbase, with other implementations' vectors."""

import json

import pytest

from assay_kernels import ALGORITHMS
from assay_stratum import Job, dialect_of
from assay_validator import Share, Terms, Validator
from tests.support.vectors import HEADERS, VECTORS
from tests.validator.chain_records import (
    decred,
    eth_proxy,
    ethereum_stratum,
    kaspa,
    kawpow,
    one_in,
    zcash,
)
from tests.validator.rigs import check

ETHASH = json.loads((VECTORS / "ethash.json").read_text())
ETCHASH_SHARE, KAWPOW_SHARE = ETHASH["shares"][-2:]


def of_header(form, name, index=0):
    vector = HEADERS[name][index]
    return form(bytes.fromhex(vector["header"])), vector["digest"][:64]


def with_kaspas_other_job(record):
    job_id, words, time = record["notify"]
    content = b"".join(word.to_bytes(8, "little") for word in (*words, time))
    return record | {"notify": [job_id, content.hex()]}


KASPA, KASPA_DIGEST = of_header(kaspa, "kheavyhash")
FORMS = {
    "kaspa": (KASPA, KASPA_DIGEST),
    "bzminer": (with_kaspas_other_job(KASPA), KASPA_DIGEST),
    "decred": of_header(decred, "blake3-decred", 2),
    "zcash": of_header(zcash, "equihash"),
    "ethereum-stratum": (ethereum_stratum(ETCHASH_SHARE), ETCHASH_SHARE["digest"]),
    "eth-proxy": (eth_proxy(ETCHASH_SHARE), ETCHASH_SHARE["digest"]),
    "kawpow": (kawpow(KAWPOW_SHARE), KAWPOW_SHARE["digest"]),
}
BIG_ENDIAN = ("ethereum-stratum", "eth-proxy", "kawpow")


def respelled(record, spell):
    """Job ids and workers' names are shorter than any hex field."""

    def each(value):
        return spell(value) if isinstance(value, str) and len(value) > 3 else value

    lists = {name: [*map(each, record[name])] for name in ("notify", "submit")}
    return record | lists | {"extranonce1": each(record["extranonce1"])}


def upper(text):
    return text.upper().replace("0X", "0x")


@pytest.mark.parametrize("form", FORMS)
def test_a_share_is_good_in_either_case_and_only_once(form):
    record, digest = FORMS[form]
    results = check([respelled(record, upper), record])
    assert [(it.reason, it.digest) for it in results] == [(None, digest), ("duplicate", digest)]


@pytest.mark.parametrize("form", ["ethereum-stratum", "kawpow"])
@pytest.mark.parametrize("start", ["", "0x"])
def test_hex_may_have_0x_or_not(form, start):
    record, digest = FORMS[form]
    (result,) = check([respelled(record, lambda text: start + text.removeprefix("0x"))])
    assert (result.reason, result.digest) == (None, digest)


def test_a_kaspa_nonce_may_have_0x_and_may_lack_its_prefix():
    worker, job_id, nonce = KASPA["submit"]
    records = [KASPA | {"submit": [worker, job_id, it]} for it in (f"0x{nonce}", nonce[4:])]
    assert [(it.reason, it.digest) for it in check(records)] == [
        (None, KASPA_DIGEST),
        ("duplicate", KASPA_DIGEST),
    ]


@pytest.mark.parametrize("form", FORMS)
def test_a_target_is_exact(form):
    record, digest = FORMS[form]
    value = int.from_bytes(bytes.fromhex(digest), "big" if form in BIG_ENDIAN else "little")
    results = check(record | {"target": f"{target:064x}"} for target in (value - 1, value))
    assert [result.reason for result in results] == ["low-difficulty", None]


@pytest.mark.parametrize(("form", "share"), [(eth_proxy, ETCHASH_SHARE), (kawpow, KAWPOW_SHARE)])
def test_a_job_that_has_a_target_needs_no_other(form, share):
    results = check(form(share, one_in(hashes)) for hashes in (2**60, share["difficulty"]))
    assert [result.reason for result in results] == ["low-difficulty", None]


def test_one_share_in_two_dialects_is_a_duplicate():
    forms = ("kaspa", "bzminer", "eth-proxy", "ethereum-stratum")
    assert [it.reason for it in check(FORMS[form][0] for form in forms)] == [None, "duplicate"] * 2


def test_of_one_share_under_two_ids_the_earlier_line_is_accepted():
    one = bytes.fromhex(HEADERS["kheavyhash"][0]["header"])
    other = one[:72] + bytes(4) + one[76:]
    results = check([kaspa(other), kaspa(one, job_id="2"), kaspa(one)])
    assert [(it.reason, it.credit > 0) for it in results[1:]] == [
        (None, True),
        ("duplicate", False),
    ]


def test_a_share_with_a_wrong_mix_does_not_make_the_right_one_a_duplicate():
    results = check([kawpow(KAWPOW_SHARE | {"mix": "ab" * 32}), kawpow(KAWPOW_SHARE)])
    assert [result.reason for result in results] == ["invalid-proof", None]


def test_a_hash_with_no_solution_is_refused():
    (result,) = check([of_header(zcash, "equihash", 2)[0]])
    assert (result.reason, result.digest, result.is_block) == ("invalid-proof", None, False)


@pytest.mark.parametrize(
    ("form", "place", "value", "words"),
    [
        ("ethereum-stratum", 1, "ab" * 32, "is not the seed"),
        ("eth-proxy", 1, "0x" + "ab" * 32, "is not the seed"),
        ("eth-proxy", 2, "0x00", "target is zero"),
        ("kawpow", 2, "ab" * 32, "seed is not that of height"),
        ("kawpow", 5, 2**40, "height"),
        ("kawpow", 5, -1, "height"),
        ("kawpow", 5, 1.5, "height"),
        ("kaspa", 1, [1, 2, 3, 2**64], "four 64-bit words"),
    ],
)
def test_an_absurd_job_is_malformed(form, place, value, words):
    record = FORMS[form][0]
    notify = [*record["notify"][:place], value, *record["notify"][place + 1 :]]
    (result,) = check([record | {"notify": notify}])
    assert result.reason == "malformed" and words in result.detail


def test_every_chain_in_one_batch():
    results = check([record for record, _ in FORMS.values()])
    assert [result.digest for result in results] == [it for _, it in FORMS.values()]


@pytest.mark.parametrize(
    ("form", "place", "offset", "allowed"),
    [
        ("decred", 3, -7200, None),
        ("decred", 3, -7201, "-7200 to 7200"),
        ("decred", 3, 7201, "-7200 to 7200"),
        ("zcash", 2, -1, "; 0 to 7200"),
    ],
)
def test_only_on_decred_may_a_shares_time_be_before_its_jobs(form, place, offset, allowed):
    record, _ = FORMS[form]
    algorithm, params = ALGORITHMS[record["algorithm"]], list(record["submit"])
    job = Job.from_params(record["notify"], algorithm)
    params[place] = (job.ntime + offset).to_bytes(4, "little").hex()
    dialect, extranonce1 = dialect_of(algorithm), bytes.fromhex(record["extranonce1"])
    submit = dialect.read_submit(params)
    size = len(extranonce1) + dialect.extranonce2_size_of(submit, extranonce1)
    validator, terms = Validator(algorithm, "cpu"), Terms(algorithm, extranonce1, 2**-64)
    (verdict,) = validator.judge([Share(submit, validator.open(job, size), terms)])
    assert verdict.accepted if allowed is None else allowed in verdict.detail
