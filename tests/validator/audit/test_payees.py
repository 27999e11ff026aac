"""Whom a job pays, and what it may claim, as far as that can be told without a node."""

import pytest

from assay_kernels import algorithm_named
from assay_validator.audit.fault import Response
from assay_validator.audit.payees import PayeeCheck, Payment
from assay_validator.audit.pool import PoolAudit
from assay_validator.bitcoin.addresses import AddressError
from tests.validator.audit.jobs import (
    BITCOIN_BITS,
    CASH_BITS,
    HIS_SCRIPT,
    MINE,
    MY_SCRIPT,
    OPENING,
    SHA256D,
    STRANGER,
    SUBSIDY,
    outputs_hex,
    paying,
    read,
    split,
    work,
)


def audit_of(login="", pays=None, *more, algorithm=SHA256D):
    return PoolAudit(algorithm, PayeeCheck(algorithm.name, login, pays, *more))


def responses(audit, *jobs):
    return [fault and fault.response for fault in (audit.hear(job, 0) for job in jobs)]


@pytest.mark.parametrize(
    ("job", "words"),
    [
        (paying(0), f"pays {MINE} nothing, and 100% to {STRANGER}. It must get at least 95%."),
        (paying(1 / SUBSIDY), f"pays {MINE} 1 satoshi, and 99.99% to {STRANGER}."),
        (paying(0.949999), "94.99% of the reward. It must"),
        (work((1, MY_SCRIPT), nbits=CASH_BITS), "1 satoshi. It must"),
        (work((SUBSIDY // 2, MY_SCRIPT)), "50% of the reward"),
        (work((SUBSIDY, MY_SCRIPT + "00")), f"100% to the script {MY_SCRIPT}00."),
        (work((SUBSIDY, HIS_SCRIPT), (0, f"6a16{MY_SCRIPT}")), "nothing"),
        (split("00" * 60, "00" * 70), "its coinbase does not begin as Bitcoin's does"),
    ],
)
def test_a_job_that_pays_too_little_is_withheld(job, words):
    fault = audit_of("account", MINE).hear(job, 0)
    assert (fault.cause, fault.response) == ("payee", Response.WITHHOLD)
    assert words in fault.message


def test_enough_passes_however_it_is_divided():
    halves = work((SUBSIDY // 2, MY_SCRIPT), (0, "6a"), (SUBSIDY // 2, MY_SCRIPT))
    assert responses(audit_of(pays=MINE.upper()), paying(0.95), paying(1), halves) == [None] * 3
    assert responses(audit_of("", MINE, 0.2), paying(0.25)) == [None]
    assert responses(audit_of("", MINE, 0), paying(1 / SUBSIDY)) == [Response.WITHHOLD]


def test_no_place_for_the_extranonce_lets_it_change_who_is_paid():
    zeros = f"76a914{'00' * 20}88ac"
    whole = f"{OPENING}0403a0bb0dffffffff{outputs_hex([(SUBSIDY, zeros), (0, '6a08' + '00' * 8)])}"
    whole += "00" * 12
    # It is harmless in the input's script and sequence, and in what pays nothing.
    harmless = {len(OPENING) + 2, *range(whole.index("6a08"), len(whole), 2)}
    for place in range(0, len(whole) - 14, 2):
        job = split(whole[:place], whole[place + 16 :])
        fault = audit_of(pays="1111111111111111111114oLvT2").hear(job, 0)
        assert (fault is None) == (place in harmless), place


def test_a_key_is_not_paid_by_a_script_of_the_same_hash():
    assert audit_of(pays=STRANGER).hear(work((SUBSIDY, f"a9{HIS_SCRIPT[4:-4]}87")), 0)


@pytest.mark.parametrize(
    ("cash", "legacy"),
    [
        (
            "bitcoincash:qpm2qsznhks23z7629mms6s4cwef74vcwvy22gdx6a",
            "1BpEi6DfDAUFd7GtittLSdBeYJvcoaVggu",
        ),
        ("PPM2QSZNHKS23Z7629MMS6S4CWEF74VCWVN0H829PQ", "3CWFddi6m4ndiGyKqzYvsFYagqDLPVMTzC"),
    ],
)
def test_the_examples_of_the_cashaddr_specification(cash, legacy):
    scripts = audit_of(legacy).payee.scripts
    assert audit_of(pays=cash).payee.scripts == audit_of(f"{cash}.rig").payee.scripts == scripts


@pytest.mark.parametrize("pays", ["", " ", MINE[:-1], "qpm2qsznhks23z7629mms6s4cwef74vcwvy22gdx6q"])
def test_what_is_no_address_cannot_be_demanded(pays):
    with pytest.raises(AddressError):
        audit_of(MINE, pays)


def test_an_address_of_a_network_that_is_not_known():
    audit = audit_of(pays=STRANGER, algorithm=algorithm_named("x11"))
    assert audit.hear(paying(0.01), 0) is None
    assert [it.payee for it in audit.summary(0).outputs] == [STRANGER, f"the script {MY_SCRIPT}"]


@pytest.mark.parametrize("login", [MINE, f"{MINE}.rig", f"solo:{MINE}_2", f" {MINE.upper()}+64"])
def test_a_pool_that_stops_paying_the_login_is_left_until_it_pays_again(login):
    parts = 0.98, 0, 0, 0.98, 1 / SUBSIDY
    leave = Response.LEAVE
    assert responses(audit_of(login), *map(paying, parts)) == [None, leave, leave, None, leave]


@pytest.mark.parametrize(
    ("parts", "payment", "words"),
    [
        ((0, 0), Payment.NEVER, "pays you later, and wrong for a solo pool"),
        ((1e-8,), Payment.NEVER, "too little to spend"),
        ((0, 0.01, 0, 0.3, 0), Payment.PART, "shares its blocks"),
        ((1, 0.5, 0.001, 0), Payment.PART, "shares its blocks"),
        ((0, 0.98), Payment.WHOLE, f"pays 98% of its reward to {MINE}"),
    ],
)
def test_custodial_and_sharing_pools_are_described_and_not_accused(parts, payment, words):
    audit = audit_of(MINE)
    assert not any(responses(audit, *map(paying, parts)))
    summary = audit.summary(0)
    assert (summary.payment, summary.height, summary.tag) == (payment, 900_000, "/pool/")
    assert words in summary.description


@pytest.mark.parametrize(
    ("outputs", "is_accused"),
    [
        ([(SUBSIDY, HIS_SCRIPT), (0, f"6a24{b'PPLN'.hex()}{'ab' * 32}")], False),
        ([(SUBSIDY // 4, f"0014{it * 40}") for it in "1234"], False),
        ([(SUBSIDY // 2, f"0014{it * 40}") for it in "12"], True),
        ([(SUBSIDY, HIS_SCRIPT), *((9000, f"0014{it * 40}") for it in "12")], True),
    ],
)
def test_a_pool_that_shares_its_blocks_may_go_from_the_whole_to_nothing(outputs, is_accused):
    assert any(responses(audit_of(MINE), paying(1), work(*outputs), paying(0))) == is_accused
    assert audit_of(MINE, MINE).hear(work(*outputs), 0).response is Response.WITHHOLD


@pytest.mark.parametrize("nbits", [BITCOIN_BITS, CASH_BITS])
@pytest.mark.parametrize("login", [MINE, "tb1qw508d6qejxtdg4y5r3zarvary0c5xw7kxpjzsx"])
def test_without_a_node_a_job_that_is_too_easy_for_bitcoin_is_described_as_such(login, nbits):
    audit = audit_of(login)
    assert audit.hear(paying(1, nbits=nbits), 0) is None
    is_told = "far below Bitcoin's" in audit.summary(0).description
    assert is_told == (login == MINE and nbits == CASH_BITS)


def test_an_unreadable_coinbase_stops_nothing_unless_an_address_is_demanded():
    audit = audit_of(MINE)
    assert responses(audit, paying(1), split("", "")) == [None, None]
    assert "cannot be told" in audit.summary(0).description
    sia = audit_of(MINE, algorithm=algorithm_named("sia"))
    assert responses(sia, paying(1), paying(0)) == [None, None]


def test_a_witness_in_a_job_makes_it_unreadable():
    job = work().job
    with_flag = job.coinb1[:4] + b"\0\1" + job.coinb1[4:]
    assert "witness" in read(split(with_flag.hex(), job.coinb2.hex())).unreadable


@pytest.mark.parametrize(
    ("job", "is_invalid"),
    [
        (work((SUBSIDY + 1, MY_SCRIPT), branches=()), True),
        (work((SUBSIDY, MY_SCRIPT), branches=()), False),
        (work((2 * SUBSIDY, MY_SCRIPT), branches=(), height=839_999), False),
        (work((2 * SUBSIDY, MY_SCRIPT), branches=(), height=840_000), True),
        (work((2 * SUBSIDY, MY_SCRIPT)), False),
        # Fractal has Bitcoin's addresses and algorithm, and another subsidy.
        (work((8 * SUBSIDY, MY_SCRIPT), branches=(), nbits=CASH_BITS), False),
        (work((8 * SUBSIDY, HIS_SCRIPT), branches=()), False),
    ],
)
def test_an_empty_job_may_claim_only_the_subsidy_of_a_chain_that_is_known(job, is_invalid):
    audit = audit_of(MINE)
    audit.hear(job, 0)
    assert [it.cause for it in audit.faults(0)] == ["reward"] * is_invalid
