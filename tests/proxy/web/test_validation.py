import asyncio
import json
import os
import signal
import threading
import urllib.request
from io import BytesIO
from pathlib import Path

import aiohttp
import pytest

from assay_kernels import ShareHasher
from assay_proxy.config.settings import Limits
from assay_proxy.web import bodies, explanation
from assay_proxy.web.validation import intake, memory, queue
from assay_validator import Investigation
from assay_validator.recorded import Checker
from tests.proxy.web.farm import client_of
from tests.proxy.web.test_metrics import scrape
from tests.support import wire
from tests.support.daemon import Served
from tests.support.vectors import MISMATCHES, SHARES
from tests.validator.rigs import Rig

PATH = "/api/v1/validate"
GOOD = [share for share in SHARES if share["algorithm"] in ("sha256d", "blakecoin")]
PAIR = MISMATCHES[0]["algorithm"], MISMATCHES[0]["miner_algorithm"]
MISTAKEN = [
    share | {"submit": ["rig", *share["submit"][1:]]}
    for share in MISMATCHES
    if (share["algorithm"], share["miner_algorithm"]) == PAIR
]


def as_lines(records, ending="\n"):
    return "".join(json.dumps(record) + ending for record in records).encode()


def any_shares(count, algorithm="sha256d"):
    rig = Rig(algorithm, wire.ANY_HASH)
    return [rig.record(rig.guess(), id=number) for number in range(count)]


async def ask(client, records, **query):
    response = await client.post(PATH, data=BytesIO(json.dumps(records).encode()), params=query)
    assert response.status == 200, await response.text()
    return await response.json()


async def reasons(client, records):
    return [result["reason"] for result in await ask(client, records)]


@pytest.mark.parametrize(
    "spell",
    [
        as_lines,
        lambda records: b"\xef\xbb\xbf\r\n" + as_lines(records, "\r\n\r\n"),
        lambda records: "".join(json.dumps(it, indent=2) for it in records).encode(),
    ],
    ids=["lines", "windows", "pretty"],
)
async def test_lines_are_answered_with_lines(client, spell):
    text = await (await client.post(PATH, data=spell([*GOOD, GOOD[0]]))).text()
    expected = [(None, share["digest"]) for share in GOOD] + [("duplicate", GOOD[0]["digest"])]
    assert [(it["reason"], it["digest"]) for it in map(json.loads, text.splitlines())] == expected


async def test_a_bad_record_spoils_no_other(client):
    assert await reasons(client, [GOOD[0], 7, GOOD[1]]) == [None, "malformed", None]


async def test_a_share_is_credited_in_one_request_alone(client):
    answers = await asyncio.gather(*(reasons(client, GOOD[:1]) for _ in range(20)))
    assert (answers.count([None]), answers.count(["duplicate"])) == (1, 19)


async def test_as_many_shares_are_remembered_as_the_limit_says(farm):
    shares = [share | {"id": None} for share in any_shares(30)]
    async with client_of(farm, limits=Limits(remembered_shares=10)) as client:
        for share in shares:
            await ask(client, [share])
        assert await reasons(client, [*shares[-10:], shares[0]]) == ["duplicate"] * 10 + [None]


async def test_a_retry_gets_its_first_answer_and_is_counted_apart(client):
    records = [GOOD[0] | {"id": "a"}, GOOD[0] | {"id": "b"}, GOOD[1] | {"id": "c", "stale": True}]
    first = await ask(client, [*records, {"job": "gone", "submit": []}, 7])
    assert [it["reason"] for it in first] == [None, "duplicate", "stale", "stale", "malformed"]
    assert await ask(client, records[::-1]) == first[2::-1]
    name = GOOD[0]["algorithm"]
    values = (await scrape(client)).items()
    assert {key[1:]: n for key, n in values if key[0] == "assay_validations_total" and n} == {
        (name, "accepted"): 1,
        (name, "duplicate"): 1,
        (name, "stale"): 1,
        (name, "retry"): 3,
        ("", "unknown-job"): 1,
        ("", "malformed"): 1,
    }


