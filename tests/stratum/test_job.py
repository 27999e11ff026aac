import pytest

from assay_kernels import ALGORITHMS
from assay_stratum import Job, MalformedError, difficulty_of, target_of
from assay_stratum.difficulty import expected_hashes, network_target
from assay_stratum.fields import hex_number
from assay_stratum.job import field_hex
from tests.stratum.talk import notify
from tests.support.vectors import FAMILY_SHARES, SHARES, algorithms_of
from tests.support.wire import sha256d

SHA256D = ALGORITHMS["sha256d"]


def header(algorithm, params, extranonce, ntime, nonce):
    job = Job.from_params(params, algorithm)
    row = bytes.fromhex(extranonce + job.version_hex(algorithm.layout) + ntime + nonce)
    return job.template(algorithm, len(extranonce) // 2).header_of(row)


def test_bitcoin_block_one():
    params = [
        "1",
        "0a8ce26f72b3f1b646a2a6c14ff763ae65831e939c085ae10019d66800000000",
        "01000000010000000000000000000000000000000000000000000000000000000000000000ffffffff07",
        "ffffffff0100f2052a0100000043410496b538e853519c726a2c91e61ec11600ae1390813a627c66fb8be794"
        "7be63c52da7589379515d4e0a604f8141781e62294721166bf621e73a82cbf2342c858eeac00000000",
        [],
        "00000001",
        "1d00ffff",
        "4966bc61",
        True,
    ]
    block_id = sha256d(header(SHA256D, params, "04ffff001d0104", "4966bc61", "9962e301"))[::-1]
    assert block_id.hex() == "00000000839a8e6886ab5951d76f411475428afc90947ee320161bbf18eb6048"
    assert difficulty_of(int.from_bytes(block_id)) == pytest.approx(1.9452, abs=1e-4)


@pytest.mark.parametrize("name", algorithms_of(SHARES + FAMILY_SHARES))
def test_real_miners_shares_give_their_headers_and_difficulties(name):
    algorithm = ALGORITHMS[name]
    shares = [share for share in SHARES + FAMILY_SHARES if share["algorithm"] == name]
    layout = algorithm.layout
    assert shares
    for share in shares:
        extranonce2, ntime, nonce = share["submit"][2:]
        built = header(algorithm, share["notify"], share["extranonce1"] + extranonce2, ntime, nonce)
        assert built.hex() == share["header"]
        assert field_hex(int.from_bytes(built[layout.nonce], "little"), layout) == nonce
        value = int.from_bytes(bytes.fromhex(share["digest"]), algorithm.digest_order)
        assert value <= target_of(share["difficulty"], algorithm.multiplier)
        assert difficulty_of(value, algorithm.multiplier) == pytest.approx(
            share["share_difficulty"]
        )
        if share["origin"] == "captured":
            assert Job.from_params(share["notify"], algorithm).params(algorithm) == share["notify"]


@pytest.mark.parametrize(
    ("index", "value", "field"),
    [
        (0, 7, "job_id"),
        (1, "11" * 31, "prevhash"),
        (2, "abc", "coinb1"),
        (2, "00" * 70_000, "coinb1"),
        (3, None, "coinb2"),
        (4, "cc" * 32, "branches"),
        (4, ["cc" * 32] * 65, "branches"),
        (4, ["cc"], "branch"),
        (5, "", "version"),
        (6, "0x00ffff", "nbits"),
        (7, "1504e86ed", "ntime"),
    ],
    ids=lambda value: str(value)[:10],
)
def test_a_bad_field_is_named(index, value, field):
    params = notify()
    params[index] = value
    with pytest.raises(MalformedError, match=field):
        Job.from_params(params, SHA256D)


def test_a_missing_field_is_named_but_clean_may_be_left_out():
    assert not Job.from_params(notify(clean=True)[:8], SHA256D).clean
    with pytest.raises(MalformedError, match="ntime is missing"):
        Job.from_params(notify()[:7], SHA256D)


def test_upper_case_hex_is_the_same_job():
    shouted = [value.upper() if isinstance(value, str) else value for value in notify("1")]
    assert Job.from_params(shouted, SHA256D) == Job.from_params(notify("1"), SHA256D)


def test_numbers_may_lack_leading_zeros_but_not_be_spelled_as_python_would():
    assert hex_number("nonce", "C02") == 0xC02
    for text in ("", " c02", "-c02", "c_02", "0xc02", "٣"):
        with pytest.raises(MalformedError, match="nonce"):
            hex_number("nonce", text)


def test_targets():
    one = int("00000000ffff" + "0" * 52, 16)
    assert target_of(1) == network_target(0x1D00FFFF) == one
    assert target_of(3) == one // 3
    assert target_of(0.5, 65536) == one << 17
    assert target_of(5e-324) == network_target(0xFF7FFFFF) == 2**256 - 1
    assert target_of(1e308) == 0
    assert network_target(0x02123456) == 0x1234
    assert expected_hashes(2, 65536) == 2**17
