"""Each cause is named, from shares that a faulty miner made."""

from dataclasses import replace
from itertools import groupby

import pytest

from assay_kernels import ALGORITHMS
from assay_validator.replay import explain
from tests.support import wire
from tests.support.vectors import MISMATCHES, SHARES, WITH_COINBASE, algorithms_of
from tests.support.wire import Rules, sha256, sha256d
from tests.validator import rigs
from tests.validator.rigs import (
    EASY,
    Conversation,
    Rig,
    check,
    findings,
    kernel,
    new_job,
    only_finding,
    rearranged,
    swap_words,
    with_sha3_padding,
)

PAIRS = {
    pair: list(shares)
    for pair, shares in groupby(MISMATCHES, lambda v: (v["miner_algorithm"], v["pool_algorithm"]))
}


def as_one_worker(vectors, **fields):
    return [vector | {"submit": ["rig", *vector["submit"][1:]]} | fields for vector in vectors]


def explained(conversation):
    (finding,) = explain(conversation.lines, ALGORITHMS[conversation.rig.algorithm]).findings
    return finding


@pytest.mark.parametrize(("miner", "pool"), PAIRS)
def test_captured_mismatches_are_named_from_the_second_share(miner, pool):
    results = check(as_one_worker(PAIRS[miner, pool]))
    assert [result.reason for result in results] == ["low-difficulty"] * 8
    named = [(r.diagnosis.cause, r.diagnosis.miner_algorithm) for r in results[1:]]
    assert named == [("algorithm", miner)] * 7
    assert results[-1].diagnosis.shares == 8


@pytest.mark.parametrize("miner", [name for name in algorithms_of(SHARES) if name != "sia"])
def test_captured_shares_of_each_algorithm_are_named_on_every_other(miner):
    vectors = [vector for vector in SHARES if vector["algorithm"] == miner]
    for pool, algorithm in WITH_COINBASE.items():
        # Where the pool's hash takes milliseconds, test_cpuminer_shares.py has a few pairs.
        if pool not in (miner, "sia") and not algorithm.hash.cpu_only:
            assert only_finding(as_one_worker(vectors, algorithm=pool)).miner_algorithm == miner


@pytest.mark.parametrize("rounds", [rounds for rounds in range(1, 17) if rounds != 8])
def test_any_count_of_blake_rounds(rounds):
    finding = only_finding(Rig("blakecoin").records(8, Rules(kernel("blake256", rounds), sha256)))
    assert (finding.cause, finding.miner_algorithm) == ("algorithm", f"blake256r{rounds}")
    assert f"with {rounds} round" in finding.message


@pytest.mark.parametrize(
    ("pool", "rules", "name", "words"),
    [
        ("sha256d", Rules(sha256d, sha256), None, "coinbase with single SHA-256"),
        ("blake", Rules(kernel("blake256", 14), sha256), None, "single SHA-256"),
        ("quark", Rules(with_sha3_padding("quark"), sha256d), "quark-sha3", "SHA-3 padding"),
        (
            "animecoin",
            Rules(with_sha3_padding("animecoin"), sha256d),
            "animecoin-sha3",
            "SHA-3 padding",
        ),
        ("whirlpoolx", Rules(kernel("whirlpoolx", 1), sha256d), "whirlpool", "without the fold"),
        ("sia", wire.SIA._replace(pow_hash=lambda h: sha256d(h)[::-1]), "sha256d", "not sia"),
    ],
)
def test_lookalikes(pool, rules, name, words):
    finding = only_finding(Rig(pool).records(8, rules))
    assert (finding.cause, finding.miner_algorithm) == ("algorithm", name)
    assert words in finding.message


@pytest.mark.parametrize(
    ("what", "mistake"),
    [
        ("nonce", {"tamper": rearranged(rigs.NONCE)}),
        ("ntime", {"tamper": rearranged(rigs.NTIME)}),
        ("version", {"tamper": rearranged(rigs.VERSION)}),
        ("nbits", {"tamper": rearranged(rigs.NBITS)}),
        ("prevhash", {"tamper": rearranged(rigs.PREVHASH)}),
        ("prevhash", {"tamper": rearranged(rigs.PREVHASH, swap_words)}),
        ("prevhash", {"tamper": rearranged(rigs.PREVHASH, lambda data: swap_words(data)[::-1])}),
        ("merkle root", {"tamper": rearranged(rigs.ROOT)}),
        ("merkle root", {"tamper": rearranged(rigs.ROOT, swap_words)}),
        ("header", {"tamper": swap_words}),
        ("extranonce2", {"extranonce": lambda one, two: one + bytes.fromhex(two)[::-1].hex()}),
        ("digest", {"rules": Rules(lambda header: sha256d(header)[::-1], sha256d)}),
    ],
)
def test_byte_orders(what, mistake):
    finding = only_finding(Rig().records(8, **mistake))
    assert finding.cause == "byte-order"
    assert f"has the {what} in the wrong" in finding.message


