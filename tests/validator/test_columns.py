"""Arrays in and out, against the vectors and against the same shares as objects."""

import random

import numpy as np
import pytest

from assay_kernels import ALGORITHMS, Algorithm
from assay_stratum import Job, MalformedError, Submit, dialect_of
from assay_validator import Share, Terms, Validator
from assay_validator.chain import Chain
from assay_validator.columns import ShareColumns
from assay_validator.form import read_row
from tests.support import wire
from tests.support.vectors import SHARES
from tests.validator.rigs import new_job
from tests.validator.test_chain_records import FORMS

SHA256D = ALGORITHMS["sha256d"]


def as_rows(*rows):
    return np.array([list(row) for row in rows], np.uint8)


def judged(record, times=1):
    algorithm = ALGORITHMS[record["algorithm"]]
    dialect, validator = dialect_of(algorithm), Validator(algorithm, "cpu")
    submit, first = dialect.read_submit(record["submit"]), bytes.fromhex(record["extranonce1"])
    size = len(first) + dialect.extranonce2_size_of(submit, first)
    job = validator.open(Job.from_params(record["notify"], algorithm), size)
    terms = Terms(algorithm, first, 1, int(record.get("version_mask") or "0", 16))
    fields = Chain.of(algorithm).fields(job, read_row(submit, job, terms)[0])
    shares = ShareColumns(
        extranonce=as_rows(*[fields.extranonce] * times),
        nonce=np.full(times, fields.nonce, np.uint64),
        ntime=fields.ntime,
        version=fields.version,
        version_mask=terms.version_mask,
        proof=as_rows(*[fields.proof] * times) if fields.proof else None,
        difficulty=record.get("difficulty", 2**-64),
    )
    return validator.judge_columns(job, shares)


def test_each_algorithms_vector():
    for vector in {it["algorithm"]: it for it in SHARES}.values():
        verdicts = judged(vector, times=2)
        assert verdicts.reason.tolist() == [None, "duplicate"]
        assert verdicts.credit.tolist() == [vector["difficulty"], 0]
        assert verdicts.digest[0].tobytes().hex() == vector["digest"]
        assert verdicts.share_difficulty[0] == pytest.approx(vector["share_difficulty"])


@pytest.mark.parametrize("form", ["kaspa", "decred", "zcash", "kawpow"])
def test_chains_with_no_coinbase(form):
    record, digest = FORMS[form]
    verdicts = judged(record)
    assert (verdicts.accepted.tolist(), verdicts.digest[0].tobytes().hex()) == ([True], digest)


def fragile(header):
    return wire.sha256d(header) if header[76] != 3 else b""


@pytest.mark.parametrize("algorithm", [SHA256D, Algorithm("fragile", fragile)], ids=["c", "python"])
@pytest.mark.parametrize("is_stale", [False, True])
def test_every_verdict_is_that_of_the_same_share_as_an_object(algorithm, is_stale):
    chance, count, mask = random.Random(1), 2000, 0x1FFFE000
    job = Job.from_params([*new_job()[:6], "200fffff", *new_job()[7:]], algorithm)
    extranonces = [chance.randrange(20).to_bytes(8) for _ in range(count)]
    nonces = chance.choices(range(10), k=count)
    times = [job.ntime + it for it in chance.choices([0, 0, 0, 7200, 7201, -1], k=count)]
    bits = chance.choices([0, 0, 0x2000, 0x20], k=count)
    difficulties = chance.choices([2**-33, 2**-31, 2**-30], k=count)

    ways = [Validator(algorithm, "cpu") for _ in range(2)]
    opened = [validator.open(job, 8) for validator in ways]
    opened[0].stale = opened[1].stale = is_stale
    objects = ways[0].judge(
        Share(
            Submit("rig", job.id, extranonce.hex(), *(f"{it:08x}" for it in numbers)),
            opened[0],
            Terms(algorithm, b"", difficulty, mask),
        )
        for extranonce, difficulty, *numbers in zip(
            extranonces, difficulties, times, nonces, bits, strict=True
        )
    )
    shares = ShareColumns(
        extranonce=as_rows(*extranonces),
        nonce=nonces,
        ntime=times,
        version=[job.version | it for it in bits],
        version_mask=mask,
        difficulty=difficulties,
    )
    columns = ways[1].judge_columns(opened[1], shares)
    for name in ("accepted", "reason", "credit", "is_block"):
        assert getattr(columns, name).tolist() == [getattr(it, name) for it in objects]
    assert columns.share_difficulty == pytest.approx([it.share_difficulty or 0 for it in objects])
    assert columns.detail.keys() == {at for at, it in enumerate(objects) if it.reason}
    assert columns.is_block.any() and len(set(columns.reason)) >= (1 if is_stale else 5)


def judge(**columns):
    validator = Validator(SHA256D, "cpu")
    job = validator.open(Job.from_params(new_job(), SHA256D), 4)
    usual = {"extranonce": np.zeros((2, 4), np.uint8), "nonce": [1, 2], "difficulty": 1}
    return validator.judge_columns(job, ShareColumns(**usual | columns))


@pytest.mark.parametrize(
    "columns",
    [
        {"extranonce": np.zeros((2, 3), np.uint8)},
        {"extranonce": np.zeros((2, 4), np.int64)},
        {"nonce": [1, 2**32]},
        {"nonce": [1, -1]},
        {"nonce": [1.0, 2.0]},
        {"ntime": [1, 2, 3]},
        {"difficulty": [1, 0]},
        {"difficulty": float("nan")},
        {"proof": np.zeros((2, 32), np.uint8)},
    ],
    ids=str,
)
def test_a_column_that_does_not_fit_is_named(columns):
    with pytest.raises(MalformedError, match=next(iter(columns))):
        judge(**columns)


def test_no_shares():
    verdicts = judge(extranonce=np.zeros((0, 4), np.uint8), nonce=[], difficulty=[])
    assert (verdicts.accepted.shape, verdicts.digest.shape) == ((0,), (0, 32))
