"""The arithmetic of a block, against the BIPs' own figures and a plain merkle tree."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay_kernels import algorithm_named
from assay_proxy.blocks.template import BlockTemplate, Network, Payout, WorkMaker, merkle_branches
from assay_proxy.config.checks import LONGEST_MERGED_TAG, LONGEST_TAG
from assay_proxy.config.values import NodeAddress
from assay_validator.bitcoin.addresses import AddressFormats, Payee
from assay_validator.bitcoin.coinbase import coinbase_of_block, parse_coinbase
from assay_validator.bitcoin.encoding import compact_size, script_number
from tests.proxy.node.driver import sha256d

COMMITMENT = "6a24aa21a9ed" + "11" * 32
ANYONE = Payout(Payee("anyone", b"\x51"))


def work(algorithm="sha256d", tag=b"", serial=1, payout=ANYONE, **changes):
    fields = {
        "version": 0x20000000,
        "previousblockhash": "00" * 32,
        "transactions": [],
        "coinbasevalue": 50,
        "curtime": 1,
        "bits": "1d00ffff",
        "height": 1,
    }
    network = Network("test", AddressFormats())
    maker = WorkMaker(algorithm_named(algorithm), network, payout, tag, bytes(8))
    return maker.work(BlockTemplate(**fields | changes), serial, clean=True)


@pytest.mark.parametrize(
    ("height", "script"),
    {
        1: "51",
        16: "60",
        17: "0111",
        127: "017f",
        128: "028000",
        32767: "02ff7f",
        32768: "03008000",
        227836: "03fc7903",
    }.items(),
)
def test_a_height_is_pushed_in_its_shortest_form(height, script):
    assert script_number(height).hex() == script


@pytest.mark.parametrize(
    ("count", "text"), {252: "fc", 253: "fdfd00", 65535: "fdffff", 65536: "fe00000100"}.items()
)
def test_compact_sizes(count, text):
    assert compact_size(count).hex() == text


@given(st.lists(st.binary(min_size=32, max_size=32), min_size=1, max_size=40))
def test_branches_lead_to_the_root_of_the_whole_tree(leaves):
    level = leaves
    while len(level) > 1:
        padded = [*level, level[-1]]
        level = [sha256d(padded[i] + padded[i + 1]) for i in range(0, len(level), 2)]
    root = leaves[0]
    for branch in merkle_branches(leaves[1:]):
        root = sha256d(root + branch)
    assert root == level[0]


def test_the_longest_tag_fits_a_coinbase_script_at_any_height():
    job = work(tag=b"x" * LONGEST_TAG, height=2**31 - 1).job
    assert job.coinb1[41] == len(job.coinb1[42:]) + 16 <= 100


def test_an_unchanged_template_is_new_work():
    assert work(serial=1).job.coinb1 != work(serial=2).job.coinb1


def test_difficulty_is_in_the_algorithm_s_stratum_units():
    assert (work("sha256d").difficulty, work("scrypt").difficulty) == (1, 65536)


def test_miners_may_roll_no_bit_that_means_something():
    assert work().version_mask == 0x1FFFE000
    assert work(version=0x30000004, vbavailable={"fork": 13}).version_mask == 0x0FFFC000


@pytest.mark.parametrize(("rules", "marker"), [([], "0100"), (["!segwit"], "0001")])
def test_the_coinbase_has_a_witness_only_under_segwit(rules, marker):
    block = work(rules=rules, default_witness_commitment=COMMITMENT).unsolved_block(
        algorithm_named("sha256d")
    )
    assert block[85:87].hex() == marker


@pytest.mark.parametrize(
    ("url", "login"),
    [
        ("http://me:p%40ss@node:9332", "me:p@ss"),
        (" HTTP://me:12/3?4#5@6@Node:9332/ ", "me:12/3?4#5@6"),
        ("http://node:9332/key", None),
    ],
)
def test_a_url_s_secrets_are_read_and_never_shown(url, login):
    address = NodeAddress.parse(url)
    assert (address.login and address.login.reveal) == login
    assert str(address) == "http://node:9332"
    assert "me:" not in repr(address)


@pytest.mark.parametrize("url", ["http://me:hush@node", "http://me:hush", "ftp://me:hush@node:1"])
def test_a_bad_url_is_not_quoted(url):
    with pytest.raises(ValueError, match="URL must be") as caught:
        NodeAddress.parse(url)
    assert "hush" not in str(caught.value)


@given(st.integers(1, 2**31 - 1) | st.integers(1, 300), st.booleans())
def test_a_block_s_height_is_read_back(height, segwit):
    made = work(height=height, rules=["segwit"] * segwit, default_witness_commitment=COMMITMENT)
    assert coinbase_of_block(made.unsolved_block(algorithm_named("sha256d"))).height == height


@pytest.mark.parametrize("version", [0x00620004, 0x00010004, 2], ids=hex)
def test_a_version_that_may_hold_a_chain_id_is_not_rolled(version):
    assert work(version=version).version_mask == 0


def test_the_largest_coinbase_fits_the_smallest_firmware():
    taproot = Payee("taproot", b"\x51\x20" + bytes(32))
    made = work(
        tag=b"x" * LONGEST_MERGED_TAG,
        height=2**31 - 1,
        payout=Payout(None, Fraction(1, 2), taproot),
        default_witness_commitment=COMMITMENT,
    )
    start, end = made.coinbase.start(bytes(44)), made.coinbase.end(taproot.script)
    assert start[41] == len(start[42:]) + 16 == 100
    assert len(start) + 16 + len(end) == 284


@given(st.integers(0, 2**63 - 1), st.integers(0, 9999))
def test_the_outputs_add_up_to_the_reward_and_the_fee_is_rounded_down(reward, basis_points):
    payout = Payout(Payee("miner", b"\x51"), Fraction(basis_points, 10_000), Payee("fee", b"\x52"))
    made = work(payout=payout, coinbasevalue=reward)
    coinbase = parse_coinbase(made.job.coinb1 + bytes(16) + made.job.coinb2)
    outputs = [(it.satoshis, it.script) for it in coinbase.outputs]
    fee = reward * basis_points // 10_000
    assert outputs == [(reward - fee, b"\x51")] + [(fee, b"\x52")] * (fee > 0)
    assert list(made.coinbase.paid("miner").values()) == [amount for amount, _ in outputs]


@pytest.mark.parametrize(
    ("challenge", "is_signed"),
    [
        (None, False),
        ("51", False),
        ("02abcd", False),
        ("5121" + "02" * 33 + "51ae", True),
        ("00", True),
    ],
)
def test_only_a_signet_with_a_trivial_challenge_can_be_mined(challenge, is_signed):
    template = BlockTemplate(1, "00" * 32, [], 50, 1, "1d00ffff", 1, signet_challenge=challenge)
    assert template.needs_signature == is_signed
