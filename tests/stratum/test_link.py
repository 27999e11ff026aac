"""The link against pools on loopback. Only the timeout under test is short."""

import asyncio
import json
import ssl
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest
import trustme

from assay_kernels import ALGORITHMS
from assay_stratum import link as link_module
from assay_stratum.address import PoolAddress
from assay_stratum.backoff import Backoff
from assay_stratum.client import Login
from assay_stratum.errors import PoolError
from assay_stratum.events import Answer, Excuse, Notice
from assay_stratum.job import Work
from assay_stratum.link import PoolLink
from assay_stratum.watchdog import Timeouts
from tests.stratum.talk import LOGIN, SUBMIT, SUBSCRIPTION, notify
from tests.support.pool import Pool
from tests.support.programs import free_port
from tests.support.wire import line

PATIENT = Timeouts(60, 60, 60, 60)


class Run:
    """One connection of a link."""

    def __init__(self, link):
        self.link, self._events = link, asyncio.Queue()
        self.task = asyncio.create_task(link.run(self._events.put_nowait))

    async def next(self, kind):
        async with asyncio.timeout(20):
            while not isinstance(event := await self._events.get(), kind):
                pass
        return event

    async def fails(self, cause):
        with pytest.raises(PoolError, match=cause):
            await asyncio.wait_for(self.task, 20)


def link_to(url, login=LOGIN, ca_file=None, version_mask=0, **seconds):
    return PoolLink(
        PoolAddress.parse(url),
        ALGORITHMS["sha256d"],
        login,
        version_mask=version_mask,
        ca_file=ca_file,
        timeouts=replace(PATIENT, **seconds),
    )


@asynccontextmanager
async def odd_pool(*, hangs_up_on=None, skips_first_submit=False):
    async def serve(reader, writer):
        skip = skips_first_submit
        async for raw in reader:
            request = json.loads(raw)
            method = request["method"]
            if method == hangs_up_on:
                break
            if method == "mining.submit" and skip:
                skip = False
                continue
            result = SUBSCRIPTION if method == "mining.subscribe" else True
            writer.write(line(id=request["id"], result=result))
            if method == "mining.authorize":
                writer.write(line(method="mining.notify", params=notify()))
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}"


@pytest.fixture
def pool():
    with Pool() as pool:
        yield pool


async def test_every_submit_gets_one_answer_even_if_the_pool_hangs_up(pool):
    link = link_to(pool.url)
    assert not link.submit(SUBMIT)
    run = Run(link)
    work = await run.next(Work)
    assert work.job.id == pool.job.id
    assert link.submit(SUBMIT, "first")
    assert await run.next(Answer) == Answer("first", False, 21, "stale", Excuse.LATE)
    pool.silent = True
    link.submit(SUBMIT, "second")
    pool.drop_clients()
    await run.fails("connection was lost")
    assert await run.next(Answer) == Answer("second", None, text="no answer")
    assert not link.submit(SUBMIT)


async def test_nothing_listening():
    await Run(link_to(f"127.0.0.1:{free_port()}")).fails("cannot connect")


@pytest.mark.parametrize("login", [LOGIN, None])
async def test_a_pool_that_never_greets(pool, login):
    pool.silent = True
    await Run(link_to(pool.url, login, handshake=0.3)).fails("no work within|timed out")


async def test_a_link_may_wait_for_its_login(pool):
    run = Run(link_to(pool.url, None, job=0.05))
    await asyncio.sleep(0.2)
    run.link.log_in(Login("late"))
    await run.next(Work)
    assert pool.sessions[0].user == "late"
    await run.fails("no job for")


async def test_a_quiet_pool_is_pinged_and_only_a_silent_one_given_up(pool):
    run = Run(link_to(pool.url, silence=1))
    while pool.requests.count("mining.ping") < 2:
        assert not run.task.done()
        await asyncio.sleep(0.02)
    pool.silent = True
    await run.fails("silent")


async def test_a_pool_that_answers_no_share(pool):
    run = Run(link_to(pool.url, answer=0.1))
    await run.next(Work)
    pool.silent = True
    run.link.submit(SUBMIT)
    await run.fails("answered no share")


async def test_a_pool_that_skips_one_answer_is_kept():
    async with odd_pool(skips_first_submit=True) as url:
        run = Run(link_to(url, answer=0.5))
        await run.next(Work)
        run.link.submit(SUBMIT, "skipped")
        run.link.submit(SUBMIT, "answered")
        assert await run.next(Answer) == Answer("answered", True)
        assert await run.next(Answer) == Answer("skipped", None, text="no answer")
        assert not run.task.done()
        run.task.cancel()


