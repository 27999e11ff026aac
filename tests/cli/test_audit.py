"""`assay audit` as a process, at scripted pools with a real node behind them."""

import json
import re
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from typer.testing import CliRunner

from assay_cli.main import app
from tests.miner.test_pays import coinbase
from tests.support import wire
from tests.support.crooked import CAUSES, NodePool
from tests.support.daemon import wait_for
from tests.support.litecoin import network
from tests.support.pool import Pool
from tests.support.programs import ASSAY, assay, free_port
from tests.support.v2 import V2Pool, v2_url
from tests.validator.audit.jobs import MINE, STRANGER

# Each block that one pool publishes ends the others' jobs, which excuses what they did with them.
NEED_A_QUIET_CHAIN = ("refuse", "swallow")


@contextmanager
def auditing(*arguments):
    command = [*ASSAY, "audit", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def report_once_told(process, news):
    """Interrupts the audit when its progress has held each of these."""
    while news:
        line = process.stderr.readline()
        assert line, f"it ended without {news}"
        news = {it for it in news if it not in line}
    process.send_signal(signal.SIGINT)
    return json.loads(process.communicate()[0])


def causes_of(pool, report):
    return {it["cause"] for it in report["findings"] if it["worker"] == pool.url}


def test_each_crooked_pool_is_named_and_the_honest_one_is_not(tmp_path):
    with ExitStack() as stack:
        runs = []
        for is_quiet in (False, True):
            (folder := tmp_path / str(is_quiet)).mkdir()
            node = stack.enter_context(network(folder))
            address = node.new_address()
            pools = {
                conduct: stack.enter_context(NodePool(node, address, conduct))
                for conduct in CAUSES
                if (conduct in NEED_A_QUIET_CHAIN) == is_quiet
            }
            flags = ["--user", f"{address}.axe", "--pays", address, "--node", node.url, "--json"]
            flags += ["-a", "scrypt", "--seconds", 150, "--data-dir", tmp_path]
            urls = (it.url for it in pools.values())
            runs.append((pools, stack.enter_context(auditing(*urls, *flags))))

        for pools, process in runs:
            crooks = {pool: CAUSES[conduct] for conduct, pool in pools.items() if CAUSES[conduct]}
            news = {f"{pool.url}: found a fault: {cause}" for pool, cause in crooks.items()}
            report = report_once_told(process, news)
            assert process.returncode == 1
            assert all(cause in causes_of(pool, report) for pool, cause in crooks.items())
            if honest := pools.get("honest"):
                assert (causes_of(honest, report), report["best"]) == (set(), honest.url)
                assert report["pools"][0]["is_on_your_chain"] and honest.good
                assert not pools["steal"].shares and not pools["one satoshi"].shares

    (block,) = (it for it in report["findings"] if it["worker"] == pools["swallow"].url)
    evidence = Path(re.search(r"evidence is in (\S+)\.$", block["message"])[1])
    (share,) = json.loads(evidence.read_text())["shares"]
    header = bytes.fromhex(share["header"])
    assert wire.value(header, wire.SCRYPT) <= int(share["network_target"], 16)
    assert wire.sha256d(header)[::-1].hex() in block["message"]


def test_a_short_audit_waits_until_it_is_sure_of_an_old_tip(tmp_path):
    with network(tmp_path) as node:
        address = node.new_address()
        with NodePool(node, address, "old tip", difficulty=2**40) as pool:
            node("generatetoaddress", 1, address)
            flags = ["-a", "scrypt", "--node", node.url, "--seconds", 0.5, "--data-dir", tmp_path]
            result = assay("audit", pool.url, "--user", address, *flags)
    assert result.returncode == 1
    assert f"{pool.url}: old-tip\n  The pool's latest job is still for block 2," in result.stdout
    assert f"99%  {address} (yours)" in result.stdout
    assert "Whether it accepts good shares: " in result.stdout


def test_without_a_node_it_says_who_is_paid_and_what_it_could_not_test():
    options = {"difficulty": 2**30, "extranonce2_size": 4}
    with (
        Pool(coinbase=coinbase(0.98), **options) as solo,
        Pool(coinbase=coinbase(0), **options) as other,
    ):
        down = f"http://me:s3cret@127.0.0.1:{free_port()}"
        result = assay("audit", solo.url, other.url, "-u", MINE, "--seconds", 1, "--node", down)
    assert result.returncode == 0
    assert "s3cret" not in result.stdout + result.stderr
    for words in (
        f"98%  {MINE} (yours)",
        f"100%  {STRANGER}",
        "wrong for a solo pool",
        "on its newest block: your node does not answer",
        "the least wasteful first",
        f"A block found at {other.url} would not pay your address.",
        "No finding.",
    ):
        assert words in result.stdout


def test_a_slow_pool_is_ranked_below_a_quick_one():
    with Pool() as slow, Pool() as quick:
        slow.answer_delay = 0.8
        with auditing(slow.url, quick.url, "-u", "account", "--json") as process:
            wait_for(lambda: slow.good >= 2 and quick.good >= 2)
            report = report_once_told(process, set())
    assert report["pools"][0]["quality"]["answer_seconds"] >= 0.79
    assert (report["findings"], report["best"]) == ([], quick.url)
    assert "cannot be told" in report["pools"][0]["job"]["description"]


def test_a_pool_that_answers_no_share_is_named():
    with Pool() as pool:
        pool.ignores_submits = True
        with auditing(pool.url, "-u", "account", "--json") as process:
            (finding,) = report_once_told(process, {"found a fault"})["findings"]
    assert finding["cause"] == "refused-share" and "answered no share" in finding["message"]


def test_a_wrong_algorithm_is_not_held_against_the_pool(tmp_path):
    with Pool(difficulty=2**-12, rules=wire.SCRYPT._replace(multiplier=1)) as pool:
        flags = ["-u", "account", "--json", "--data-dir", tmp_path, "--seconds", 600]
        with auditing(pool.url, *flags) as process:
            wait_for(lambda: pool.bad >= 5, 120)
            (finding,) = report_once_told(process, set())["findings"]
    assert (finding["cause"], process.returncode) == ("algorithm", 1)


def test_a_v2_pool_is_read_and_sent_shares():
    with V2Pool() as pool, auditing(v2_url(pool.port), "-u", "account", "--json") as process:
        wait_for(lambda: pool.good >= 3)
        (report,) = report_once_told(process, set())["pools"]
        paid = assay("audit", v2_url(pool.port), "-u", MINE, "--pays", MINE, "--seconds", 0.1)
    assert process.returncode == 0
    assert (report["job"]["height"], report["job"]["reward"]) == (900_000, 312_500_000)
    assert report["shares"]["sent"] >= 3 and set(pool.verdicts) == {"good"}
    assert paid.returncode == 1 and ": payee\n" in paid.stdout


def test_a_refused_login_is_a_finding_and_a_dead_pool_is_nothing_to_examine():
    with Pool() as pool:
        pool.login_refusal = "invalid address"
        refused = assay("audit", pool.url, "-u", "me", "--json")
    assert refused.returncode == 1
    assert [it["cause"] for it in json.loads(refused.stdout)["findings"]] == ["login"]
    dead = assay("audit", pool.url, "-u", "me")
    assert (dead.returncode, dead.stdout) == (2, "")
    assert f"assay: {pool.url}: cannot connect" in dead.stderr


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["127.0.0.1"], "HOST:PORT"),
        (["--pays", "bc1qtypo"], "typing errors"),
        (["--node", "127.0.0.1:8332"], "http://"),
        (["--cookie-file", "cookie"], "needs --node"),
        (["-u", "second", "-u", "third"], "once for each URL"),
        (["--seconds", "0"], "--seconds"),
    ],
)
def test_bad_options(flags, complaint):
    with Pool() as pool:
        result = CliRunner().invoke(app, ["audit", pool.url, "-u", "me", *flags])
    assert (result.exit_code, pool.requests) == (2, [])
    assert complaint in result.output
