import asyncio
import json
import os
import signal
from io import BytesIO
from pathlib import Path

import pytest

from assay_proxy.web import validation
from assay_proxy.web.checker import MOST_SHARES, judge
from tests.proxy.web.farm import client_of
from tests.support.vectors import MISMATCHES, SHARES

PATH = "/api/v1/validate"
GOOD = [share for share in SHARES if share["algorithm"] in ("sha256d", "blakecoin")]


def as_lines(records, ending="\n"):
    return "".join(json.dumps(record) + ending for record in records).encode()


async def test_lines_are_answered_with_lines_and_an_array_with_an_array(client):
    batch = [*GOOD, GOOD[0]]
    expected = [(None, share["digest"]) for share in GOOD] + [("duplicate", GOOD[0]["digest"])]
    lines, array = await asyncio.gather(
        client.post(PATH, data=as_lines(batch)), client.post(PATH, data=json.dumps(batch, indent=1))
    )
    for verdicts in (map(json.loads, (await lines.text()).splitlines()), await array.json()):
        assert [(verdict["reason"], verdict["digest"]) for verdict in verdicts] == expected


def test_a_miner_on_the_wrong_algorithm_is_named():
    pair = MISMATCHES[0]["algorithm"], MISMATCHES[0]["miner_algorithm"]
    shares = [m for m in MISMATCHES if (m["algorithm"], m["miner_algorithm"]) == pair]
    batch = [share | {"submit": ["rig", *share["submit"][1:]]} for share in shares]
    last = json.loads(judge(json.dumps(batch).encode(), "cpu")[1])[-1]
    assert (last["reason"], last["diagnosis"]["miner_algorithm"]) == ("low-difficulty", pair[1])


def test_a_file_as_windows_saves_it_gives_the_same_verdicts():
    assert judge(b"\xef\xbb\xbf" + as_lines(GOOD, "\r\n\r\n"), "cpu") == judge(
        as_lines(GOOD), "cpu"
    )


def test_a_bad_record_spoils_no_other():
    status, reply = judge(json.dumps([GOOD[0], 7, GOOD[1]]).encode(), "cpu")
    assert (status, [v["reason"] for v in json.loads(reply)]) == (200, [None, "malformed", None])


@pytest.mark.parametrize(
    "body", [b"hello", b"[{}", b"[" * 100_000, b"\xff\xfe{\0", as_lines(GOOD, "")], ids=len
)
def test_a_body_with_no_share_in_it_is_refused(body):
    status, reason = judge(body, "cpu")
    assert (status, b"JSON Lines" in reason) == (400, True)


def test_the_limit_on_shares_is_exact():
    line = as_lines(GOOD[:1]) + b"\n"
    assert judge(line * MOST_SHARES, "cpu")[1].count(b"\n") == MOST_SHARES
    assert judge(line * (MOST_SHARES + 1), "cpu")[0] == 413


async def test_a_body_past_the_limit_is_refused_with_or_without_a_length(client, monkeypatch):
    async def chunks():
        yield bytes(1001)

    monkeypatch.setattr(validation, "LARGEST_BODY", 1000)
    for body in (BytesIO(bytes(1001)), chunks()):
        assert (await client.post(PATH, data=body)).status == 413


async def test_requests_past_the_limit_are_told_to_retry(client):
    requests = (client.post(PATH, json=[]) for _ in range(validation.MOST_REQUESTS + 3))
    responses = await asyncio.gather(*requests)
    assert {(r.status, r.headers.get("Retry-After")) for r in responses} == {
        (200, None),
        (429, "1"),
    }
    assert (await client.post(PATH, json=[])).status == 200


async def test_a_missing_device_is_reported(farm):
    async with client_of(farm, device="abacus") as client:
        response = await client.post(PATH, json=GOOD)
        assert (response.status, "abacus" in (await response.json())["error"]) == (503, True)


def children():
    lists = Path("/proc/self/task").glob("*/children")
    return {int(number) for path in lists for number in path.read_text().split()}


async def test_a_checker_that_dies_is_replaced_and_none_is_left_behind(farm):
    before = children()
    async with client_of(farm) as client:
        await client.post(PATH, json=[])
        (checker,) = children() - before
        os.kill(checker, signal.SIGKILL)
        assert (await client.post(PATH, json=[])).status in (200, 503)
        assert (await client.post(PATH, json=[])).status == 200
    assert children() == before
