"""Measures other kinds of port beside a plain one: `python -m tests.proxy.bench_ports [NAME...]`.

Each of 1,000 miners sends a new share as soon as its last is answered.
"""

import os
import resource
import select
import shutil
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median

from assay_cli.bench_proxy.daemon import Daemon
from assay_cli.bench_proxy.fleet import ACCEPTED, SUBMIT_ID
from assay_stratum.v2 import messages as m
from tests.support import chain_miners, chain_pools
from tests.support.daemon import Served
from tests.support.miner import ScriptedMiner
from tests.support.sri import sri_translator
from tests.support.v2 import V2Miner, V2Pool, v2_flags
from tests.support.wire import ANY_HASH, line

MINERS, SHARES = 1000, 400
ROUNDS = int(os.environ.get("ROUNDS", "7"))
# The size of an encrypted acceptance.
V2_ACCEPTANCE = 22 + 20 + 16
# A pool takes one share in so many.
FORWARDED = 2**16


def saturate(process, miners, reply_size):
    """Each miner is a socket, and a function from a number to a share.

    The shares are made beforehand. A slower generator would make the server's batches smaller.
    """
    with select.epoll() as poller:
        scripts = {}
        for sock, share in miners:
            sock.settimeout(None)
            poller.register(sock, select.EPOLLIN)
            scripts[sock.fileno()] = sock, [share(number) for number in range(SHARES)][::-1]
        server = Daemon(process.pid, 0)
        before = server.cpu_seconds()
        for sock, script in scripts.values():
            sock.send(script.pop())
        while scripts:
            for descriptor, _ in poller.poll():
                sock, script = scripts[descriptor]
                assert len(sock.recv(4096)) == reply_size
                if script:
                    sock.send(script.pop())
                else:
                    del scripts[descriptor]
        return MINERS * SHARES / (server.cpu_seconds() - before)


def v1_rate(process, port):
    with ExitStack() as stack:
        miners = []
        for number in range(MINERS):
            miner = stack.enter_context(ScriptedMiner(port, name := f"bench.rig{number}"))
            params = (
                name,
                miner.job.id,
                f"%0{2 * miner.extranonce2_size}x",
                miner.job.ntime,
                "0" * 8,
            )
            text = line(id=SUBMIT_ID, method="mining.submit", params=params)
            miners.append((miner.sock, text.__mod__))
        return saturate(process, miners, len(ACCEPTED))


def v1_port(folder, *flags):
    with (
        V2Pool(FORWARDED / 2**32, branches=12) as pool,
        Served(folder, "--difficulty", ANY_HASH, *flags, pools=[pool]) as daemon,
    ):
        return v1_rate(daemon.process, daemon.port)


def v2_port(folder):
    with ExitStack() as stack:
        pool = stack.enter_context(V2Pool(FORWARDED / 2**32, branches=12))
        flags = "--difficulty", ANY_HASH, *v2_flags(folder)
        daemon, miners = stack.enter_context(Served(folder, *flags, pools=[pool])), []
        for number in range(MINERS):
            miner = stack.enter_context(V2Miner(daemon.port))
            start = m.encode(miner.open(f"bench.rig{number}", size=4).find())[:-4]
            seal = miner.writer.seal
            miners.append(
                (miner.sock, lambda n, seal=seal, start=start: seal(start + n.to_bytes(4)))
            )
        return saturate(daemon.process, miners, V2_ACCEPTANCE)


def chain_port(folder, kind, pool_difficulty, difficulty, *flags, **options):
    with ExitStack() as stack:
        pool = stack.enter_context(kind.pool(pool_difficulty, **options))
        flags = "--algorithm", pool.algorithm, "--difficulty", difficulty, *flags
        daemon, miners = stack.enter_context(Served(folder, *flags, pools=[pool])), []
        for number in range(MINERS):
            miner = stack.enter_context(kind(daemon.port, f"bench.rig{number}"))
            *params, nonce = miner.find()
            text = line(id=SUBMIT_ID, method="mining.submit", params=[*params, f"{nonce[:-8]}%08x"])
            miners.append((miner.sock, text.__mod__))
        return saturate(daemon.process, miners, len(ACCEPTED))


def decred_port(folder):
    """Its difficulties are whole, so both the pool and the port count in hashes."""
    multiplier = 2**256 / (0xFFFF << 208)
    pool = type("Pool", (chain_pools.DecredPool,), {"difficulty_one": 2**256})
    kind = type("Miner", (chain_miners.DecredMiner,), {"pool": pool})
    return chain_port(folder, kind, 16 * FORWARDED, 1, "--multiplier", multiplier)


def translator(folder):
    folder.mkdir()
    options = {"hashrate": 1e-3, "vardiff": True, "env": os.environ | {"RUST_LOG": "error"}}
    with (
        V2Pool(FORWARDED / 2**32, branches=12) as pool,
        sri_translator(folder, pool.port, aggregate=True, **options) as it,
    ):
        return v1_rate(it, it.port)


def scrypt_port(folder):
    flags = "--algorithm", "scrypt", "--device", "gpu", "--difficulty", ANY_HASH
    with V2Pool(1, branches=12) as pool, Served(folder, *flags, pools=[pool]) as daemon:
        return v1_rate(daemon.process, daemon.port)


PORTS = {
    "v2": v2_port,
    "kaspa": partial(
        chain_port,
        kind=chain_miners.KaspaMiner,
        pool_difficulty=FORWARDED / 2**32,
        difficulty=ANY_HASH,
        prefix_size=0,
    ),
    "decred": decred_port,
    "translator": translator,
    "scrypt-on-gpu": scrypt_port,
}

if __name__ == "__main__":
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    usual = ["v2", "kaspa", "decred", *["translator"] * bool(shutil.which("translator_sv2"))]
    ports = {"v1": v1_port} | {name: PORTS[name] for name in sys.argv[1:] or usual}
    with tempfile.TemporaryDirectory() as scratch:
        rounds = [
            {name: measure(Path(scratch, f"{n}-{name}")) for name, measure in ports.items()}
            for n in range(ROUNDS)
        ]
    for name in ports:
        ratios = [rates[name] / rates["v1"] for rates in rounds]
        rate = median(rates[name] for rates in rounds)
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
        print(f"{name}: {rate:.0f} shares per CPU-second, {median(ratios):.2f} of V1's ({spread})")
