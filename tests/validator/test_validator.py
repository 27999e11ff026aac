"""Verdicts: form, job, ntime, version bits, duplicates, target and blocks."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay_kernels import ALGORITHMS, opencl_devices
from assay_stratum import Job, Submit
from assay_validator import Reason, Share, Terms, Validator
from tests.support import programs, wire
from tests.support.vectors import MISMATCHES, SHARES, algorithms_of
from tests.validator.rigs import EASY, EXTRANONCE1, Rig, new_job

SHA256D = ALGORITHMS["sha256d"]
MASK = 0x1FFFE000
TEXT = st.text("019afAFgx -_\0\N{ARABIC-INDIC DIGIT ONE}", max_size=10)


@pytest.fixture(params=["cpu", "opencl"])
def device(request):
    if request.param == "opencl" and not opencl_devices():
        programs.missing("there is no OpenCL device")
    return request.param


class Bench:
    """One validator, job and miner."""

    def __init__(self, device="cpu", job=None, difficulty=wire.ANY_HASH, mask=MASK, **options):
        self.validator = Validator(SHA256D, device, **options)
        self.wire_job = job or new_job()
        self.job = self.open(self.wire_job)
        self.terms = Terms(SHA256D, bytes.fromhex(EXTRANONCE1), difficulty, mask)

    def open(self, job):
        return self.validator.open(Job.from_params(job, SHA256D), 8)

    def share(self, job=None, **fields):
        usual = {"extranonce2": "00000001", "ntime": self.wire_job.ntime, "nonce": "0000abcd"}
        return Share(Submit("rig", self.wire_job.id, **usual | fields), job or self.job, self.terms)

    def judge(self, **fields):
        return self.validator.judge([self.share(**fields)])[0]

    def judge_params(self, params):
        return self.validator.judge([Share(Submit(*params), self.job, self.terms)])[0]


@pytest.mark.parametrize("name", algorithms_of(SHARES))
def test_every_share_vector_in_one_batch(name, device):
    algorithm = ALGORITHMS[name]
    validator = Validator(algorithm, device)
    vectors = [vector for vector in SHARES + MISMATCHES if vector["algorithm"] == name]
    shares = []
    for vector in vectors:
        extranonce1 = bytes.fromhex(vector["extranonce1"])
        job = Job.from_params(vector["notify"], algorithm)
        opened = validator.open(job, len(extranonce1) + vector["extranonce2_size"])
        terms = Terms(algorithm, extranonce1, vector["difficulty"])
        shares.append(Share(Submit.from_params(vector["submit"]), opened, terms))
    assert len(shares) >= 12
    for vector, verdict in zip(vectors, validator.judge(shares), strict=True):
        good = "miner_algorithm" not in vector
        assert verdict.reason == (None if good else Reason.LOW_DIFFICULTY)
        assert verdict.credit == (vector["difficulty"] if good else 0)
        assert (verdict.header.hex(), verdict.digest.hex()) == (vector["header"], vector["digest"])
        assert verdict.share_difficulty == pytest.approx(vector["share_difficulty"])


def test_rolled_shares_hash_as_hashlib_has_them(device):
    bench = Bench(device, new_job(version="20002004"))

    @given(st.binary(min_size=4, max_size=4), st.integers(0, 7200), st.integers(0, 2**32 - 1))
    def agrees(extranonce2, seconds, number):
        ntime, nonce = f"{int(bench.wire_job.ntime, 16) + seconds:08x}", f"{number:08x}"
        bits = number & MASK
        verdict = bench.judge(
            extranonce2=extranonce2.hex(), ntime=ntime, nonce=nonce, version_bits=f"{bits:08x}"
        )
        both = EXTRANONCE1 + extranonce2.hex()
        header = wire.header(bench.wire_job, both, ntime, nonce, 0x20000004 | bits)
        assert verdict.reason in (None, Reason.DUPLICATE)
        assert verdict.digest == wire.sha256d(header)

    agrees()


@pytest.mark.parametrize(
    ("field", "text"),
    [
        ("extranonce2", "000001"),
        ("extranonce2", "0000000001"),
        ("extranonce2", "0000000g"),
        ("extranonce2", "00 00 01"),
        ("ntime", ""),
        ("ntime", "0x650000"),
        ("nonce", ""),
        ("nonce", "100000000"),
        ("nonce", "-0000001"),
        ("nonce", "0000000\N{ARABIC-INDIC DIGIT ONE}"),
        ("version_bits", "rolling"),
    ],
)
def test_a_malformed_field_is_named(field, text):
    verdict = Bench().judge(**{field: text})
    assert (verdict.reason, verdict.digest, verdict.is_block) == (Reason.MALFORMED, None, False)
    assert verdict.detail.startswith(field)


def test_a_long_extranonce2_cannot_make_up_for_a_short_nonce():
    assert Bench().judge(extranonce2="0000000100", nonce="00abcd").reason == Reason.MALFORMED


@given(TEXT, TEXT, TEXT, st.none() | TEXT)
def test_any_text_gets_a_verdict(extranonce2, ntime, nonce, bits):
    verdict = Bench().judge(extranonce2=extranonce2, ntime=ntime, nonce=nonce, version_bits=bits)
    assert not verdict.accepted and verdict.detail


@pytest.mark.parametrize(
    ("seconds", "reason"), [(-1, Reason.NTIME), (0, None), (600, None), (601, Reason.NTIME)]
)
def test_ntime_may_only_roll_forward_and_not_far(seconds, reason):
    bench = Bench(ntime_roll=600)
    assert bench.judge(ntime=f"{int(bench.wire_job.ntime, 16) + seconds:08x}").reason == reason


def test_version_bits_must_lie_within_both_masks():
    bench = Bench()
    assert bench.judge(version_bits="1fffe000").accepted
    assert bench.judge(version_bits="00001000").reason == Reason.VERSION_BITS
    assert Bench(mask=0).judge(version_bits="00002000").reason == Reason.VERSION_BITS
    bench.job.rollable = 0x00FFE000
    assert bench.judge(version_bits="10000000").reason == Reason.VERSION_BITS


def test_an_unknown_or_void_job_is_stale():
    bench = Bench()
    unknown = Share(bench.share().submit, None, bench.terms)
    bench.job.stale = True
    assert [each.reason for each in bench.validator.judge([unknown, bench.share()])] == [
        "stale"
    ] * 2


@pytest.mark.parametrize(
    "respelled", [{}, {"nonce": "0000ABCD"}, {"nonce": "abcd"}, {"version_bits": "00000000"}]
)
def test_the_same_header_is_a_duplicate_however_it_is_spelled(respelled, device):
    bench = Bench(device)
    verdicts = bench.validator.judge([bench.share(), bench.share(**respelled)])
    assert [verdict.reason for verdict in verdicts] == [None, Reason.DUPLICATE]


def test_duplicates_are_found_across_jobs_and_miners():
    bench = Bench()
    assert bench.judge().accepted
    assert bench.judge(job=bench.open(bench.wire_job._replace(id="again"))).reason == "duplicate"
    bench.terms = Terms(SHA256D, bytes.fromhex(EXTRANONCE1[:4]), wire.ANY_HASH, MASK)
    assert bench.judge(extranonce2=EXTRANONCE1[4:] + "00000001").reason == "duplicate"
    assert bench.judge(extranonce2=EXTRANONCE1[4:] + "00000001", version_bits="2000").accepted


def test_only_accepted_shares_are_remembered():
    bench = Bench()
    bench.terms = Terms(SHA256D, bytes.fromhex(EXTRANONCE1), 1)
    assert [bench.judge().reason for _ in range(2)] == [Reason.LOW_DIFFICULTY] * 2


def test_a_job_with_a_full_memory_is_retired_and_never_forgets():
    bench = Bench(remembered_shares=10)
    reasons = [bench.judge(nonce=f"{number:08x}").reason for number in range(30)]
    assert reasons == [None] * 20 + [Reason.STALE] * 10
    again = bench.open(bench.wire_job._replace(id="again"))
    assert not any(bench.judge(job=again, nonce=f"{n:08x}").accepted for n in range(20))
    assert bench.judge(job=bench.open(bench.wire_job._replace(coinb2="ff"))).accepted


def test_a_value_equal_to_the_target_passes():
    bench = Bench()
    value = wire.value(bench.judge().header)
    for target, reason in [(value - 1, Reason.LOW_DIFFICULTY), (value, None)]:
        bench = Bench()
        bench.terms.target = target.to_bytes(32)
        assert bench.judge().reason == reason


def test_a_share_that_meets_only_the_easier_terms_is_accepted_and_earns_nothing():
    bench = Bench(difficulty=1)
    bench.terms.easier = Terms(SHA256D, bytes.fromhex(EXTRANONCE1), EASY)
    verdict = bench.judge_params(Rig().mine())
    assert (verdict.accepted, verdict.credit) == (True, 0)
    assert bench.judge().reason == Reason.LOW_DIFFICULTY


@pytest.mark.parametrize("fault", ["stale", "ntime", "version-bits", "low-difficulty", "duplicate"])
def test_a_block_is_a_block_whatever_else_is_wrong(fault, device):
    job = new_job()._replace(nbits="2000ffff")
    bench = Bench(device, job, 1 if fault == "low-difficulty" else EASY, mask=0)
    worked_on = job._replace(ntime="64000000") if fault == "ntime" else job
    rolled = {"version": 0x20002000, "bits": 0x2000} if fault == "version-bits" else {}
    block = Rig(job=job).mine(difficulty=2**-24, job=worked_on, **rolled)
    if fault == "duplicate":
        bench.judge_params(block)
    bench.job.stale = fault == "stale"
    verdict = bench.judge_params(block)
    assert (verdict.reason, verdict.is_block) == (fault, True)
    assert not bench.judge().is_block


def test_a_multiplier_scales_the_target():
    scaled = replace(SHA256D, multiplier=256)
    assert Terms(scaled, b"", 256).target == Terms(SHA256D, b"", 1).target
    assert int.from_bytes(Terms(SHA256D, b"", 1).target) == 0xFFFF << 208
