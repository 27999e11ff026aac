"""The known mistakes of the chains that have no coinbase."""

import random

import pytest

from assay_kernels import ALGORITHMS, cpu_device
from assay_kernels.epochs import Epoch
from assay_kernels.ethash import caches
from assay_validator.diagnosis import other_epochs
from assay_validator.diagnosis.catalogue import catalogue
from tests.kernels.small_epochs import shrunk
from tests.support.chain_pools import hashed
from tests.support.vectors import HEADERS, WITH_COINBASE
from tests.validator.chain_records import (
    decred,
    eth_proxy,
    ethereum_stratum,
    kaspa,
    kawpow,
    mined_in,
    one_in,
    solved,
    zcash,
)
from tests.validator.rigs import check, findings, only_finding, rearranged, swap_words

ETC_HEIGHT = 12_000_000
"""In Etchash's epoch 200, whose seed is hashed 400 times."""
RVN_HEIGHT = 1_220_400
"""In KawPow's epoch 162."""
SOLUTION = bytes.fromhex(HEADERS["equihash"][0]["header"])
HASHES = 256


@pytest.fixture(scope="module")
def small_epochs(tmp_path_factory):
    with shrunk(folder := tmp_path_factory.mktemp("caches")):
        yield folder


@pytest.fixture
def built(small_epochs, monkeypatch):
    """The epochs whose caches diagnosis asks for."""
    epochs, real = [], other_epochs.private_cache
    monkeypatch.setattr(other_epochs, "private_cache", lambda it: epochs.append(it) or real(it))
    return epochs


def kaspa_shares(count, tamper=lambda header: header, hashes=HASHES, job=0):
    start = random.Random(job).randbytes(40) + bytes(38) + b"\x12\x34"
    value = lambda header: hashed("kheavyhash", tamper(header))[0]  # noqa: E731
    return [solved(value, start, slice(72, 78), hashes, seed) for seed in range(count)]


def decred_records(function, tamper):
    start = random.Random(0).randbytes(180)

    def value(header):
        return int.from_bytes(cpu_device().hash(function, tamper(header))[0], "little")

    headers = (solved(value, start, slice(140, 144), HASHES, seed) for seed in range(10))
    return [decred(header, one_in(HASHES)) for header in headers]


@pytest.mark.parametrize(
    ("pool", "epoch", "cause", "words"),
    [
        ("etchash", (400, 400), "algorithm", "hashing ethash, not etchash"),
        ("ethash", (200, 400), "algorithm", "hashing etchash, not ethash"),
        ("etchash", (199, 398), "epoch", "an epoch behind"),
        ("etchash", (201, 402), "epoch", "an epoch ahead"),
        ("etchash", (100, 200), "epoch", "halves the epoch twice"),
        ("etchash", (100, 400), "epoch", "halves the epoch twice"),
        ("etchash", (200, 200), "epoch", "hashes the seed once for each epoch"),
        ("etchash", (200, 401), "epoch", "from the middle of the epoch"),
    ],
)
def test_one_mix_shows_the_epoch(built, pool, epoch, cause, words):
    finding = only_finding([eth_proxy(mined_in(epoch, pool, ETC_HEIGHT))])
    assert finding.cause == cause and words in finding.message


@pytest.mark.parametrize(
    ("epoch", "hashed_as", "named", "words"),
    [
        ((162, 162), "ethash", "ethash", "not kawpow"),
        ((161, 161), "kawpow", None, "behind, so its dataset is not that of epoch 162"),
        ((101, 101), "kawpow", None, "12,000 blocks"),
    ],
)
def test_kawpow(built, epoch, hashed_as, named, words):
    finding = only_finding([kawpow(mined_in(epoch, "kawpow", RVN_HEIGHT, hashed_as=hashed_as))])
    assert finding.miner_algorithm == named and words in finding.message


