"""Rejections that need no search, and refused logins, become findings in a running daemon."""

import time

import pytest

from assay_proxy.shares.diagnosis.logins import MOST_NAMED
from tests.miner.running import mining, until
from tests.proxy.conftest import Farm
from tests.proxy.test_diagnosis import findings, send
from tests.support import wire
from tests.support.daemon import wait_for

EASY = 2**-26


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    with Farm(tmp_path_factory.mktemp("rejections")) as farm:
        farm.upstream = farm.pool(1)
        farm.serve("--difficulty", EASY, pools=[farm.upstream], config="limits.diagnosis_cpu = 1")
        yield farm


def only(daemon, worker, cause, words):
    (finding,) = findings(daemon, worker)
    assert (finding["cause"], words in finding["message"]) == (cause, True), finding
    return finding


def go_stale(port, miner):
    shares = [miner.find() for _ in range(12)]
    port.upstream.push_job()
    miner.next_job()
    return shares


@pytest.mark.parametrize(
    ("fault", "cause", "words"),
    [
        ("ntime-ahead", "ntime", "9,000 s ahead"),
        ("ntime-unsent", "ntime", "+3 s"),
        ("coinbase-cut", "coinbase", "short"),
        ("extranonce2-size", "malformed", "extranonce2"),
        ("job-id", "stale", "alters job ids"),
        ("resend", "duplicate", "resends"),
        ("restart", "duplicate", "restarts"),
        ("version-unagreed", "version-rolling", "never agreed"),
        ("truncated-difficulty", "difficulty", "to 0"),
    ],
)
async def test_the_faults_of_assay_mine(farm, fault, cause, words):
    difficulty = 2**-14 if fault == "coinbase-cut" else 2**-18
    config = "limits.diagnosis_cpu = 1"
    daemon = farm.serve("--difficulty", difficulty, pools=[farm.pool(1)], config=config)
    async with mining(daemon, fault=fault):
        await until(lambda: words in str(findings(daemon, "worker")))
        only(daemon, "worker", cause, words)


def test_a_finding_is_delivered_every_way_and_clears(port):
    daemon, miner = port.daemon, port.miner("short", agent="NerdMinerV2/V1.7.0")
    for _ in range(6):
        job_id, _, *rest = miner.find()
        reply = miner.submit([job_id, "00", *rest])
    finding = only(daemon, "short", "malformed", "extranonce2 must be")
    assert finding["shares"] == 6 and "NerdMiner" in reply["error"][1]
    assert len(miner.pushed("client.show_message")) == 1
    assert daemon.metric("assay_mismatches", cause="malformed") == 1
    send(miner, 10)
    assert findings(daemon, "short") == []


def test_a_burst_of_late_shares_is_no_finding_but_one_at_every_job_is(port):
    miner = port.miner("distant")
    for jobs in range(3):
        assert findings(port.daemon, "distant") == [], jobs
        for share in go_stale(port, miner):
            miner.submit(share)
    only(port.daemon, "distant", "stale", "latency")


def test_the_usual_few_late_shares_are_no_finding(port):
    miner = port.miner("sound")
    for _ in range(8):
        send(miner, 100)
        assert not miner.accepts(go_stale(port, miner)[0])
    assert findings(port.daemon, "sound") == []


@pytest.mark.parametrize("later_jobs", [0, 6])
def test_a_miner_that_ignores_clean_jobs(port, later_jobs):
    name = f"deaf{later_jobs}"
    miner = port.miner(name)
    shares = go_stale(port, miner)
    for _ in range(later_jobs):
        go_stale(port, miner)
    for share in shares[:9]:
        time.sleep(1)
        miner.submit(share)
    only(port.daemon, name, "stale", "ignores clean jobs")


def test_an_exhausted_extranonce2(farm):
    daemon = farm.serve(
        "--difficulty", wire.ANY_HASH, pools=[farm.pool(1)], config="extranonce2_size = 1"
    )
    miner = farm.miner("fast")
    for count in [*range(0, 256, 32)] * 3:
        miner.submit([miner.job.id, f"{count:02x}", miner.job.ntime, "00000000"])
    only(daemon, "fast", "duplicate", "exhausted its 1-byte extranonce2")


def refused(farm, name, password):
    with farm.miner(None) as miner:
        miner.call("mining.subscribe", "bitaxe/BM1370/v2.9.0")
        return miner.call("mining.authorize", name, password)["error"]


def test_a_wrong_password_is_a_finding_until_the_rig_mines(farm):
    config = 'miner_password = "sesame"\nallow_workers = ["shed.*"]'
    daemon = farm.serve("--difficulty", EASY, pools=[farm.pool(1)], config=config)
    assert refused(farm, "shed.1", "hunter2") == refused(farm, "barn.1", "sesame")
    assert refused(farm, "shed.1", "hunter2")
    assert "AxeOS" in only(daemon, "shed.1", "login", "password")["fix"]
    only(daemon, "barn.1", "login", "allow_workers")
    assert daemon.log.count("=shed.1") == 1
    assert "hunter2" not in daemon.log + daemon.get("/api/v1/findings")
    send(farm.miner("shed.1", "sesame"))
    assert findings(daemon, "shed.1") == []


def test_invented_names_make_a_bounded_number_of_findings(farm):
    config = 'miner_password = "sesame"\nlimits.errors_to_slow = 1e6\nlimits.errors_to_close = 1e6'
    daemon = farm.serve(pools=[farm.pool(1)], config=config)
    miner = farm.miner(None)
    for number in range(3 * MOST_NAMED):
        miner.call("mining.authorize", f"name{number}", "guess")
    assert daemon.api("findings")["total"] == MOST_NAMED + 1


def test_an_upstream_that_refuses_the_login_is_quoted(farm):
    strict, backup = farm.pool(1), farm.pool(1)
    strict.login_refusal = "No such account"
    daemon = farm.serve(pools=[strict, backup])
    wait_for(lambda: findings(daemon, ""))
    only(daemon, "", "login", 'saying "No such account"')


def test_an_upstream_that_calls_every_share_stale_is_quoted(farm):
    pool = farm.pool(EASY)
    pool.refusal = {"result": None, "error": [21, "stale job", None]}
    daemon = farm.serve("--difficulty", EASY, pools=[pool])
    send(farm.miner())
    wait_for(lambda: findings(daemon, ""))
    only(daemon, "", "stale", '"stale job"')


@pytest.mark.parametrize(("factor", "words"), [(16, "early"), (1 / 16, "late")])
def test_an_upstream_that_mistimes_a_change_of_difficulty(farm, factor, words):
    pool = farm.pool(EASY)
    lower, higher = sorted((EASY, EASY * factor))
    daemon = farm.serve("--difficulty", lower, pools=[pool])
    miner = farm.miner()
    pool.set_difficulty(EASY * factor)
    if factor < 1:
        pool.push_job()
        miner.next_job()
    else:
        pool.answer_delay = 0.1
        time.sleep(0.5)
    pool.refusal = {"result": None, "error": [23, "Difficulty too low", None]}
    send(miner, at_least=lower, below=higher)
    wait_for(lambda: findings(daemon, ""))
    only(daemon, "", "difficulty", f"applied that {words}")
