"""Findings in a running daemon: made, delivered once, and cleared."""

import asyncio
import json
from functools import partial
from itertools import filterfalse, islice

import pytest

from assay_proxy.shares.diagnosis import budget
from tests.proxy.conftest import Farm
from tests.support import wire
from tests.support.daemon import wait_for
from tests.support.programs import assay
from tests.support.wire import Rules, sha256d
from tests.validator.rigs import kernel

EASY = 2**-24
BLAKE = Rules(kernel("blake256", 14), sha256d)


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    """A daemon that the tests share, each under worker names of its own."""
    with Farm(tmp_path_factory.mktemp("diagnosis")) as farm:
        farm.upstream = farm.pool(1)
        farm.serve("--difficulty", EASY, pools=[farm.upstream], config="limits.diagnosis_cpu = 1")
        assert farm.miner("honest").accepts()
        yield farm


def findings(daemon, worker):
    return [each for each in daemon.api("findings")["findings"] if each["worker"] == worker]


def send(miner, shares=8, **wanted):
    return [miner.submit(miner.find(**wanted)) for _ in range(shares)]


def test_a_finding_is_delivered_every_way_once_and_clears(port):
    daemon, miner = port.daemon, port.miner("rounds", agent="cpuminer-multi/1.3.7", rules=BLAKE)
    errors = [reply["error"] for reply in send(miner, 12) if reply["error"]]
    assert errors[-1][0] == 23
    assert "is hashing blake" in errors[-1][1] and "-a sha256d" in errors[-1][1]
    assert "--algorithm" not in errors[-1][1]
    (finding,) = findings(daemon, "rounds")
    assert (finding["miner_algorithm"], finding["shares"]) == ("blake", len(errors))
    assert daemon.metric("assay_mismatches", cause="algorithm", miner_algorithm="blake") == 1
    assert daemon.metric("assay_diagnosis_seconds_total") > 0
    assert miner.pushed("client.show_message") == [
        [f"Assay: {finding['message']} {finding['fix']}"]
    ]
    miner.rules = wire.SHA256D
    assert all(reply["result"] for reply in send(miner))
    assert findings(daemon, "rounds") == []
    assert [line.count("cleared") for line in daemon.log.splitlines() if "=rounds" in line] == [
        0,
        1,
    ]


def test_a_finding_outlasts_reconnects_until_the_miner_comes_back_right(port):
    for _ in range(2):
        with port.miner("restless", rules=BLAKE) as miner:
            send(miner)
    assert len(findings(port.daemon, "restless")) == port.daemon.log.count("=restless") == 1
    miner = port.miner("restless")
    wait_for(lambda: miner.accepts() and not findings(port.daemon, "restless"))


def test_a_miner_that_gives_up_before_its_shares_are_examined_is_still_named(tmp_path):
    with Farm(tmp_path) as farm:
        farm.serve("--difficulty", EASY, pools=[farm.pool(1)])
        with farm.miner("spender") as spender:
            spender.submit(spender.find(below=EASY))
        with farm.miner("quitter", rules=BLAKE) as miner:
            send(miner)
        (finding,) = wait_for(lambda: findings(farm.daemon, "quitter"), 60)
        assert finding["miner_algorithm"] == "blake"


def test_an_extranonce1_from_before_a_reconnect(port):
    with port.miner("forgetful") as before:
        miner = port.miner("forgetful")
    miner.extranonce1 = before.extranonce1
    wait_for(lambda: "earlier extranonce1" in str(miner.submit()))


def test_work_under_the_wrong_job(port):
    miner = port.miner("muddled")
    earlier = miner.job
    port.upstream.push_job(clean=False)
    named = miner.next_job()
    for _ in range(8):
        miner.submit(miner.find(job=earlier._replace(id=named.id, ntime=named.ntime)))
    assert [finding["cause"] for finding in findings(port.daemon, "muddled")] == ["wrong-job"]


def test_hardware(port):
    miner = port.miner("hot")

    def after_four_good_shares_and_a_bad_one():
        # A first share that is far too hard would be left out of the rate.
        send(miner, 4, at_least=EASY, below=64 * EASY)
        send(miner, 1, below=EASY / 128)
        return findings(port.daemon, "hot")

    # At this difficulty some mistakes fit every second bad share, so luck sets how many it takes.
    (finding,) = wait_for(after_four_good_shares_and_a_bad_one)
    assert finding["cause"] == "hardware" and "20%" in finding["message"]


def test_two_workers_on_one_connection_are_told_apart(port):
    miner = port.miner("behind.good")
    miner.call("mining.authorize", "behind.bad", "x")
    for _ in range(8):
        miner.worker, miner.rules = "behind.bad", BLAKE
        miner.submit()
        miner.worker, miner.rules = "behind.good", wire.SHA256D
        assert all(reply["result"] for reply in send(miner, 6))
    assert (len(findings(port.daemon, "behind.bad")), findings(port.daemon, "behind.good")) == (
        1,
        [],
    )


