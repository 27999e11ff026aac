"""Real miners of Kaspa, Zcash and Decred, and dcrpool on a private chain, all on loopback.

As a program, it records what each says to Assay and is told, in tests/vectors/peers:

python -m tests.support.chain_peers
"""

import struct
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.chain_pools import KaspaPool, ZcashPool
from tests.support.daemon import Served, wait_for
from tests.support.peers import running
from tests.support.programs import free_port
from tests.support.transcripts import Relay, save

WORKER = "farm.rig"
SIMNET_MULTIPLIER = 2**255 / (0xFFFF << 208)
"""On Decred's simnet, difficulty one is a target of 2**255."""
SIMNET_FLAGS = ("--algorithm", "blake3-decred", "--multiplier", SIMNET_MULTIPLIER)
RECORDED_SHARES = 3
_SIMNET_ADDRESS = "SsXciQNTo3HuV5tX3yy4hXndRWgLMRVC7Ah"
_DCRPOOL_FILES = ("datadir", "dbfile", "logdir", "tlscert", "tlskey")


def kaspa_miner(folder, port):
    # It mines for its developers' fund, whatever it is told, if its login begins with "kaspa:".
    flags = ("--kaspad-address", f"stratum+tcp://127.0.0.1:{port}", "--mining-address", WORKER)
    return running(folder, "kaspa-miner", *flags, "--threads", 1)


def nheqminer(folder, port):
    return running(folder, "nheqminer", "-l", f"127.0.0.1:{port}", "-u", WORKER, "-t", 1)


def dcrpool_miner(folder, port):
    home = folder / "dcrpool-miner"
    home.mkdir()
    address, user = WORKER.split(".")
    return running(
        folder,
        "dcrpool-miner",
        *(f"--appdata={home}", "--activenet=simnet", f"--pool=127.0.0.1:{port}"),
        *(f"--address={address}", f"--user={user}", "--maxprocs=1"),
    )


@contextmanager
def dcrpool(folder):
    """In solo mode, which needs no wallet. Every share is a block, and so brings a new job."""
    node_home, home = folder / "dcrd", folder / "dcrpool"
    node_port, port = free_port(), free_port()
    rpc_login = ("--rpcuser=user", "--rpcpass=password")
    # It does not start without a template for its web pages.
    (home / "gui").mkdir(parents=True)
    (home / "gui" / "empty.html").touch()
    with (
        running(
            folder,
            "dcrd",
            *(f"--appdata={node_home}", "--simnet", "--noseeders", "--nolisten", "--nodiscoverip"),
            *(f"--rpclisten=127.0.0.1:{node_port}", *rpc_login, f"--miningaddr={_SIMNET_ADDRESS}"),
            port=node_port,
        ),
        running(
            folder,
            "dcrpool",
            *(f"--appdata={home}", "--activenet=simnet", "--solopool"),
            # Without these, its files are in the user's home whatever --appdata says.
            *(f"--{name}={home / name}" for name in _DCRPOOL_FILES),
            *(f"--dcrdrpchost=127.0.0.1:{node_port}", f"--dcrdrpccert={node_home / 'rpc.cert'}"),
            *(*rpc_login, f"--minerlisten=127.0.0.1:{port}", "--adminpass=password"),
            *(f"--guilisten=127.0.0.1:{free_port()}", f"--guidir={home / 'gui'}", "--noguitls"),
            port=port,
        ) as pool,
    ):
        yield pool


def kaspa_pool(prefix="a1"):
    """Its first job never changes, so that recorded shares stay good. A CPU finds 4 a second."""
    job = bytes(range(32)) + struct.pack("<Q", 1_750_000_000_000)
    return _with_work(KaspaPool, 2**-14, prefix, job)


def zcash_pool():
    """Its first job never changes either. Half of all solutions are shares."""
    job = struct.pack("<I96s2I", 4, bytes(range(96)), 1_750_000_000, 0x1C01A98A)
    return _with_work(ZcashPool, 2**-12, "a1b2c3d4", job)


def _with_work(kind, difficulty, prefix, job):
    pool = kind(difficulty, prefix_size=len(prefix) // 2)
    pool.next_prefix = bytes.fromhex(prefix)
    pool.push_job(job)
    return pool


def _record(name, miner, pool, flags, folder):
    """Saves the miner's connection, and returns the daemon's to the pool."""
    with (
        Relay(pool.port) as upstream,
        Served(folder, *flags, pools=[upstream]) as daemon,
        Relay(daemon.port) as downstream,
        miner(folder, downstream.port),
    ):
        wait_for(lambda: len(upstream.answers) >= RECORDED_SHARES, 90)
    save(name, downstream.transcripts, RECORDED_SHARES)
    return upstream.transcripts


def _record_all(folder):
    with kaspa_pool() as pool:
        _record("kaspa-miner", kaspa_miner, pool, ("--algorithm", pool.algorithm), folder / "kaspa")
    with zcash_pool() as pool:
        _record("nheqminer", nheqminer, pool, ("--algorithm", pool.algorithm), folder / "zcash")
    with dcrpool(folder) as pool:
        transcripts = _record("dcrpool-miner", dcrpool_miner, pool, SIMNET_FLAGS, folder / "decred")
        save("dcrpool", transcripts, RECORDED_SHARES)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        _record_all(Path(temporary))