def test_with_no_mix_it_takes_a_run_of_shares(built):
    shares = (mined_in((400, 400), "etchash", ETC_HEIGHT, hashes=16, seed=n) for n in range(12))
    results = check(ethereum_stratum(share, one_in(16)) for share in shares)
    assert results[0].diagnosis is None
    assert findings_of(results) == {("algorithm", "ethash")}


def findings_of(results):
    return {(it.diagnosis.cause, it.diagnosis.miner_algorithm) for it in results if it.diagnosis}


def test_a_prefix_that_is_not_hashed(built):
    shares = (mined_in((0, 0), "etchash", 0, hashes=16, seed=n) for n in range(12))
    records = [ethereum_stratum(share, one_in(16)) | {"extranonce1": "beef"} for share in shares]
    finding = only_finding(records)
    assert finding.cause == "extranonce" and "zeros in place of its nonce prefix" in finding.message


def test_a_mix_that_is_reversed_and_one_that_is_wrong(built):
    shares = [mined_in((0, 0), "etchash", 0, hashes=16, seed=n) for n in range(8)]
    reversed_mix = shares[0] | {"mix": bytes.fromhex(shares[0]["mix"])[::-1].hex()}
    assert only_finding([eth_proxy(reversed_mix)]).cause == "byte-order"
    wrong = [eth_proxy(share | {"mix": "ab" * 32}, one_in(16)) for share in shares]
    assert "good nonces, but sends a wrong mix" in only_finding(wrong).message


def garbage(height, count):
    noise = random.Random(height).randbytes
    share = {"algorithm": "etchash", "height": height, "header_hash": "ab" * 32}
    return [
        eth_proxy(share | {"nonce": noise(8).hex(), "mix": noise(32).hex()}) for _ in range(count)
    ]


def test_garbage_builds_each_cache_once_and_keeps_none_on_disk(built, small_epochs):
    before = set(small_epochs.glob("*/*.cache"))
    finding = only_finding(garbage(18_000_000, 6))
    assert finding.cause == "unknown" and "wrong mixes fit no known mistake" in finding.message
    assert len(built) == len(set(built)) == 7
    assert [path.name for path in set(small_epochs.glob("*/*.cache")) - before] == ["300-600.cache"]
    assert not set(built) & set(caches.cache_of.cache)


def test_no_cache_is_built_once_the_room_is_used(built, monkeypatch):
    monkeypatch.setattr(other_epochs, "MOST_BYTES", Epoch(600, 600).cache_size)
    check(garbage(18_000_000, 2) + garbage(24_000_000, 2))
    assert built == [(600, 600)]


def test_nor_for_a_miner_whose_shares_are_mostly_good_or_whose_mix_is_right(built):
    good = [mined_in((200, 400), "etchash", ETC_HEIGHT, seed=seed) for seed in range(5)]
    check([*map(eth_proxy, good), *garbage(ETC_HEIGHT, 2)])
    check(eth_proxy(share, one_in(2**40)) for share in good)
    assert built == []


@pytest.mark.parametrize(
    ("reorder", "cause"),
    [
        (lambda nonce: "ffff" + nonce[4:], "extranonce"),
        (lambda nonce: bytes.fromhex(nonce)[::-1].hex(), "byte-order"),
    ],
)
def test_a_nonce_outside_its_prefix(reorder, cause):
    record = kaspa(kaspa_shares(1, hashes=1)[0])
    record["submit"][2] = reorder(record["submit"][2])
    (result,) = check([record])
    assert (result.reason, result.diagnosis.cause) == ("nonce-prefix", cause)
    assert "3412" in result.diagnosis.message


@pytest.mark.parametrize("place", [slice(72, 80), slice(72, 78)])
def test_a_kaspa_nonce_that_is_hashed_reversed(place):
    records = [kaspa(header, one_in(HASHES)) for header in kaspa_shares(6, rearranged(place))]
    assert "has the nonce in the wrong byte order" in only_finding(records).message


