"""Real miners and the firmware of real rigs, each with a pool to mine for, on loopback.

A firmware's own stratum and header code is compiled for the host, and the CPU stands for its chips:

- cgminer-avalon: cgminer 4.13.6 with its Avalon 8 driver, and version rolling as on a Nano 3S
- esp-miner and esp-miner-2.14: the tasks of ESP-Miner 2.15.0 and 2.14.2, for V1 and V2
- nerdqaxe: NerdQAxe 1.0.38's messages and jobs, in a loop that follows its own
- nerdminer: NerdMiner 1.8.3's stratum and mining tasks

The whole programs are ethminer 0.19.0 and kawpowminer 1.2.4, on their CPU back ends, and Sia's
gominer 0.6.2 on OpenCL, without its author's fee. ASICs and ethminer take no difficulty that a CPU
can meet, so their difficulty one is built `EASE` times easier, and Assay and the pool are told so.

As a program, it records what each says to Assay and is told, in tests/vectors/peers:

python -m tests.peers.rigs [NAME]...
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tests.peers.v2_transcripts import V2Relay
from tests.support import wire
from tests.support.chain_peers import RECORDED_SHARES, WORKER
from tests.support.chain_pools import EtchashPool, EthProxyPool, KawPowPool
from tests.support.daemon import Served, wait_for
from tests.support.peers import running
from tests.support.pool import Pool
from tests.support.transcripts import Relay, save
from tests.support.v2 import v2_flags

EASE = 2**32
_NTIME = 1_750_000_000


def _coinbase_pool(algorithm, rules, difficulty, size):
    """Its first job and its extranonces never change, so that recorded shares stay good."""
    coinbase = wire.real_coinbase(4 + size)
    pool = Pool(difficulty, extranonce2_size=size, rules=rules, coinbase=coinbase)
    pool.flags = ("--algorithm", algorithm, "--multiplier", rules.multiplier)
    pool._random.seed(0)
    ntime = _NTIME.to_bytes(8, "little") if rules.sia else _NTIME.to_bytes(4)
    pool.job = pool.push_job()._replace(ntime=ntime.hex())
    return pool


def _prefix_pool(kind, difficulty, ease, size):
    """Its first job and its prefixes never change either."""
    pool = kind(difficulty, prefix_size=size)
    pool.flags = ("--algorithm", pool.algorithm, *(("--multiplier", ease) if ease > 1 else ()))
    pool.difficulty_one *= ease
    pool.next_prefix = b"\xa1" * size
    pool.push_job(bytes(range(32)).hex())
    return pool


class Rig(NamedTuple):
    command: str
    """With {port} and {worker}."""
    start_pool: Callable
    """It takes one of `sizes`."""
    sizes: tuple[int, ...] = (4, 8)
    """Of the pool's extranonce2, or else of its prefix. The first is the one recorded."""
    speaks_v2: bool = False

    @property
    def program(self):
        return self.command.split()[0]

    def serve(self, folder, pool, *flags):
        protocol = v2_flags(folder) if self.speaks_v2 else ()
        return Served(folder, *pool.flags, *protocol, *flags, pools=[pool])

    def run(self, folder, port):
        return running(folder, *self.command.format(port=port, worker=WORKER).split())


def _asic(command, channel=""):
    pool = partial(_coinbase_pool, "sha256d", wire.SHA256D._replace(multiplier=EASE), 512)
    return Rig(f"{command} {channel}", pool, speaks_v2=bool(channel))


def _ethminer(scheme, kind, size, program="ethminer", difficulty=128, ease=EASE):
    command = f"{program} --cpu --cp-devices 0 -P {scheme}://{{worker}}:x@127.0.0.1:{{port}}"
    return Rig(command, partial(_prefix_pool, kind, difficulty, ease), (size,))


RIGS = {
    "avalon": _asic("cgminer-avalon --url stratum+tcp://127.0.0.1:{port} --user {worker} --pass x"),
    "esp-miner": _asic("esp-miner {port} {worker}"),
    "esp-miner-extended": _asic("esp-miner {port} {worker}", "extended"),
    "esp-miner-standard": _asic("esp-miner {port} {worker}", "standard"),
    "esp-miner-2.14-extended": _asic("esp-miner-2.14 {port} {worker}", "extended"),
    "nerdqaxe": _asic("nerdqaxe {port} {worker}"),
    "nerdminer": Rig(
        "nerdminer {port} {worker}", partial(_coinbase_pool, "sha256d", wire.SHA256D, 2**-14)
    ),
    "gominer": Rig(
        "gominer -cpu -I 16 -url stratum+tcp://127.0.0.1:{port} -user {worker}",
        partial(_coinbase_pool, "sia", wire.SIA, 2**-12),
    ),
    # With this scheme it tries EthereumStratum/2.0.0, and then 1.0.0 on a second connection.
    "ethminer-ethereum-stratum": _ethminer("stratum", EtchashPool, 2),
    "ethminer-eth-proxy": _ethminer("stratum1+tcp", EthProxyPool, 0),
    "ethminer-ethash-stratum": _ethminer("stratum+tcp", EthProxyPool, 0),
    "kawpowminer": _ethminer("stratum+tcp", KawPowPool, 2, "kawpowminer", 2**-27, ease=1),
}


def _record(name, folder):
    rig = RIGS[name]
    with (
        rig.start_pool(rig.sizes[0]) as pool,
        rig.serve(folder, pool) as daemon,
        (V2Relay if rig.speaks_v2 else Relay)(daemon.port) as relay,
        rig.run(folder, relay.port),
    ):
        wait_for(lambda: pool.good >= RECORDED_SHARES, 90)
    save(name, relay.transcripts, RECORDED_SHARES)


if __name__ == "__main__":
    for name in sys.argv[1:] or RIGS:
        with tempfile.TemporaryDirectory() as temporary:
            _record(name, Path(temporary))