async def test_a_pool_that_asks_but_never_reads(monkeypatch):
    monkeypatch.setattr(link_module, "MOST_UNSENT", 100_000)
    writers = []

    def pester(_, writer):
        writers.append(writer)
        writer.write(line(id="x" * 100_000, method="mining.ping") * 150)

    async with await asyncio.start_server(pester, "127.0.0.1", 0) as server:
        await Run(link_to(f"127.0.0.1:{server.sockets[0].getsockname()[1]}")).fails("does not read")
        writers[0].transport.abort()


@pytest.mark.parametrize(
    ("method", "closes"), [("mining.configure", 2), ("mining.extranonce.subscribe", 1)]
)
async def test_an_optional_request_that_a_pool_hangs_up_on_is_left_out(method, closes):
    async with odd_pool(hangs_up_on=method) as url:
        link = link_to(url, version_mask=0x1FFFE000)
        for _ in range(closes):
            await Run(link).fails("connection was lost")
        run = Run(link)
        await run.next(Work)
        link.submit(SUBMIT)
        assert (await run.next(Answer)).accepted
        run.task.cancel()


async def test_an_outage_does_not_cost_rolling_at_a_pool_that_wants_configure_first():
    connections = 0

    async def serve(reader, writer):
        nonlocal connections
        connections += 1
        subscribed = False
        async for raw in reader:
            if connections == 1:
                break
            request = json.loads(raw)
            reply = {"result": True}
            if request["method"] == "mining.subscribe":
                subscribed, reply = True, {"result": SUBSCRIPTION}
            elif request["method"] == "mining.configure":
                grant = {"version-rolling": True, "version-rolling.mask": "1fffe000"}
                reply = {"error": [20, "OutOfOrder", None]} if subscribed else {"result": grant}
            writer.write(line(id=request["id"], **reply))
            if request["method"] == "mining.authorize":
                writer.write(line(method="mining.notify", params=notify()))
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        link = link_to(f"127.0.0.1:{server.sockets[0].getsockname()[1]}", version_mask=0x1FFFE000)
        await Run(link).fails("connection was lost")
        await Run(link).fails("OutOfOrder")
        run = Run(link)
        assert (await run.next(Work)).version_mask == 0x1FFFE000
        run.task.cancel()


async def test_what_a_pool_says_before_it_hangs_up_is_in_the_error(pool):
    run = Run(link_to(pool.url))
    await run.next(Work)
    pool.broadcast("client.show_message", "Account suspended")
    pool.drop_clients()
    await run.fails("connection was lost.*Account suspended")


async def test_a_redirect_on_the_same_host_holds_for_one_connection(pool):
    link = link_to(pool.url)
    with Pool() as other:
        run = Run(link)
        await run.next(Work)
        pool.broadcast("client.reconnect", "127.0.0.1", str(other.port), 0)
        await run.fails("asked for a new connection")
        run = Run(link)
        assert (await run.next(Work)).job.id == other.job.id
    await run.fails("connection was lost")
    run = Run(link)
    assert (await run.next(Work)).job.id == pool.job.id
    run.task.cancel()


async def test_a_redirect_to_another_host_is_ignored(pool):
    with Pool() as other:
        run = Run(link_to(pool.url))
        await run.next(Work)
        pool.broadcast("client.reconnect", "localhost", other.port, 0)
        assert "ignored" in (await run.next(Notice)).text
        job = pool.push_job()
        assert (await run.next(Work)).job.id == job.id
        assert not other.requests
        run.task.cancel()


@pytest.mark.parametrize(
    ("name", "trusted", "cause"),
    [
        ("127.0.0.1", True, None),
        ("127.0.0.1", False, "certificate verify failed"),
        ("pool.example", True, "mismatch"),
    ],
)
async def test_tls_checks_the_authority_and_the_name(tmp_path, name, trusted, cause):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(context)
    authority.cert_pem.write_to_path(ca_file := tmp_path / "ca.pem")
    with Pool(tls=context) as pool:
        run = Run(link_to(pool.url, ca_file=ca_file if trusted else None))
        if cause:
            await run.fails(cause)
            assert not pool.requests
        else:
            assert (await run.next(Work)).job.id == pool.job.id
            run.task.cancel()


def test_backoff_doubles_to_its_limit_and_starts_again_after_a_good_spell():
    backoff = Backoff(first=1, longest=4)
    for lasted, most in [(0, 1), (0, 2), (3, 4), (0, 4), (5, 1)]:
        assert 0.75 * most <= backoff.after(lasted) <= most
