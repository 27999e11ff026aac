import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay_kernels import ALGORITHMS
from assay_stratum import Submit, target_of
from assay_stratum.client import MOST_NONSENSE, Extra, Login
from assay_stratum.errors import PoolError
from assay_stratum.events import Amended, Answer, Excuse, Notice, Redirect, Refused, Subscribed
from assay_stratum.framing import LONGEST_POOL_LINE
from assay_stratum.outbox import STOPPED
from tests.stratum.strategies import JSON, places, with_value
from tests.stratum.talk import PASSWORD, SUBMIT, SUBSCRIPTION, Talk, notify
from tests.support.vectors import TRANSCRIPTS
from tests.support.wire import line

MASK = 0x1FFFE000
GRANT = {"version-rolling": True, "version-rolling.mask": "1fffe000"}


@pytest.mark.parametrize("path", TRANSCRIPTS, ids=lambda path: path.stem)
def test_standing_in_for_a_real_miner(path):
    mismatch = path.name.startswith("mismatch")
    name = "blakecoin" if mismatch else path.name.split(".")[0]
    # Time flies, so that no request waits for the answer to another.
    timer = STOPPED._replace(now=itertools.count(step=60).__next__)
    talk, asked, submits = Talk(algorithm=name, timer=timer), [], 0
    for record in map(json.loads, path.read_text().splitlines()):
        message = json.loads(record["line"])
        if record["direction"] == "miner->pool":
            if message["method"] == "mining.submit":
                talk.client.submit(Submit.from_params(message["params"]))
                assert talk.sent[-1]["params"] == message["params"]
                assert message["params"][1] in [work.job.id for work in talk.works]
            asked.append(message["method"])
        elif "method" in message:
            talk.client.receive(record["line"].encode() + b"\n")
            if message["method"] == "mining.notify" and talk.works:
                assert talk.works[-1].job.params(ALGORITHMS[name])[:8] == message["params"][:8]
        elif (method := asked.pop(0)) == "mining.submit":
            submits += 1
            first = next(m["id"] for m in talk.sent if m["method"] == method)
            talk.say(**message | {"id": first + submits - 1})
        elif method in talk.methods:
            talk.answer(method, result=message["result"], error=message["error"])
    assert submits
    assert [answer.accepted for answer in talk.heard(Answer)] == [not mismatch] * submits
    assert not talk.heard(Notice)


@pytest.mark.parametrize(
    ("avoid", "order"),
    [
        ((), ["mining.configure", "mining.subscribe"]),
        ([Extra.EARLY_CONFIGURE], ["mining.subscribe", "mining.configure"]),
    ],
)
def test_configure_goes_first_and_optional_requests_are_not_awaited(avoid, order):
    talk = Talk(version_mask=MASK, avoid=avoid)
    assert talk.methods[-1] == "mining.subscribe"
    talk.answer("mining.subscribe", result=SUBSCRIPTION)
    assert talk.methods == [*order, "mining.authorize"]
    talk.answer("mining.authorize", result=True)
    talk.push("mining.notify", *notify())
    assert talk.methods[3:] == ["mining.extranonce.subscribe"]
    assert [message["id"] for message in talk.sent] == [1, 2, 3, 4]
    [work] = talk.works
    assert (work.extranonce1, work.extranonce2_size) == (b"\1\2\3\4", 4)
    assert (work.difficulty, work.version_mask, work.job.clean) == (1, 0, True)


def test_optional_requests_may_be_refused_and_the_reason_is_reported():
    talk = Talk.working(version_mask=MASK)
    talk.answer("mining.configure", result=None, error=[20, "unknown method", None])
    talk.answer("mining.extranonce.subscribe", result=False, error="no")
    assert talk.events[2:] == [
        Refused("mining.configure", "unknown method"),
        Refused("mining.extranonce.subscribe", "no"),
    ]


