"""`assay mine` as a process."""

import os
import pty
import re
import signal
import ssl
import subprocess
import urllib.request
from contextlib import contextmanager

import pytest
import trustme
from prometheus_client.parser import text_string_to_metric_families
from typer.testing import CliRunner

from assay_cli.main import app
from tests.support import wire
from tests.support.daemon import wait_for
from tests.support.pool import Pool
from tests.support.programs import ASSAY, assay, free_port

DIFFICULTY = 2**-16
MINE = ["mine", "--algorithm", "SHA256D", "--user", "me", "--threads", "1"]


@contextmanager
def process(pool, *flags, stdout=subprocess.PIPE, under=(), **environment):
    command = [*under, *ASSAY, *MINE, "--device", "cpu", "--url", pool.url, *map(str, flags)]
    with subprocess.Popen(command, stdout=stdout, text=True, env=os.environ | environment) as miner:
        try:
            yield miner
        finally:
            miner.kill()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_metrics_and_a_clean_exit(stop):
    with Pool(DIFFICULTY) as pool, process(pool, "--http", 0, ASSAY_PASSWORD="two words") as miner:
        url = re.search(r"http://127\.0\.0\.1:\S+", miner.stdout.readline())[0]
        wait_for(lambda: pool.good > 40)
        assert pool.sessions[0].password == "two words"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as page:
            families = list(text_string_to_metric_families(page.read().decode()))
        miner.send_signal(stop)
        output = miner.communicate(timeout=30)[0]
    assert miner.returncode == 0
    assert f"{pool.good} accepted, 0 rejected, 0 discarded, 0 unanswered" in output.splitlines()[-1]
    assert stop.name in output
    assert "\x1b" not in output
    assert "two words" not in output
    samples = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    assert 0 < samples["assay_miner_shares_total", "accepted"] <= pool.good
    assert samples["assay_miner_hashes_total", "cpu"] > 0
    assert samples["assay_miner_device_errors_total", "cpu"] == 0
    assert samples["assay_miner_pool_active", pool.url, "0"] == 1


def test_nohup_keeps_it_mining():
    with Pool(2**-24) as pool, process(pool, under=["nohup"]) as miner:
        wait_for(lambda: pool.good)
        miner.send_signal(signal.SIGHUP)
        # More than a miner that was stopping could still have to submit.
        enough = pool.good + 1000
        wait_for(lambda: pool.good > enough)
        miner.terminate()
        assert "SIGTERM" in miner.communicate(timeout=30)[0]


def test_a_closed_pipe_ends_the_miner_quietly(capfd):
    with Pool(DIFFICULTY) as pool, process(pool) as miner:
        miner.stdout.close()
        assert miner.wait(60) == 0
    assert not capfd.readouterr().err


def test_a_terminal_gets_a_table():
    screen, terminal = pty.openpty()
    shown = bytearray()
    with Pool(DIFFICULTY) as pool, process(pool, stdout=terminal, TERM="xterm") as miner:
        os.close(terminal)
        while not re.search(rb"Hashrate.*cpu.*H/s.*accepted", shown, re.DOTALL):
            shown += os.read(screen, 4096)
        miner.terminate()
        while b"stopped after" not in shown:
            shown += os.read(screen, 4096)
        assert miner.wait(30) == 0
    os.close(screen)
    assert shown.rindex(b"\x1b[?25h") > shown.rindex(b"\x1b[?25l"), "the cursor is left hidden"


def test_a_backup_over_tls_with_its_own_login_and_multiplier(tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(ca_file := tmp_path / "ca.pem")
    rules = wire.SHA256D._replace(multiplier=2**20)
    with Pool() as dead, Pool(2**6, rules=rules, tls=context) as backup:
        dead.close()
        flags = "--url", backup.url, "--user", "other", "--ca-file", ca_file, "--multiplier", 2**20
        with process(dead, *flags):
            wait_for(lambda: backup.good >= 10)
    assert {(share.params[0], share.verdict) for share in backup.shares} == {("other", "good")}


def test_opencl_for_a_set_time():
    with Pool(2**-20, rules=wire.SIA) as pool:
        flags = "--algorithm", "sia", "--device", "opencl", "--url", pool.url, "--seconds", 2
        result = assay(*MINE, *flags)
    assert result.returncode == 0, result.stderr
    assert "on opencl:" in result.stdout
    assert set(pool.verdicts) == {"good"}


def test_a_run_that_reached_no_pool_fails():
    result = assay(*MINE, "--device", "cpu", "--url", f"127.0.0.1:{free_port()}", "--seconds", 0.3)
    assert (result.returncode, result.stderr) == (1, "assay: no pool gave any work\n")
    assert "cannot connect" in result.stdout


@pytest.mark.parametrize(
    "flags",
    [
        ("--url", "http://127.0.0.1:1"),
        ("--user", "one-too-many"),
        ("--password", os.fsdecode("é".encode("latin-1"))),
        ("--seconds", "nan"),
        ("--multiplier", "0"),
        ("--threads", "0"),
        ("--http", "127.0.0.1:http"),
        ("--ca-file", "missing.pem"),
        ("--ca-file", __file__),
        ("--fault", "rounds-8"),
        ("--device", "abacus"),
    ],
    ids=lambda flags: flags[0],
)
def test_a_bad_option_is_named(flags):
    url = f"127.0.0.1:{free_port()}"
    result = CliRunner().invoke(app, [*MINE, "--url", url, "--seconds", "1", *flags])
    assert result.exit_code == 2
    assert flags[0].lstrip("-").split("-")[0] in result.stderr
