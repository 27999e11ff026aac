"""Measures V2 beside V1, and beside SRI's translator: `python -m tests.proxy.v2.bench`."""

import os
import resource
import select
import shutil
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from assay_cli.bench_proxy.daemon import Daemon
from assay_cli.bench_proxy.fleet import connected
from assay_stratum.v2 import messages as m
from tests.support.daemon import Served
from tests.support.sri import sri_translator
from tests.support.v2 import V2Miner, V2Pool, v2_flags
from tests.support.wire import ANY_HASH

MINERS = 1000
SECONDS = 4
ROUNDS = 7
# The size of an encrypted acceptance.
ACCEPTANCE = 22 + 20 + 16


def v1_rate(process, port):
    with connected(port, MINERS) as fleet:
        server = Daemon(process.pid, port)
        before = server.cpu_seconds()
        return fleet.saturate(SECONDS) / (server.cpu_seconds() - before)


def v2_rate(process, port):
    """As `Fleet.saturate`: each miner sends a share with a new extranonce when it is answered."""
    with ExitStack() as stack, select.epoll() as poller:
        miners = {}
        for number in range(MINERS):
            miner = stack.enter_context(V2Miner(port))
            start = m.encode(miner.open(f"bench.rig{number}", size=4).find())[:-4]
            miner.sock.settimeout(None)
            miners[miner.sock.fileno()] = miner.sock, miner.writer.seal, start
            poller.register(miner.sock, select.EPOLLIN)
        server, shares = Daemon(process.pid, port), 0
        before, end, ready = server.cpu_seconds(), time.monotonic() + SECONDS, list(miners)
        while time.monotonic() < end:
            for sock, seal, start in map(miners.get, ready):
                shares += 1
                sock.send(seal(start + shares.to_bytes(4)))
            ready = [descriptor for descriptor, _ in poller.poll()]
            assert all(len(miners[it][0].recv(4096)) == ACCEPTANCE for it in ready)
        return shares / (server.cpu_seconds() - before)


def measure(folder, name):
    with V2Pool(2**-16, branches=12) as pool:
        if name == "SRI's translator":
            folder.mkdir()
            options = {"hashrate": 1e-3, "vardiff": True, "env": os.environ | {"RUST_LOG": "error"}}
            with sri_translator(folder, pool.port, aggregate=True, **options) as it:
                return v1_rate(it, it.port)
        flags, rate = (v2_flags(folder), v2_rate) if name == "a V2 port" else ((), v1_rate)
        with Served(folder, "--difficulty", ANY_HASH, *flags, pools=[pool]) as daemon:
            return rate(daemon.process, daemon.port)


if __name__ == "__main__":
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    names = ["a V1 port", "a V2 port", *["SRI's translator"] * bool(shutil.which("translator_sv2"))]
    with tempfile.TemporaryDirectory() as scratch:
        rounds = [
            [measure(Path(scratch, f"{n}-{at}"), it) for at, it in enumerate(names)]
            for n in range(ROUNDS)
        ]
    for at, name in enumerate(names):
        ratios = [rates[at] / rates[0] for rates in rounds]
        rate, spread = (
            median(rates[at] for rates in rounds),
            f"{min(ratios):.2f} to {max(ratios):.2f}",
        )
        print(f"{name}: {rate:.0f} shares per CPU-second, {median(ratios):.2f} of V1's ({spread})")