def test_a_login_may_be_granted_with_nulls_as_by_p2pool():
    talk = Talk()
    talk.answer("mining.subscribe", result=SUBSCRIPTION)
    talk.answer("mining.authorize", result=None, error=None)
    talk.push("mining.notify", *notify())
    assert len(talk.works) == 1


def test_an_error_that_answers_nothing_is_reported():
    talk = Talk.working()
    talk.say(id=None, result=None, error=[24, "Banned for 10 minutes", None])
    assert talk.events[-1] == Notice("Banned for 10 minutes")


def test_a_higher_difficulty_reaches_the_job_in_hand_once_the_pool_enforces_it():
    talk = Talk.working()
    talk.push("mining.set_difficulty", 64)
    talk.client.submit(SUBMIT)
    talk.answer("mining.submit", result=True)
    assert talk.client.work.difficulty == 8
    talk.client.submit(SUBMIT)
    talk.answer("mining.submit", error=[23, "low difficulty", None])
    assert talk.heard(Answer)[-1].excuse is Excuse.NEW_TERMS
    assert talk.heard(Amended)[-1].work.difficulty == 64


def test_a_reject_has_an_excuse_if_the_share_was_late_or_doubtful():
    talk = Talk.working()
    for doubtful in (False, True):
        talk.client.submit(SUBMIT, doubtful=doubtful)
        talk.answer("mining.submit", result=False)
    talk.client.submit(SUBMIT)
    talk.push("mining.notify", *notify("b"))
    talk.answer("mining.submit", result=False)
    assert [answer.excuse for answer in talk.heard(Answer)] == [None, Excuse.DOUBTFUL, Excuse.LATE]


def test_early_notifications_are_kept_with_the_difficulty_they_came_under():
    talk = Talk()
    talk.push("mining.set_difficulty", 512)
    talk.push("mining.set_difficulty", 16)
    talk.push("mining.notify", *notify())
    talk.push("mining.set_difficulty", 32)
    talk.answer("mining.subscribe", result=SUBSCRIPTION)
    assert not talk.works
    talk.answer("mining.authorize", result=True)
    talk.push("mining.notify", *notify("b"))
    assert [(work.job.id, work.difficulty) for work in talk.works] == [("a", 16), ("b", 32)]


def test_a_login_may_come_after_the_subscription():
    talk = Talk(login=None)
    talk.answer("mining.subscribe", result=[None, "", 8])
    assert talk.events == [Subscribed(b"", 8)]
    talk.client.log_in(Login("late", "d=4"))
    assert talk.sent[-1]["params"] == ["late", "d=4"]


def test_only_the_first_difficulty_or_a_lower_one_reaches_back_to_a_job():
    talk = Talk()
    talk.answer("mining.subscribe", result=SUBSCRIPTION)
    talk.answer("mining.authorize", result=True)
    talk.push("mining.notify", *notify())
    talk.push("mining.set_difficulty", "0.5")
    talk.push("mining.set_difficulty", 4)
    talk.push("mining.set_difficulty", 0.25)
    assert [event.work.difficulty for event in talk.heard(Amended)] == [0.5, 0.25]


def test_an_extranonce_applies_from_the_next_job_even_under_the_same_id():
    talk = Talk.working()
    talk.push("mining.set_extranonce", "ff", 3)
    assert len(talk.works) == 1
    talk.push("mining.notify", *notify())
    assert (talk.works[1].extranonce1, talk.works[1].extranonce2_size) == (b"\xff", 3)


def test_a_mask_applies_at_once_and_never_exceeds_what_was_asked():
    talk = Talk.working(version_mask=0x00FFE000)
    talk.answer("mining.configure", result=GRANT)
    talk.push("mining.set_version_mask", "f000e000")
    assert [work.version_mask for work in talk.works] == [0, 0x00FFE000, 0xE000]