def test_a_kaspa_asic_that_names_a_job_a_second_later_than_its_own():
    hashes = 1024
    named = [kaspa_shares(1, hashes=1, job=number)[0][:40] for number in range(20)]
    records = [
        kaspa(start + bytes(38) + b"\x12\x34", job_id=str(n)) for n, start in enumerate(named)
    ]
    for header in kaspa_shares(7, hashes=hashes, job=8):
        records.append(kaspa(named[19] + header[40:], one_in(hashes), job_id="19"))
    assert findings(records)[-1].cause == "wrong-job"


BLAKE3, (BLAKE256,) = ALGORITHMS["blake3-decred"].hash, ALGORITHMS["blake3-decred"].lookalikes


def as_bitcoin_has_them(header):
    return rearranged(slice(4, 36), swap_words)(rearranged(slice(136, 144), swap_words)(header))


@pytest.mark.parametrize(
    ("function", "tamper", "named", "words"),
    [
        (BLAKE256, bytes, "blake256-decred", "BLAKE-256 with 14 rounds, not blake3-decred"),
        (BLAKE256, as_bitcoin_has_them, "blake256-decred", "that era's byte orders too"),
        (BLAKE3, as_bitcoin_has_them, None, "as Decred's miners had before BLAKE3"),
        (BLAKE3, rearranged(slice(140, 144)), None, "the nonce in the wrong byte order"),
    ],
)
def test_decreds_old_miners(function, tamper, named, words):
    finding = only_finding(decred_records(function, tamper))
    assert finding.miner_algorithm == named and words in finding.message


@pytest.mark.parametrize("name", [name for name in HEADERS if name.startswith("equihash-")])
def test_one_solution_shows_another_coins_personalisation(name):
    (result,) = check([zcash(bytes.fromhex(HEADERS[name][0]["header"]))])
    assert result.reason == "invalid-proof"
    assert (result.diagnosis.cause, result.diagnosis.miner_algorithm) == ("algorithm", name)


def test_another_coins_parameters():
    finding = only_finding([zcash(SOLUTION[:140] + b"\x64" + bytes(100))])
    assert (finding.cause, finding.miner_algorithm) == ("algorithm", "equihash-144-5")


def test_one_solution_shows_the_header_that_it_is_for():
    sent_reversed = zcash(rearranged(slice(112, 140))(SOLUTION))
    assert only_finding([sent_reversed]).cause == "byte-order"
    time = (int.from_bytes(SOLUTION[100:104], "little") - 3).to_bytes(4, "little")
    assert "off by +3 s" in only_finding([zcash(SOLUTION[:100] + time + SOLUTION[104:])]).message
    moved = zcash(SOLUTION) | {"extranonce1": "0badcafe"}
    assert "an earlier nonce1" in only_finding([zcash(SOLUTION), moved]).message


def test_solutions_that_fit_nothing():
    noise = random.Random(0).randbytes
    finding = only_finding([zcash(SOLUTION[:143] + noise(1344)) for _ in range(6)])
    assert finding.cause == "unknown" and "invalid solutions fit no known" in finding.message


@pytest.mark.parametrize("hashes", [3, 16, 2**12, 2**40])
def test_guesses_get_no_specific_finding(hashes):
    noise, target = random.Random(hashes).randbytes, one_in(hashes)
    records = [kaspa(noise(40) + bytes(32) + noise(6) + b"ab", target) for _ in range(40)]
    records += [decred(bytes(140) + noise(12) + bytes(28), target) for _ in range(40)]
    assert {finding.cause for finding in findings(records)} == {"unknown"}


def test_no_chain_is_given_anothers_hypotheses():
    for algorithm in ALGORITHMS.values():
        hypotheses = catalogue(algorithm)
        others = {it.miner_algorithm for it in hypotheses} & ALGORITHMS.keys()
        causes = {it.cause for it in hypotheses}
        if algorithm.name in WITH_COINBASE:
            assert others <= WITH_COINBASE.keys()
        else:
            assert others <= {"ethash", "etchash"}
            assert not causes & {"coinbase", "version-rolling"}
        assert ("epoch" in causes) == (algorithm.name in ("ethash", "etchash", "kawpow"))
