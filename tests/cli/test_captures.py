"""Each fault of a real miner, captured on loopback by tcpdump, is diagnosed with no flag."""

import contextlib
import json
import signal
import subprocess

import pytest

from assay_kernels import ALGORITHMS
from assay_miner.faults import FAULTS
from assay_validator.replay import Given, explain_file
from tests.miner.running import EASY, mining, rules_of, until
from tests.support.daemon import wait_for
from tests.support.pool import Pool
from tests.support.programs import assay, peer, require

# The cause, and words of the message. The pool runs sha256d unless `POOLS` has another algorithm.
EXPECTED = {
    **{name: ("algorithm", "") for name in FAULTS if name.startswith(("algorithm-", "rounds-"))},
    **{name: ("byte-order", "") for name in FAULTS if name.endswith(("-order", "-reversed"))},
    **dict.fromkeys(("coinbase-hash", "sha3-padding", "no-fold"), ("algorithm", "")),
    **{f"multiplier-{n}": ("multiplier", f" {n} times too low") for n in (128, 256, 4096, 65536)},
    "too-hard": ("multiplier", "harder than asked"),
    "old-difficulty": ("difficulty", "an earlier difficulty"),
    "truncated-difficulty": ("difficulty", "to 0"),
    "old-extranonce": ("extranonce", "earlier"),
    "no-extranonce": ("extranonce", "leaves"),
    "wrong-job": ("wrong-job", ""),
    "version-unsent": ("version-rolling", "does not send"),
    "version-or": ("version-rolling", "by OR"),
    "version-xor": ("version-rolling", "by XOR"),
    "version-unagreed": ("version-rolling", "never agreed"),
    "ntime-ahead": ("ntime", "9,000 s ahead"),
    "ntime-unsent": ("ntime", "+3 s"),
    "coinbase-cut": ("coinbase", "short"),
    "extranonce2-size": ("malformed", "extranonce2"),
    "job-id": ("stale", "alters job ids"),
    "ignore-clean": ("stale", "ignores clean jobs"),
    "resend": ("duplicate", "resends"),
    "restart": ("duplicate", "restarts"),
    "hardware": ("hardware", ""),
    "garbage": ("unknown", ""),
}
POOLS = {
    **{name: "blakecoin" for name in FAULTS if name.startswith("rounds-")},
    "rounds-8": "blake",
    "algorithm-sha256d": "blake",
    "sha3-padding": "quark",
    "no-fold": "whirlpoolx",
}
DIFFICULTIES = {
    "algorithm-scrypt": 2**-6,
    "multiplier-128": 2**-14,
    "multiplier-256": 2**-14,
    "multiplier-4096": 2**-10,
    "multiplier-65536": 2**-6,
    "too-hard": 2**-26,
    "coinbase-cut": 2**-14,
    # A share that is found again before it has been answered looks like one that is resent.
    "restart": 2**-14,
}
CHANGES = {
    "old-difficulty": lambda pool: pool.set_difficulty(EASY * 1000),
    "old-extranonce": lambda pool: pool.set_extranonce(4),
    "wrong-job": lambda _: None,
    "ignore-clean": lambda _: None,
}


@contextlib.contextmanager
def capturing(pool, path):
    command = [require("tcpdump"), "-i", "lo", "-U", "-B", "16384", "-w", "-"]
    with (
        path.open("wb") as file,
        subprocess.Popen(
            [*command, "--immediate-mode", "-s", "8192", f"tcp port {pool.port}"],
            stdout=file,
            stderr=subprocess.PIPE,
            text=True,
        ) as tcpdump,
    ):
        try:
            if "listening" not in (words := tcpdump.stderr.readline()):
                pytest.skip(f"capturing is not permitted: {words}")
            yield
            wait_for(lambda: path.read_bytes().count(b"mining.submit") >= len(pool.shares) - 32)
        finally:
            tcpdump.send_signal(signal.SIGINT)


# These differ only in a record or a number, and test_causes.py names every one of them.
ALIKE = {name for name in FAULTS if name.startswith(("algorithm-", "rounds-"))} - {
    *("algorithm-sha256d", "algorithm-scrypt", "algorithm-x11", "algorithm-blakecoin"),
    *("rounds-1", "rounds-8", "rounds-14"),
}
# tests/proxy/chains/test_diagnosis.py has these.
WITHOUT_COINBASE = {"blake256", "wrong-epoch", "wrong-mix", "nonce-prefix"}


@pytest.mark.parametrize("fault", sorted(set(FAULTS) - ALIKE - WITHOUT_COINBASE))
async def test_assay_mine(fault, tmp_path):
    algorithm, path = POOLS.get(fault, "sha256d"), tmp_path / "capture.pcap"
    assert FAULTS[fault].applies(ALGORITHMS[algorithm])
    version = "20002000" if fault in ("version-or", "version-xor") else "20000000"
    pool = Pool(DIFFICULTIES.get(fault, EASY), rules=rules_of(algorithm), version=version)
    pool.answer_delay = 0.01 if fault == "ignore-clean" else 0.001
    with pool, capturing(pool, path):
        async with mining(pool, algorithm=algorithm, fault=fault):
            if fault in CHANGES:
                await until(lambda: pool.shares)
                CHANGES[fault](pool)
                pool.push_job()
            await until(lambda: len(pool.shares) >= (700 if fault == "ignore-clean" else 120))
    with path.open("rb") as file:
        findings = explain_file(file, Given()).findings
    cause, words = EXPECTED[fault]
    assert [each for each in findings if each.cause == cause and words in each.message], findings
    assert {each.cause for each in findings} <= {cause, "stale"}, findings


@pytest.mark.parametrize(
    ("algorithm", "status", "causes"), [("sha256d", 0, []), ("scrypt", 1, ["algorithm"])]
)
def test_cpuminer(algorithm, status, causes, tmp_path):
    minerd = peer("minerd")
    path = tmp_path / "capture.pcap"
    with Pool(2**-6 if status else 2**-12) as pool, capturing(pool, path):
        command = [minerd, "-a", algorithm, "-o", pool.url, "-u", "rig", "-p", "x", "-t", "1"]
        command += ["--api-bind", "0"]
        with subprocess.Popen(command) as miner:
            try:
                wait_for(lambda: len(pool.shares) >= 40, 120)
            finally:
                miner.terminate()
    process = assay("explain", path, "--json")
    findings = json.loads(process.stdout)["findings"]
    assert (process.returncode, [each["cause"] for each in findings]) == (status, causes)
