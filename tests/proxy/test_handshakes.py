"""Each firmware's way of opening a connection."""

import json

import pytest

from tests.support.wire import line

SUBSCRIBE = "mining.subscribe", ["agent/1.0"]
AUTHORIZE = "mining.authorize", ["farm.rig", "x"]
CONFIGURE = "mining.configure", [["version-rolling"], {"version-rolling.mask": "ffffffff"}]
SUGGEST = "mining.suggest_difficulty", [1000]
EXTRANONCE = "mining.extranonce.subscribe", []

WAITING = {
    "cgminer": [CONFIGURE, SUBSCRIBE, AUTHORIZE, SUGGEST],
    "sgminer": [SUBSCRIBE, EXTRANONCE, AUTHORIZE],
    "ccminer": [SUBSCRIBE, AUTHORIZE, EXTRANONCE],
    "bmminer": [SUBSCRIBE, AUTHORIZE, ("mining.multi_version", [4])],
    "NerdMiner": [SUBSCRIBE, AUTHORIZE, ("mining.suggest_difficulty", [1e-4])],
    "authorize first": [AUTHORIZE, SUBSCRIBE],
    "no parameters": [("mining.subscribe", []), ("mining.authorize", ["farm.rig"])],
    "resuming": [("mining.subscribe", ["cgminer/4.10", "00ff"]), AUTHORIZE],
}
PIPELINED = {
    "ESP-Miner": [CONFIGURE, SUBSCRIBE, AUTHORIZE, SUGGEST, EXTRANONCE],
    "NerdQAxe": [SUBSCRIBE, CONFIGURE, AUTHORIZE, SUGGEST, EXTRANONCE],
}


def assert_mines(miner, requests):
    miner.worker = "farm.rig"
    miner.call("mining.ping")
    replies = [message for message in miner.heard[:-1] if "method" not in message]
    assert [reply["id"] for reply in replies] == [*range(100, 100 + len(requests))]
    assert all(
        reply.keys() == {"id", "result", "error"} and not reply["error"] for reply in replies
    )
    # Nothing is pushed until both halves of the handshake are answered, then exactly this.
    last = max(index for index, (method, _) in enumerate(requests) if method in HALVES)
    assert [message.get("method") for message in miner.heard[: last + 3]] == [
        *[None] * (last + 1),
        "mining.set_difficulty",
        "mining.notify",
    ]
    assert miner.job.clean and len(miner.job.id) <= 8
    assert miner.extranonce1 and miner.extranonce2_size == 4
    assert miner.accepts()


HALVES = ("mining.subscribe", "mining.authorize")


@pytest.mark.parametrize("requests", WAITING.values(), ids=WAITING)
def test_firmware_that_waits_for_each_reply(shared_farm, requests):
    miner = shared_farm.miner(None)
    for number, (method, params) in enumerate(requests, 100):
        spaced = json.dumps({"params": params, "id": number, "method": method})
        miner.sock.sendall(spaced.encode() + b"\r\n\r\n")
        miner.read_reply()
    assert_mines(miner, requests)


@pytest.mark.parametrize("requests", PIPELINED.values(), ids=PIPELINED)
def test_firmware_that_does_not_wait(shared_farm, requests):
    miner = shared_farm.miner(None)
    lines = (line(id=n, method=m, params=p) for n, (m, p) in enumerate(requests, 100))
    miner.sock.sendall(b"".join(lines))
    for _ in requests:
        miner.read_reply()
    assert miner.mask == 0x1FFFE000
    assert_mines(miner, requests)


def test_bfgminer_hints_before_subscribing_and_uses_words_for_ids(shared_farm):
    miner = shared_farm.miner(None)
    miner.sock.sendall(
        line(id=None, method="mining.suggest_target", params=["00000000ffff" + "0" * 52])
        + line(id=None, method="mining.capabilities", params=[{"notify": []}])
        + line(id=0, method="mining.subscribe", params=["bfgminer/5.5"])
        + line(id="auth", method="mining.authorize", params=["farm.rig", "x"])
        + line(id="txlist", method="mining.get_transactions", params=["1"])
    )
    assert miner.read_until(lambda message: message["id"] == "txlist")["result"] == []
    assert [message["id"] for message in miner.heard] == [0, "auth", None, None, "txlist"]


def test_configure_answers_every_extension_and_intersects_the_masks(shared_farm):
    extensions = ["version-rolling", "subscribe-extranonce", "info", "made-up"]
    options = {"version-rolling.mask": "00FFF000", "version-rolling.min-bit-count": "16"}
    assert shared_farm.miner(None).call("mining.configure", extensions, options)["result"] == {
        "version-rolling": True,
        "version-rolling.mask": "00ffe000",
        "subscribe-extranonce": True,
        "info": False,
        "made-up": False,
    }


def test_an_unknown_method_gets_an_error_and_replies_get_nothing(shared_farm):
    miner = shared_farm.miner()
    miner.sock.sendall(line(id=9, result="pong", error=None) + line(id=9, method="pong", params=[]))
    assert miner.call("mining.nonsense")["error"] == [20, "unknown method mining.nonsense", None]
    assert miner.accepts()


def test_a_submit_needs_the_handshake(shared_farm):
    miner, share = shared_farm.miner(None), ["1", "00000000", "00000000", "00000000"]
    miner.worker = "farm.rig"
    assert miner.error_code(share) == 25
    miner.call("mining.subscribe")
    assert miner.error_code(share) == 24