def test_bitcoin_habits_applied_to_sia():
    records = Rig("sia").records(8, wire.SIA, tamper=rearranged(slice(32, 40)))
    assert "has the nonce in the wrong byte order" in only_finding(records).message


def test_an_ntime_that_is_sent_reversed_is_rejected_for_its_time_and_still_explained():
    records = Rig().records(8)
    for record in records:
        record["submit"][3] = bytes.fromhex(record["submit"][3])[::-1].hex()
    assert {result.reason for result in check(records)} == {"ntime"}
    assert "has the ntime in the wrong byte order" in only_finding(records).message


@pytest.mark.parametrize(
    ("pools", "factor"),
    [(1, 128), (1, 256), (1, 4096), (1, 65536), (128, 2), (128, 32), (256, 16), (256, 256)],
)
def test_a_multiplier_that_is_too_large(pools, factor):
    records = Rig(difficulty=EASY * factor * pools).records(24, difficulty=EASY)
    finding = only_finding([record | {"multiplier": pools} for record in records])
    assert (finding.cause, finding.miner_algorithm) == ("multiplier", None)
    assert f" {factor} times too low" in finding.message


@pytest.mark.parametrize(("pools", "miners"), [(128, 1), (256, 128), (4096, 256), (4096, 128)])
def test_a_multiplier_that_is_too_small(pools, miners):
    records = Rig(difficulty=EASY * miners).records(36, difficulty=EASY)
    finding = only_finding([record | {"multiplier": pools} for record in records])
    assert f" {pools // miners} times harder than asked" in finding.message


def test_an_honest_miner_is_not_said_to_have_half_the_multiplier():
    records = Rig(difficulty=2**-21).records(300, difficulty=2**-29)
    assert findings([record | {"multiplier": 256} for record in records]) == []


def test_captured_scrypt_shares_against_a_pool_with_no_multiplier():
    vectors = [vector for vector in SHARES if vector["algorithm"] == "scrypt"]
    records = as_one_worker([v | {"difficulty": v["difficulty"] * 65536} for v in vectors])
    assert " 65536 times too low" in only_finding(records).message


def test_shares_that_all_pass_but_are_too_hard_until_they_are_not():
    rig = Rig(difficulty=2**-31)
    results = check(rig.records(8, difficulty=2**-23) + rig.records(3))
    assert all(result.accepted for result in results)
    assert (results[0].diagnosis, results[-1].diagnosis) == (None, None)
    assert results[7].diagnosis.cause == "multiplier"
    assert "256 times harder than asked" in results[7].diagnosis.message


def test_an_old_difficulty():
    rig = Rig()
    records = rig.records(1)
    rig.difficulty = EASY * 8
    finding = only_finding(records + rig.records(difficulty=EASY))
    assert finding.cause == "difficulty"
    assert f"an earlier difficulty ({EASY:.6g})" in finding.message


def test_a_truncated_difficulty():
    rules = wire.SHA256D._replace(multiplier=2**25)
    talk = Conversation(Rig(difficulty=1.9))
    for _ in range(20):
        share = talk.rig.mine(rules, difficulty=1)
        header = wire.header(talk.rig.job, talk.rig.extranonce1 + share[2], *share[3:])
        talk.submit(share, "low" if wire.value(header) > wire.target(1.9, rules) else None)
    algorithm = replace(ALGORITHMS["sha256d"], multiplier=2**25)
    (finding,) = explain(talk.lines, algorithm).findings
    assert finding.cause == "difficulty"
    assert "a truncated difficulty (1), not to 1.9" in finding.message


@pytest.mark.parametrize("factor", [3, 40, 2000])
def test_another_shortfall_is_not_called_a_multiplier(factor):
    found = findings(Rig(difficulty=EASY * factor).records(30, difficulty=EASY))
    assert {finding.cause for finding in found} == {"difficulty"}


@pytest.mark.parametrize("announced", ["by a reconnect", "by set_extranonce"])
def test_an_earlier_extranonce1(announced):
    talk = Conversation(Rig())
    if announced == "by a reconnect":
        talk.connect("0badcafe")
    else:
        talk.pool(method="mining.set_extranonce", params=["0badcafe", 4])
        talk.notify(new_job(1, clean=True))
    for _ in range(8):
        talk.submit(talk.rig.mine(extranonce=lambda _, second: rigs.EXTRANONCE1 + second))
    finding = explained(talk)
    assert finding.cause == "extranonce" and "earlier" in finding.message


