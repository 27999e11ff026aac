"""`assay serve --workers 2`, with real processes and real signals."""

import json
import os
import re
import signal
import socket
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.daemon import Served, wait_for
from tests.support.miner import ScriptedMiner
from tests.support.pool import Pool
from tests.support.programs import assay, free_port


class Cluster(Served):
    def __init__(self, folder, stack, **options):
        self.pools = [stack.enter_context(Pool()) for _ in range(2)]
        self._stack = stack
        super().__init__(
            folder,
            *("--workers", 2, "--log-format", "json"),
            pools=self.pools,
            config='password = "hunter2"\nfailback_delay = 0',
            **options,
        )
        stack.enter_context(self)
        self.await_members(2)

    def events(self, name):
        lines = map(json.loads, self.log.splitlines(keepends=True))
        return [line for line in lines if line["event"] == name]

    @property
    def pids(self):
        return list(
            {each["process"]: each["pid"] for each in self.events("process started")}.values()
        )

    def await_members(self, started):
        wait_for(lambda: len(self.events("process started")) == started, 90)
        wait_for(lambda: self.metric("assay_upstream_connections") == 4)

    def miners_everywhere(self):
        """The system deals out connections; the pools' extranonces show who got each."""
        by_member = {}
        while len(by_member) < 2:
            miner = self._stack.enter_context(ScriptedMiner(self.port))
            if by_member.setdefault(miner.job.coinb1[120:128], miner) is not miner:
                miner.__exit__()
        wait_for(lambda: self.metric("assay_connections") == 2)
        return list(by_member.values())

    def post(self, path, **body):
        request = urllib.request.Request(
            f"{self.http}/api/v1/{path}",
            json.dumps(body).encode(),
            {"Content-Type": "application/json"},
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.load(reply)

    def counters(self):
        samples = (line.rpartition(" ") for line in self.get("/metrics").splitlines())
        pattern = r"assay_\w+_(total|bucket|count|sum)\b"
        return {name: float(value) for name, _, value in samples if re.match(pattern, name)}


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def cluster(tmp_path, stack):
    return Cluster(tmp_path, stack)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def assert_none_fell(before, after):
    assert before
    assert {name for name in before if after.get(name, -1) < before[name]} == set()


def test_the_processes_look_like_one_daemon(cluster):
    for miner in cluster.miners_everywhere():
        assert all(miner.accepts() for _ in range(3))
    assert cluster.metric("assay_shares_total", verdict="accepted") == 6
    (worker,) = cluster.api("workers")["workers"]
    assert (worker["connections"], worker["accepted"]) == (2, 6)
    wait_for(lambda: cluster.metric("assay_upstream_shares_total", outcome="accepted") == 6)
    assert {each["process"] for each in cluster.events("listening")} == {1, 2}

    assert {session.password for session in cluster.pools[0].sessions} == {"hunter2"}
    for pid in cluster.pids:
        for part in ("cmdline", "environ"):
            assert b"hunter2" not in Path(f"/proc/{pid}/{part}").read_bytes()

    assert cluster.post("workers/disconnect", worker="farm.rig") == {"disconnected": 2}


def test_a_replacement_carries_on_where_the_dead_one_stood(cluster):
    for miner in cluster.miners_everywhere():
        assert miner.accepts()
        miner.__exit__()
    backup = cluster.pools[1]
    cluster.reload('password = "reloaded"\nfailback_delay = 0')
    cluster.post("upstreams/switch", port=str(cluster.port), upstream=backup.url)
    cluster.reload("difficulty = ")
    assert cluster.metric("assay_reload_failed") == 1

    before = cluster.counters()
    os.kill(cluster.pids[0], signal.SIGKILL)
    wait_for(lambda: cluster.events("process ended"))
    assert_none_fell(before, cluster.counters())
    cluster.await_members(3)
    assert_none_fell(before, cluster.counters())

    wait_for(lambda: cluster.metric("assay_upstream_active") == 1)
    for miner in cluster.miners_everywhere():
        assert miner.accepts()
    wait_for(lambda: backup.good == 2)
    assert [session.password for session in backup.sessions].count("reloaded") == 2
    assert cluster.metric("assay_shares_total", verdict="accepted") == 4
    assert cluster.api("workers")["workers"][0]["accepted"] == 4


def test_a_reload_reaches_every_process_or_none(cluster):
    miners = cluster.miners_everywhere()
    cluster.reload('allow_workers = ["new.*"]\ntls_certificate = "absent.pem"')
    (failure,) = cluster.events("reload failed; the old settings stay in force")
    assert "absent.pem" in failure["cause"]
    miners += [miner for miner in miners if miner.accepts()]
    assert len(miners) == 4

    cluster.reload('allow_workers = ["new.*"]')
    assert cluster.metric("assay_reload_failed") == 0
    for miner in miners[:2]:
        assert not miner.call("mining.authorize", "old.rig", "x")["result"]
        assert miner.call("mining.authorize", "new.rig", "x")["result"] is True


def test_a_stuck_process_hangs_no_scrape_and_outlives_no_supervisor(cluster):
    for miner in cluster.miners_everywhere():
        assert miner.accepts()
    before, pids = cluster.counters(), cluster.pids
    os.kill(pids[0], signal.SIGSTOP)
    assert_none_fell(before, cluster.counters())
    assert cluster.get("/readyz") == "ready\n"

    cluster.process.kill()
    wait_for(lambda: not any(map(is_running, pids)))


@pytest.mark.parametrize(
    ("send", "number"), [(os.kill, signal.SIGTERM), (os.killpg, signal.SIGINT)], ids=["term", "^C"]
)
def test_stopping_waits_for_the_shares_in_flight(tmp_path, stack, send, number):
    cluster = Cluster(tmp_path, stack, start_new_session=True)
    pool, pids, miners = cluster.pools[0], cluster.pids, cluster.miners_everywhere()
    pool.answer_delay = 0.3
    assert all(miner.accepts() for miner in miners)
    send(cluster.process.pid, number)
    assert cluster.process.wait(30) == 0
    assert pool.good == 2
    assert not any(map(is_running, pids))
    assert not cluster.events("process ended")
    report = json.loads(assay("ledger", "--data-dir", cluster.data_dir, "--json").stdout)
    assert report["workers"][0]["accepted"] == 2


def serve(tmp_path, port, *flags):
    return assay(
        *("serve", "--workers", 2, "--listen", port, "--algorithm", "scrypt", "--http", 0),
        *("--data-dir", tmp_path, *flags),
    )


def assert_refused_once(result, words):
    assert result.returncode == 2, result.stderr
    (message,) = [line for line in result.stderr.splitlines() if line.startswith("assay: ")]
    assert words in message
    assert "Traceback" not in result.stderr


def test_another_daemon_s_port_is_not_shared(tmp_path):
    with Pool() as pool, socket.create_server(("127.0.0.1", 0), reuse_port=True) as other:
        result = serve(tmp_path, other.getsockname()[1], "--upstream", pool.url, "--user", "me")
    assert_refused_once(result, "cannot listen on")


def test_a_fault_that_only_a_process_can_find_is_told_once(tmp_path):
    (tmp_path / "file").touch()
    with Pool() as pool:
        result = serve(tmp_path / "file", free_port(), "--upstream", pool.url, "--user", "me")
    assert_refused_once(result, "ledger")


def test_an_unusable_upstream_stops_them_all(tmp_path):
    node = ("--node", f"http://127.0.0.1:{free_port()}", "--payout", "me")
    result = serve(tmp_path, free_port(), *node, "--algorithm", "sia")
    assert_refused_once(result, "has no getblocktemplate")


def test_a_repaired_rig_is_cleared_whichever_process_it_returns_to(tmp_path, stack):
    cluster = Cluster(tmp_path, stack)
    faulty, repaired = cluster.miners_everywhere()
    for _ in range(6):
        faulty.submit([faulty.job.id, "00", faulty.job.ntime, "00000000"])
    faulty.__exit__()
    wait_for(lambda: cluster.metric("assay_connections") == 1)
    assert cluster.api("findings")["total"] == 1
    for _ in range(5):
        assert repaired.accepts()
    wait_for(lambda: not cluster.api("findings")["total"])