def test_a_new_prevhash_is_clean_whatever_the_pool_says():
    talk = Talk.working()
    talk.push("mining.notify", *notify("0x1f_184"))
    talk.push("mining.notify", *notify("7#2", prevhash="22" * 32))
    assert [(w.job.id, w.job.clean) for w in talk.works[1:]] == [("0x1f_184", False), ("7#2", True)]


def test_crlf_blank_lines_spacing_and_missing_keys():
    talk = Talk.working()
    text = json.dumps({"params": notify("b"), "jsonrpc": "2.0", "method": "mining.notify"})
    talk.client.receive(f"\r\n\n  {text}\r\n".encode())
    assert talk.events[-1].job.id == "b"
    assert not talk.heard(Notice)


def test_a_coinbase_of_16_kb():
    talk, params = Talk.working(), notify("big")
    params[3] = "ab" * 16_384
    talk.push("mining.notify", *params)
    assert len(talk.works[-1].job.coinb2) == 16_384


@pytest.mark.parametrize(
    ("reply", "code", "text"),
    [
        ({"result": None, "error": [23, "Low difficulty", None]}, 23, "Low difficulty"),
        ({"result": False, "error": [26, "Low diff", None]}, 26, "Low diff"),
        ({"result": False, "error": None, "reject-reason": "Above target"}, None, "Above target"),
        ({"result": False, "error": "Invalid nonce2 length"}, None, "Invalid nonce2 length"),
        ({"error": {"code": 23, "message": "low difficulty"}}, 23, "low difficulty"),
        ({"error": {"message": "no code"}}, None, "no code"),
        ({"result": None, "error": [20, "unknown-work", None]}, 20, "unknown-work"),
        ({"result": None, "error": [34, "Time too new", None]}, 34, "Time too new"),
        ({"result": None, "error": [-2, "Job not found", "Traceback: ..."]}, -2, "Job not found"),
        ({"result": True, "error": [21, "Stale", None]}, 21, "Stale"),
        ({"result": False}, None, "no reason given"),
        ({"error": [24, f"bad {PASSWORD}\n"]}, 24, "bad ***\\n"),
    ],
)
def test_each_shape_of_reject(reply, code, text):
    talk = Talk.working()
    talk.client.submit(SUBMIT, "tag")
    talk.answer("mining.submit", **reply)
    assert talk.events[-1] == Answer("tag", False, code, text)


def test_answers_are_matched_by_id_and_counted_once():
    talk = Talk.working()
    for tag in "abc":
        talk.client.submit(SUBMIT, tag)
    a, b, _ = (message["id"] for message in talk.sent[-3:])
    for request_id in (b, b, 999, None, [a], a):
        talk.say(id=request_id, result=True)
    talk.client.abandon_submits()
    answers = [(answer.tag, answer.accepted) for answer in talk.heard(Answer)]
    assert answers == [("b", True), ("a", True), ("c", None)]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ({"result": "Proxy full", "error": None}, "Proxy full"),
        ({"result": None, "error": [20, "banned", None]}, "banned"),
        ({"result": [[], "xyz", 4]}, "extranonce1"),
        ({"result": [[], "00", 4000]}, "extranonce2_size"),
    ],
)
def test_a_failed_subscription_ends_the_connection(reply, cause):
    with pytest.raises(PoolError, match=cause):
        Talk().answer("mining.subscribe", **reply)


@pytest.mark.parametrize("reply", [{"result": False}, {"error": [24, "." * 195 + PASSWORD, None]}])
def test_a_failed_login_ends_the_connection_and_shows_no_password(reply):
    talk = Talk()
    talk.answer("mining.subscribe", result=SUBSCRIPTION)
    with pytest.raises(PoolError, match="refused the login") as failure:
        talk.answer("mining.authorize", **reply)
    assert PASSWORD[:4] not in str(failure.value)