async def test_a_job_is_sent_once_and_named_in_later_requests(client):
    job = {"job": "j", "algorithm": GOOD[0]["algorithm"], "notify": GOOD[0]["notify"]}
    share = {key: GOOD[0][key] for key in ("extranonce1", "difficulty", "submit")}
    share |= {"job": "j", "id": 1}
    assert (await ask(client, [share]))[0]["unknown_job"]
    assert (await ask(client, [job]))[0]["job"] == "j"
    assert (await ask(client, [share]))[0]["digest"] == GOOD[0]["digest"]
    await ask(client, [{"job": "j", "stale": True}])
    assert await reasons(client, [share, share | {"id": 2}]) == [None, "stale"]


async def test_shares_and_ids_are_remembered_across_a_restart(farm, tmp_path):
    records = [GOOD[0] | {"id": 1}, GOOD[0] | {"id": 2}]
    async with client_of(farm, data_dir=tmp_path) as client:
        first = await ask(client, records)
    async with client_of(farm, data_dir=tmp_path) as client:
        assert await ask(client, records) == first
        assert await reasons(client, GOOD[:2]) == ["duplicate", None]
    (tmp_path / memory.FILE_NAME).write_bytes(b"damaged")
    async with client_of(farm, data_dir=tmp_path) as client:
        assert await reasons(client, GOOD[2:3]) == [None]


@pytest.mark.parametrize(("algorithm", "has_gpu"), [("sha256d", False), ("scrypt", True)])
async def test_each_of_256_clients_gets_its_own_answers(client, monkeypatch, algorithm, has_gpu):
    monkeypatch.setattr(ShareHasher, "wants_large_batches", has_gpu)
    monkeypatch.setattr(queue, "RECORDS_IN_A_TURN", 50)
    records = any_shares(656, algorithm)
    parts = [records[:200], records[200:400], *([record] for record in records[400:])]
    connector = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(client._base_url, connector=connector) as crowd:
        answers = await asyncio.gather(*(ask(crowd, part) for part in parts))
    assert [(it["id"], it["accepted"]) for answer in answers for it in answer] == [
        (number, True) for number in range(656)
    ]


async def test_requests_of_one_turn_share_a_batch_and_a_long_one_holds_up_no_other(monkeypatch):
    monkeypatch.setattr(queue, "RECORDS_IN_A_TURN", 50)
    checker, sizes, done = Checker("cpu"), [], []
    settle, lines = checker.settle, as_lines(any_shares(140)).splitlines()
    checker.settle = lambda batch: sizes.append(batch.columns.count) or settle(batch)
    records = queue.RecordQueue(checker)
    answers = [records.judge(part) for part in (lines[:120], *([it] for it in lines[120:]))]
    for number, answer in enumerate(answers):
        answer.add_done_callback(lambda _, number=number: done.append(number))
    await asyncio.gather(*answers)
    assert (sizes, done) == ([50, 50, 40], [*range(1, 21), 0])


async def test_a_batch_that_fails_is_refused_and_may_be_sent_again(client, monkeypatch):
    records = any_shares(3, "scrypt")
    with monkeypatch.context() as patch:
        patch.setattr(ShareHasher, "hash_headers", lambda *_: 1 / 0)
        assert (await client.post(PATH, json=records)).status == 500
    assert await reasons(client, records) == [None] * 3


async def test_no_verdict_waits_for_diagnosis_whose_finding_comes_with_a_later_one(
    farm, monkeypatch
):
    may_go_on, examine = threading.Event(), Investigation.examine
    monkeypatch.setattr(Investigation, "examine", lambda *both: may_go_on.wait() and examine(*both))
    records = [share | {"id": number} for number, share in enumerate(MISTAKEN)]
    async with client_of(farm, limits=Limits(diagnosis_cpu=1)) as client:
        try:
            results = await ask(client, records)
            assert {(it["reason"], it["diagnosis"]) for it in results} == {("low-difficulty", None)}
            assert await reasons(client, GOOD[:1]) == [None]
        finally:
            may_go_on.set()
        for query in ({"wait_for_diagnosis": "true"}, {}):
            (result,) = await ask(client, records[-1:], **query)
            assert result["diagnosis"]["miner_algorithm"] == PAIR[1]
        assert (await scrape(client))["assay_validation_diagnosis_seconds_total",] > 0