def test_shares_that_are_too_hard_are_pointed_out_and_lucky_ones_are_not(farm):
    daemon = farm.serve("--difficulty", wire.ANY_HASH, pools=[farm.pool(1)])
    modest, lucky = farm.miner("modest"), farm.miner("lucky")
    send(lucky, 3, at_least=EASY)
    send(lucky, 1, below=EASY)
    send(lucky, 100)
    send(modest, at_least=EASY, below=2 * EASY)
    (finding,) = daemon.api("findings")["findings"]
    assert (finding["worker"], finding["cause"]) == ("modest", "multiplier")
    assert (len(modest.pushed("client.show_message")), lucky.pushed("client.show_message")) == (
        1,
        [],
    )


def test_when_all_miners_agree_the_proxy_is_suspected(farm):
    flags = ("--algorithm", "blake", "--difficulty", EASY * 4)
    daemon = farm.serve(*flags, pools=[farm.pool(1)], config="limits.diagnosis_cpu = 1")
    for name in ("one", "two"):
        assert findings(daemon, "") == []
        with farm.miner(name) as miner:
            send(miner)
    (finding,) = findings(daemon, "")
    assert "proxy's own setting" in finding["message"] and "--algorithm sha256d" in finding["fix"]
    assert farm.miner("three", rules=BLAKE).accepts()
    assert findings(daemon, "") == []
    daemon.stop()
    stored = json.loads(
        assay("ledger", "--data-dir", daemon.data_dir, "--findings", "--json").stdout
    )
    assert {each["worker"] for each in stored["findings"]} == {"one", "two", ""}


def test_a_lone_miner_is_told_that_the_port_may_be_the_mistake(farm):
    flags = ("--algorithm", "blake", "--difficulty", EASY * 4)
    daemon = farm.serve(*flags, pools=[farm.pool(1)], config="limits.diagnosis_cpu = 1")
    miner = farm.miner("lone")

    def is_lucky(share):
        header = wire.header(miner.job, miner.extranonce1 + share[1], *share[2:])
        return wire.value(header, BLAKE) <= wire.target(EASY * 4, BLAKE)

    shares = filterfalse(is_lucky, iter(miner.find, None))
    errors = [miner.submit(share)["error"] for share in islice(shares, 8)]
    (finding,) = findings(daemon, "lone")
    assert finding["fix"].startswith("Set the miner's algorithm to blake.")
    assert finding["fix"].endswith("restart Assay with --algorithm sha256d.")
    assert finding["fix"] in errors[-1][1] and findings(daemon, "") == []
    assert farm.miner("right", rules=BLAKE).accepts()
    miner.submit(next(shares))
    assert [each["fix"] for each in findings(daemon, "lone")] == [finding["fix"]]
    assert len(miner.pushed("client.show_message")) == 1


def test_an_upstream_that_rejects_good_shares(farm):
    pool = farm.pool(EASY, rules=BLAKE)
    daemon = farm.serve("--difficulty", EASY, pools=[pool])
    miner = farm.miner()
    pool.refusal = {"result": None, "error": [23, "Low difficulty share", None]}
    assert all(reply["result"] for reply in send(miner))
    (finding,) = wait_for(lambda: findings(daemon, ""))
    assert finding["cause"] == "algorithm" and "The upstream" in finding["message"]
    pool.refusal, pool.rules = None, wire.SHA256D
    send(miner, 10)
    wait_for(lambda: not findings(daemon, ""))


def test_a_cap_of_zero_turns_it_off(farm):
    daemon = farm.serve(
        "--difficulty", EASY, pools=[farm.pool(1)], config="limits.diagnosis_cpu = 0"
    )
    assert "hashing" not in str(send(farm.miner(rules=BLAKE)))
    assert daemon.metric("assay_diagnosis_seconds_total") == 0


class Clocks:
    """Time for a `CpuBudget`, in which each piece of work takes a millisecond."""

    def __init__(self, monkeypatch):
        self.now, self.done, self.timers = 0.0, [], []
        monkeypatch.setattr(asyncio, "get_running_loop", lambda: self)

    def monotonic(self):
        return self.now

    def thread_time(self):
        return len(self.done) / 1000

    def call_later(self, delay, callback):
        self.timers.append((self.now + delay, callback))

    def advance(self, seconds):
        self.now += seconds
        while self.timers and self.timers[0][0] <= self.now:
            self.timers.pop(0)[1]()


def test_a_flood_keeps_to_the_cap_and_does_not_starve_a_quiet_miner(monkeypatch):
    clocks = Clocks(monkeypatch)
    turns = budget.CpuBudget(clocks, lambda: 0.05)
    for step in range(10_000):
        for flooder in range(5):
            turns.offer(flooder, partial(clocks.done.append, flooder))
        if step % 1000 == 500:
            turns.offer("quiet", partial(clocks.done.append, "quiet"))
        clocks.advance(0.001)
    assert 0.04 * 10 < turns.seconds <= 0.05 * 10
    assert clocks.done.count("quiet") == 10
    shares = [clocks.done.count(flooder) for flooder in range(5)]
    assert max(shares) - min(shares) <= 2