@pytest.mark.parametrize(
    ("params", "redirect"),
    [
        ([], Redirect(None, None, 0)),
        (["pool", "3334", 0], Redirect("pool", 3334, 0)),
        (["", 3334, "5"], Redirect(None, 3334, 5)),
    ],
)
def test_reconnect_in_each_spelling(params, redirect):
    talk = Talk.working()
    talk.push("client.reconnect", *params)
    assert talk.events[-1] == redirect


def test_the_pools_own_requests_are_answered():
    talk = Talk.working()
    for method in ("client.get_version", "mining.ping", "client.get_stats"):
        talk.say(id=method, method=method, params=[])
    talk.push("mining.unheard_of")
    talk.push("client.show_message", "Back\x07 soon")
    version, pong, stats = talk.sent[-3:]
    assert version["result"].startswith("assay/")
    assert pong == {"id": "mining.ping", "result": "pong", "error": None}
    assert (stats["id"], stats["error"][0]) == ("client.get_stats", 20)
    assert talk.events[-1] == Notice("Back\\x07 soon")


def test_nonsense_is_passed_over_until_there_is_nothing_else():
    talk = Talk.working()
    talk.push("mining.set_difficulty", 0)
    talk.client.receive(b"<html>\n" * (MOST_NONSENSE - 2))
    talk.push("mining.notify", *notify("b"))
    assert talk.works[-1].difficulty == 8
    talk.client.receive(b"<html>\n" * (MOST_NONSENSE - 1))
    with pytest.raises(PoolError, match="nonsense"):
        talk.push("mining.notify")


def test_an_endless_line_ends_the_connection_but_what_came_before_it_counts():
    talk = Talk.working()
    talk.client.submit(SUBMIT, "tag")
    with pytest.raises(PoolError, match="longer than"):
        talk.client.receive(
            line(id=talk.sent[-1]["id"], result=True) + bytes(LONGEST_POOL_LINE + 1)
        )
    assert talk.events[-1] == Answer("tag", True)


CONVERSATION = [
    {"id": 1, "result": GRANT},
    {"id": 2, "result": SUBSCRIPTION, "error": None},
    {"id": 3, "result": True},
    {"method": "mining.set_difficulty", "params": [2]},
    {"method": "mining.set_extranonce", "params": ["ab", 2]},
    {"id": None, "method": "mining.notify", "params": notify()},
    {"method": "mining.set_version_mask", "params": ["00006000"]},
    {"method": "client.show_message", "params": ["héllo"]},
    {"method": "client.reconnect", "params": ["pool", 1, 1]},
    {"id": 9, "method": "client.get_version"},
]


def test_a_conversation_cut_at_any_byte_gives_the_same_events():
    stream = "".join(json.dumps(m, ensure_ascii=False) + "\r\n" for m in CONVERSATION).encode()
    outcomes = []
    for cut in range(len(stream)):
        talk = Talk(version_mask=MASK)
        talk.client.receive(stream[:cut])
        talk.client.receive(stream[cut:])
        outcomes.append((talk.events, talk.sent))
    assert len(outcomes[0][0]) == 5
    assert all(outcome == outcomes[0] for outcome in outcomes)


@settings(max_examples=300)
@given(st.sampled_from(list(places(CONVERSATION))), JSON)
def test_any_json_in_any_field_gives_usable_events_or_a_pool_error(path, value):
    talk = Talk(version_mask=MASK)
    try:
        for message in with_value(CONVERSATION, path, value):
            talk.client.receive(json.dumps(message).encode() + b"\n")
    except PoolError as error:
        assert str(error).isprintable()
    for work in talk.works:
        template = work.job.template(ALGORITHMS["sha256d"], work.extranonce2_size)
        assert len(template.header_of(bytes(template.row_size))) == 80
        assert 0 <= target_of(work.difficulty) < 2**256
        assert work.version_mask & ~MASK == 0
    assert all(notice.text.isprintable() for notice in talk.heard(Notice))
    assert all(0 < (redirect.port or 1) < 2**16 for redirect in talk.heard(Redirect))