def test_an_omitted_extranonce1():
    finding = only_finding(Rig().records(8, extranonce=lambda _, second: second))
    assert finding.cause == "extranonce" and "leaves extranonce1 out" in finding.message


@pytest.mark.parametrize("ntime", ["its own", "the named job's"])
def test_work_on_one_job_under_the_id_of_another(ntime):
    talk = Conversation(Rig())
    for seed in range(1, 12):
        earlier = talk.rig.job
        talk.notify(new_job(seed))
        worked_on = earlier if ntime == "its own" else earlier._replace(ntime=talk.rig.job.ntime)
        talk.submit(talk.rig.mine(job=worked_on))
    assert explained(talk).cause == "wrong-job"


@pytest.mark.parametrize(
    ("words", "hashed", "sent"),
    [
        ("by OR", 0x20006000, 0x4000),
        ("by XOR", 0x20002000 ^ 0x6000, 0x6000),
        ("did not hash", 0x20002000, 0x4000),
    ],
)
def test_version_bits_combined_in_another_way(words, hashed, sent):
    records = Rig(job=new_job(version="20002000")).records(8, version=hashed, bits=sent)
    finding = only_finding(records)
    assert finding.cause == "version-rolling" and words in finding.message


@pytest.mark.parametrize(
    ("mask", "rolled"),
    [
        (None, [0x2000 * count for count in range(1, 9)]),
        ("1fffe000", [0x0A5A4000] * 8),
        ("001fe000", [0x2000 * count for count in range(101, 200, 9)]),
    ],
)
def test_version_bits_that_are_not_sent(mask, rolled):
    talk = Conversation(Rig(difficulty=2**-20))
    if mask:
        talk.agree_mask(mask)
    for bits in rolled:
        talk.submit(talk.rig.mine(version=0x20000000 | bits))
    finding = explained(talk)
    assert finding.cause == "version-rolling" and "does not send" in finding.message


def test_hardware_with_its_rate():
    rig = Rig()
    records = [rig.record(rig.mine() if number % 10 else rig.guess()) for number in range(1, 101)]
    finding = only_finding(records)
    assert (finding.cause, finding.shares) == ("hardware", 10)
    assert "10% (10 of 100)" in finding.message


def test_a_mistake_that_fits_by_luck_only_delays_the_blame_on_hardware():
    waits = set()
    for seed in range(20):
        rig = Rig(difficulty=2**-24, job=new_job(seed))
        records = [rig.record(rig.mine() if number % 5 else rig.guess()) for number in range(1, 61)]
        found = findings(records)
        assert {finding.cause for finding in found} == {"hardware"}
        waits.add(found[0].shares)
    assert min(waits) == 3 and max(waits) > 4


def test_unknown_says_what_was_ruled_out():
    rig = Rig(difficulty=1000)
    finding = only_finding([rig.record(rig.guess()) for _ in range(8)])
    assert (finding.cause, finding.miner_algorithm) == ("unknown", None)
    for cause in ("algorithm", "byte-order", "extranonce", "multiplier", "version-rolling"):
        assert cause in finding.message


@pytest.mark.parametrize(
    ("agent", "pool", "fix"),
    [
        ("cpuminer-opt-26.1-x64L", "animecoin", "Run cpuminer-opt with -a anime."),
        ("cpuminer-multi/1.3.7", "animecoin", "cpuminer-multi cannot mine animecoin"),
        ("ccminer/2.3.1", "blake", "Run ccminer with -a blake."),
        ("sgminer/5.6.1", "blakecoin", "Run sgminer with --algorithm blake256r8."),
        ("assay/0.1", "blake", "Run assay mine with --algorithm blake."),
        ("sgminer/5.6.1", "myr-gr", "Run sgminer with --algorithm myriadcoin-groestl."),
        ("ccminer/2.3.1", "sha3d", "ccminer cannot mine sha3d"),
        ("bmminer/2.0.0", "blake", "Set the miner's algorithm to blake."),
    ],
)
def test_the_fix_is_spelled_for_the_miners_software(agent, pool, fix):
    talk = Conversation(Rig(pool), agent)
    for _ in range(8):
        talk.submit(talk.rig.mine())
    assert explained(talk).fix.startswith(fix)


@pytest.mark.parametrize(
    ("asked", "works_to", "error", "flag"),
    [(2**-18, 2**-26, (23, "Low"), "--diff-multiplier"), (2**-31, 2**-23, None, "--diff-factor")],
)
def test_the_multiplier_flag_points_the_right_way(asked, works_to, error, flag):
    talk = Conversation(Rig(difficulty=asked), "cpuminer-multi/1.3.7")
    for _ in range(10):
        talk.submit(talk.rig.mine(difficulty=works_to), error)
    assert explained(talk).fix.endswith(f"add {flag} 256.")
