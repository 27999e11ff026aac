"""What is particular to the dialects of chains with no coinbase, without a daemon."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay_kernels import ALGORITHMS
from assay_stratum import Job, MalformedError, dialect_of, target_of
from assay_stratum.dialects import dialects_of
from assay_stratum.dialects.bitcoin import Choices
from assay_stratum.difficulty import difficulty_for
from assay_stratum.events import Answer, Excuse
from assay_stratum.job import Work
from assay_stratum.messages import Submit
from assay_stratum.server import ServerCodec
from assay_stratum.server_events import BadRequest
from tests.stratum.talk import Talk
from tests.support.wire import line

CHAINS = [it for it in ALGORITHMS.values() if not it.layout.has_coinbase]
each_dialect = pytest.mark.parametrize(
    ("algorithm", "dialect"),
    [
        pytest.param(it, each, id=f"{it.name}-{each.name}")
        for it in CHAINS
        for each in dialects_of(it)
    ],
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("0x1fg", max_size=70),
    lambda inner: st.lists(inner, max_size=5),
    max_leaves=6,
)


def made_up(algorithm):
    outline = Job.of_header(
        "7", b"", prevhash=bytes(range(32)), nbits=0x1B00F916, ntime=1_700_000_000
    )
    return dialect_of(algorithm).made_up_work(outline, algorithm, 1)


@each_dialect
@given(data=st.data())
def test_a_share_hashes_the_same_on_both_sides_of_the_wire(algorithm, dialect, data):
    layout, work = algorithm.layout, made_up(algorithm)
    room = len(work.extranonce1) + work.extranonce2_size
    extranonce = data.draw(st.binary(min_size=room, max_size=room))
    split = data.draw(st.integers(0, min(room, 4) if dialect.firmware.longest_prefix else 0))
    nonce, proof = data.draw(st.integers(0, 2**32 - 1)), b"\xfd" * layout.proof_size

    heard = Job.from_params(dialect.job_params(work.job, algorithm, 1), algorithm)
    assert (heard.header, heard.ntime) == (work.job.header, work.job.ntime)
    told = Work(heard, extranonce[:split], room - split, 1)
    found = Choices(extranonce[split:], heard.ntime, nonce, proof=proof)
    params = dialect.submit_params(dialect.submit_of("rig", told, found, algorithm))
    submit = dialect_of(algorithm).read_submit(params)
    row = dialect.row_of(submit, heard, told.extranonce1, told.extranonce2_size)

    time = heard.ntime.to_bytes(layout.time_size, "little")
    expected = extranonce + time + nonce.to_bytes(4, layout.field_order)
    assert (submit.job_id, row[: len(expected)]) == (heard.id, expected)
    assert row[len(expected) :] == (proof if submit.proof else bytes(layout.proof_size))


@pytest.mark.parametrize("algorithm", CHAINS, ids=lambda it: it.name)
@given(place=st.integers(0, 8), value=JSON, kept=st.integers(0, 9))
def test_a_damaged_message_is_read_or_called_malformed(algorithm, place, value, kept):
    dialect, work = dialect_of(algorithm), made_up(algorithm)
    found = Choices(bytes(work.extranonce2_size), 0, 1, proof=b"\xfd" * algorithm.layout.proof_size)
    submit = dialect.submit_params(dialect.submit_of("rig", work, found, algorithm))

    def read_share(params):
        return dialect.row_of(
            dialect.read_submit(params), work.job, work.extranonce1, work.extranonce2_size
        )

    def read_header(params):
        return Job.from_params(params, algorithm).header

    row_size = work.job.template(algorithm, len(work.extranonce1) + work.extranonce2_size).row_size
    for read, params, size in (
        (read_share, submit, row_size),
        (read_header, work.job.params(algorithm), algorithm.layout.size),
    ):
        for damaged in ([*params[:place], value, *params[place + 1 :]], params[:kept]):
            try:
                assert len(read(damaged)) == size
            except MalformedError as error:
                assert str(error)


@given(target=st.integers(1, 2**256 - 1), name=st.sampled_from(["equihash", "kawpow", "etchash"]))
def test_a_pools_target_is_never_made_harder(target, name):
    multiplier = ALGORITHMS[name].multiplier
    assert (
        target
        <= target_of(difficulty_for(target, multiplier), multiplier)
        <= target * (1 + 1e-15) + 1
    )


def test_only_ethash_takes_eth_proxys_login():
    login = line(id=1, method="eth_submitLogin", params=["0xabc"], worker="rig")
    assert ServerCodec(ALGORITHMS["etchash"]).read(login).login.worker == "0xabc.rig"
    assert isinstance(ServerCodec(ALGORITHMS["kawpow"]).read(login), BadRequest)


def logged_in(algorithm, subscription, **options):
    talk = Talk(algorithm=algorithm, **options)
    talk.answer("mining.subscribe", result=subscription)
    talk.answer("mining.authorize", result=True)
    return talk


@pytest.mark.parametrize(
    ("subscription", "pushed", "prefix"),
    [
        ([True, "EthereumStratum/1.0.0"], ("mining.set_extranonce", "0a1b"), "0a1b"),
        (True, ("set_extranonce", "0a", 7), "0a"),
        ([None, "0c0d", 6], ("mining.set_difficulty", 4096.0), "0c0d"),
        ([None, "", 8], ("mining.set_difficulty", 4096.0), ""),
    ],
)
def test_each_way_in_which_a_kaspa_pool_gives_the_prefix(subscription, pushed, prefix):
    talk = logged_in("kheavyhash", subscription)
    talk.push(*pushed)
    talk.say(id=5, jsonrpc="2.0", method="mining.notify", params=["5", "ab" * 40])
    assert talk.works[0].extranonce1.hex() == prefix
    assert talk.methods == ["mining.subscribe", "mining.authorize", "mining.extranonce.subscribe"]


@pytest.mark.parametrize(("is_busy", "heard"), [(False, ["1", "2", "3"]), (True, ["3"])])
def test_a_busy_client_skips_the_kaspa_jobs_that_are_superseded(is_busy, heard):
    talk = logged_in("kheavyhash", True, is_busy=lambda: is_busy)
    first, *rest = (line(method="mining.notify", params=[number, "ab" * 40]) for number in "123")
    talk.client.receive(b"".join([first, line(method="mining.set_difficulty", params=[8]), *rest]))
    assert list(dict.fromkeys(work.job.id for work in talk.works)) == heard
    assert talk.works[-1].difficulty == 8


@pytest.mark.parametrize(
    ("later_jobs", "difficulty", "excuse"),
    [(5, 8, None), (20, 8, Excuse.LATE), (5, 16, Excuse.LATE)],
)
def test_a_kaspa_pool_has_no_excuse_to_reject_a_recent_share(later_jobs, difficulty, excuse):
    talk = logged_in("kheavyhash", True)
    talk.push("mining.set_difficulty", 8)
    talk.push("mining.notify", "first", "ab" * 40)
    talk.client.submit(Submit("rig", "first", "", "", "1"))
    talk.push("mining.set_difficulty", difficulty)
    for number in range(later_jobs):
        talk.push("mining.notify", str(number), "ab" * 40)
    talk.answer("mining.submit", error=[23, "Invalid difficulty", None])
    assert talk.heard(Answer)[0].excuse is excuse


def test_a_kaspa_bridge_is_sent_one_read_at_a_time_and_no_share_is_lost():
    talk = logged_in("kheavyhash", [True, "EthereumStratum/1.0.0"])
    for number in range(6):
        talk.client.submit(Submit("w" * 200, "1", "", "", "00" * 8), number)
    for answered in range(6):
        submits = [message for message in talk.sent if message["method"] == "mining.submit"]
        assert len(submits) == min(answered + 3, 6)
        talk.say(id=submits[answered]["id"], result=True)
    assert [(it.tag, it.accepted) for it in talk.heard(Answer)] == [(n, True) for n in range(6)]


@pytest.mark.parametrize("algorithm", [ALGORITHMS["sha256d"], *CHAINS], ids=lambda it: it.name)
@given(number=JSON, params=st.lists(st.text("0x1f", max_size=70), max_size=6) | JSON)
def test_the_quick_reading_of_a_submit_is_the_general_one(algorithm, number, params):
    codec, text = ServerCodec(algorithm), line(id=number, method="mining.submit", params=params)
    if quick := codec.read_plain_submit(text):
        request = codec.read(text)
        assert quick == (codec.encode_id(request.id), request.submit)