async def test_diagnosis_can_be_turned_off(farm):
    async with client_of(farm, limits=Limits(diagnosis_cpu=0)) as client:
        results = await ask(client, MISTAKEN, wait_for_diagnosis="true")
        assert {(it["reason"], it["diagnosis"]) for it in results} == {("low-difficulty", None)}


@pytest.mark.parametrize("body", [b"hello", b"[{}", b"[" * 100_000, b"\xff\xfe{\0"], ids=len)
async def test_a_body_with_no_share_in_it_is_refused(client, body):
    response = await client.post(PATH, data=body)
    assert (response.status, "JSON Lines" in await response.text()) == (400, True)


async def test_the_limit_on_shares_is_exact_and_comes_before_any_verdict(client, monkeypatch):
    monkeypatch.setattr(intake, "MOST_SHARES", 300)
    line = as_lines(GOOD[:1]) + b"\n" * 1000
    assert (await client.post(PATH, data=BytesIO(line * 301))).status == 413
    text = await (await client.post(PATH, data=BytesIO(line * 300))).text()
    assert (text.count("\n"), text.count('"accepted":true')) == (300, 1)


async def test_a_body_past_the_limit_is_refused_with_or_without_a_length(client, monkeypatch):
    async def chunks():
        yield bytes(1001)

    monkeypatch.setattr(bodies, "LARGEST_BODY", 1000)
    for body in (BytesIO(bytes(1001)), chunks()):
        assert (await client.post(PATH, data=body)).status == 413


async def test_a_request_past_the_room_for_all_is_told_to_retry(client, monkeypatch):
    monkeypatch.setattr(intake, "MOST_HELD_BYTES", 10_000)
    for body in (as_lines(GOOD[:1]) * 30, b"7\n" * 30):
        response = await client.post(PATH, data=body)
        assert (response.status, response.headers["Retry-After"]) == (429, "1")
    for _ in range(30):
        await ask(client, GOOD[:1])


async def test_a_missing_device_is_reported(farm):
    async with client_of(farm, device="abacus") as client:
        response = await client.post(PATH, json=GOOD)
        assert (response.status, "abacus" in (await response.json())["error"]) == (503, True)


def children():
    lists = Path("/proc/self/task").glob("*/children")
    return {int(number) for path in lists for number in path.read_text().split()}


async def test_no_verdict_waits_for_explain_whose_process_is_replaced_if_it_dies(farm):
    before = children()
    async with client_of(farm) as client:

        async def explain():
            return (await client.post("/api/v1/explain", data=b"nothing")).status

        assert await explain() == 400
        (explainer,) = children() - before
        os.kill(explainer, signal.SIGSTOP)
        waiting = [asyncio.create_task(explain()) for _ in range(explanation.MOST_REQUESTS + 1)]
        assert await next(asyncio.as_completed(waiting)) == 429
        assert await reasons(client, GOOD[:1]) == [None]
        os.kill(explainer, signal.SIGKILL)
        assert set(await asyncio.gather(*waiting)) - {503} == {429, 400}
    assert children() == before


def test_several_workers_have_one_memory_which_outlasts_an_upgrade(tmp_path):
    def ask(record):
        request = urllib.request.Request(daemon.http + PATH, json.dumps(record).encode())
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.load(reply)["reason"]

    with Served(tmp_path, "--workers", "2", stratum=False) as daemon:
        assert [ask(GOOD[0] | {"id": number}) for number in range(9)] == [None] + ["duplicate"] * 8
        daemon.upgrade()
        assert [ask(GOOD[0] | {"id": number}) for number in (0, 9)] == [None, "duplicate"]
