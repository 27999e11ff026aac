"""Real coinbases and real pools' jobs, and what is made of them by changing bytes."""

import json
from random import Random

import pytest
from msgspec.structs import replace

from assay_stratum.job import LONGEST_COINBASE, Job, Work
from assay_validator.audit.payees import PayeeCheck
from assay_validator.audit.pool import PoolAudit
from assay_validator.bitcoin.coinbase import CoinbaseError, parse_coinbase
from assay_validator.bitcoin.networks import network_of
from tests.support.vectors import COINBASES, VECTORS
from tests.validator.audit.any_coinbase import check, seeds, without_witness
from tests.validator.audit.jobs import MINE, MY_SCRIPT, OPENING, SHA256D, outputs_hex, read, split

BITCOIN = network_of(MINE, "sha256d").formats


def listed(coinbase):
    return [[it.satoshis, BITCOIN.address_of(it.script)] for it in coinbase.outputs]


@pytest.mark.parametrize("block", COINBASES["bitcoin"]["blocks"], ids=lambda it: it["tag"])
def test_large_pools(block):
    coinbase = parse_coinbase(without_witness(block["transaction"]))
    assert coinbase == replace(parse_coinbase(bytes.fromhex(block["transaction"])), has_more=False)
    assert (coinbase.height, listed(coinbase)) == (block["height"], block["outputs"])
    assert coinbase.tag.startswith(block["tag"])
    assert len(coinbase.tag) <= len(block["tag"]) + 4


def test_a_job_of_oceans_whose_extranonce_is_in_an_output():
    ocean = COINBASES["ocean"]
    params = ["1", *(ocean[it] for it in ("prevhash", "coinb1", "coinb2")), []]
    job = Job.from_params([*params, "20000000", ocean["nbits"], "6657a69e", True], SHA256D)
    reading = read(Work(job, bytes(4), 8, 1))
    assert (reading.height, listed(reading.coinbase)) == (ocean["height"], ocean["outputs"])
    assert reading.parent == "000000000000000000008de021c9517820ba0e21e5c0e137bc3c0f3d50ab58bd"
    assert reading.coinbase.tag.startswith("< OCEAN.XYZ > <Life, the universe, and everything>")
    assert [it.satoshis for it in reading.coinbase.outputs if it.has_extranonce] == [0]


def test_dash_has_a_payload_and_peercoin_a_time():
    dash = COINBASES["dash"]
    whole = bytes.fromhex(dash["transaction"])
    coinbase = parse_coinbase(whole)
    assert (coinbase.height, coinbase.reward) == (dash["height"], dash["reward"])
    assert parse_coinbase(whole[:4] + b"time" + whole[4:]) == coinbase


@pytest.mark.parametrize(
    ("pool", "size", "tag"), [("ckpool-solo", 8, "ckpool-lhr"), ("public-pool", 4, "Public-Pool")]
)
def test_recorded_solo_pools_pay_the_login(pool, size, tag):
    address = "1111111111111111111114oLvT2"
    records = (VECTORS / "peers" / f"{pool}.jsonl").read_text().splitlines()
    messages = [json.loads(json.loads(it)["line"]) for it in records]
    audit, heights = PoolAudit(SHA256D, PayeeCheck("sha256d", pays=address)), set()
    for params in (it["params"] for it in messages if it.get("method") == "mining.notify"):
        assert audit.hear(Work(Job.from_params(params, SHA256D), bytes(4), size, 1), 0) is None
        summary = audit.summary(0)
        assert [(it.payee, it.satoshis) for it in summary.outputs] == [(address, 312_500_000)]
        assert (summary.tag, summary.own_part) == (tag, 1)
        heights.add(summary.height)
    assert {101, 102} <= heights


@pytest.mark.parametrize(
    ("rest", "complaint"),
    [
        ("0151ffffffffff" + "ff" * 8 + "00" * 99, "ends too soon"),
        ("ff" + "ff" * 8, "ends too soon"),
        ("fd010051ffffffff01" + "00" * 13, "nodes refuse"),
        ("0151ffffffff0000000000", "no output"),
        (f"0151ffffffff{outputs_hex([(2**62, MY_SCRIPT)] * 2)}00000000", "more than any chain"),
        (f"0151ffffffff{outputs_hex([(1, MY_SCRIPT)])}000000", "ends too soon"),
    ],
)
def test_what_is_no_coinbase(rest, complaint):
    with pytest.raises(CoinbaseError, match=complaint):
        parse_coinbase(bytes.fromhex(OPENING + rest))


def test_the_longest_job_is_shown_in_a_few_short_lines():
    count, tag = LONGEST_COINBASE // 2 // 9, b"word".hex() * 7000
    start = f"{OPENING}fd{(len(tag) // 2 + 8).to_bytes(2, 'little').hex()}{tag}"
    outputs = f"fd{count.to_bytes(2, 'little').hex()}{('01' + '00' * 8) * count}"
    audit = PoolAudit(SHA256D, PayeeCheck("sha256d"))
    audit.hear(split(start, f"ffffffff{outputs}00000000"), 0)
    assert audit.summary(0).reward == count
    assert len("".join(audit.summary(0).lines())) < 1000


def test_changed_bytes():
    random, samples, readable = Random(1), list(seeds()), 0
    for _ in range(3000):
        data = bytearray(random.choice(samples))
        for _ in range(random.randint(0, 3)):
            place = random.choice([1, random.randrange(len(data))])
            data[place : place + random.choice([0, 1, 1, 1, 9])] = random.choice(
                [random.randbytes(1), random.randbytes(1), b"\xfd", b"\xff", b"\x00", b""]
            )
        readable += check(bytes(data))
    assert 500 < readable < 2500
