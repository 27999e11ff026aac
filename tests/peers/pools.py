"""The table of real pools, and the mining that is done at each through the daemon.

As a program, it records what Assay and each pool say, in tests/vectors/peers:

python -m tests.peers.pools [NAME ...]
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from tests.peers import pool_programs as programs
from tests.peers.pool_nodes import BitcoinNode, EthereumNode, KaspaNode, RavencoinNode, ZcashNode
from tests.proxy.conftest import Farm
from tests.support import wire
from tests.support.chain_miners import (
    EtchashMiner,
    EthProxyMiner,
    KaspaMiner,
    KawPowMiner,
    ZcashMiner,
)
from tests.support.chain_pools import hashed
from tests.support.daemon import wait_for
from tests.support.miner import ScriptedMiner
from tests.support.programs import peer
from tests.support.transcripts import Relay, save


class BitcoinMiner(ScriptedMiner):
    """As with the other chains' miners, a share's params begin with the worker's name."""

    submit_method = "mining.submit"
    rolled_bits = None

    def find(self):
        return [self.worker, *super().find(bits=self.rolled_bits)]

    def submit(self, share=None):
        return self.call(self.submit_method, *(share or self.find()))


class RollingMiner(BitcoinMiner):
    rolled_bits = 0x00A02000

    def __init__(self, port, worker):
        super().__init__(port, worker, version_mask="1fffe000")


class SiaMiner(BitcoinMiner):
    def __init__(self, port, worker):
        super().__init__(port, worker, rules=wire.SIA)


class SolvingMiner(ZcashMiner):
    def solve(self, header):
        """Each solution comes after its length."""
        solutions = subprocess.check_output([peer("equihash-solve"), header], text=True)
        return [f"fd4005{it}" for it in solutions.split()]

    def find(self):
        job_id, ntime = self.job[0], self.job[5]
        for number in islice(self._counter, 100):
            nonce2 = self._suffix(number, 32)
            header = "".join([*self.job[1:7], self.prefix, nonce2])
            for proof in self.solve(header):
                value, fault = hashed("equihash", bytes.fromhex(header + proof))
                if fault == b"\0" and value <= self.target:
                    return [self.worker, job_id, ntime, nonce2, proof]
        raise AssertionError("no solution fits the job")


class Chain(NamedTuple):
    algorithm: str
    address: str
    node: type


class RealPool(NamedTuple):
    chain: Chain
    start: Callable
    miners: tuple[type, ...]
    can_be_replayed: bool = True
    """It cannot be if Assay must choose the miners' prefixes, which it does at random."""


BITCOIN = Chain("sha256d", programs.BITCOIN_ADDRESS, BitcoinNode)
SIA = Chain("sia", programs.SIA_ADDRESS, BitcoinNode)
KASPA = Chain("kheavyhash", programs.KASPA_ADDRESS, KaspaNode)
ETHEREUM_CLASSIC = Chain("etchash", programs.ETHEREUM_ADDRESS, EthereumNode)
ZCASH = Chain("equihash", programs.ZCASH_ADDRESS, ZcashNode)
RAVENCOIN = Chain("kawpow", programs.RAVENCOIN_ADDRESS, RavencoinNode)

POOLS = {
    "ckpool": RealPool(BITCOIN, programs.ckpool, (RollingMiner, BitcoinMiner)),
    "ckpool-solo": RealPool(BITCOIN, programs.ckpool_solo, (RollingMiner, BitcoinMiner)),
    "public-pool": RealPool(BITCOIN, programs.public_pool, (RollingMiner, BitcoinMiner)),
    "scprime": RealPool(SIA, programs.scprime_pool, (SiaMiner,) * 2),
    "kaspa-bridge": RealPool(
        KASPA, partial(programs.kaspa_bridge, prefix_size=2), (KaspaMiner,) * 2
    ),
    "kaspa-bridge-no-prefix": RealPool(KASPA, programs.kaspa_bridge, (KaspaMiner,) * 2, False),
    "open-etc-pool": RealPool(ETHEREUM_CLASSIC, programs.open_etc_pool, (EthProxyMiner,)),
    "open-etc-pool-translated": RealPool(
        ETHEREUM_CLASSIC, programs.open_etc_pool, (EtchashMiner,) * 2, False
    ),
    "core-pool": RealPool(ETHEREUM_CLASSIC, programs.core_pool, (EtchashMiner,) * 2),
    "core-pool-eth-proxy": RealPool(
        ETHEREUM_CLASSIC, programs.core_pool, (EthProxyMiner, EtchashMiner)
    ),
    "s-nomp": RealPool(ZCASH, programs.s_nomp, (SolvingMiner,) * 2),
    "kawpow-stratum-pool": RealPool(RAVENCOIN, programs.kawpow_pool, (KawPowMiner,) * 2),
}
RECORDED = {name: pool for name, pool in POOLS.items() if pool.can_be_replayed}


@contextmanager
def started(pool, folder):
    """The real pool's process, with its `node`."""
    with pool.chain.node() as node, pool.start(folder, node) as process:
        process.node = node
        try:
            yield process
        finally:
            # Shown only if the test has failed.
            print(process.log.read_text()[-5000:])


def serve(farm, pool, port, name="farm"):
    """With default settings. Returns the relay before the pool, and miners that hold a job."""
    relay = farm.enter_context(Relay(port))
    chain = pool.chain
    daemon = farm.serve(
        "--algorithm", chain.algorithm, "--user", f"{chain.address}.{name}", pools=[relay]
    )
    wait_for(lambda: daemon.metric("assay_upstream_up"))
    return relay, [
        farm.enter_context(kind(daemon.port, f"farm.rig{number}"))
        for number, kind in enumerate(pool.miners)
    ]


def mine_two_blocks(farm, pool, port, node=None):
    """Every miner finds a share, and another after the next block. Returns the pool's relay."""
    relay, miners = serve(farm, pool, port)

    def submit_one_each():
        for miner in miners:
            answered = len(relay.answers)
            assert miner.accepts()
            wait_for(lambda count=answered: len(relay.answers) > count)

    first_jobs = [miner.job for miner in miners]
    submit_one_each()
    if node:
        node.height += 1
    for miner, job in zip(miners, first_jobs, strict=True):
        while _hashes_in(miner.job) == _hashes_in(job):
            miner.next_job()
    submit_one_each()
    assert_accepted(farm, relay, 2 * len(miners))
    return relay


def _hashes_in(job):
    """In every dialect, one that changes with the block is among the first three members."""
    return [it for it in job[:3] if len(str(it)) >= 64]


def assert_accepted(farm, relay, count):
    """The pool said so, and Assay understood it."""
    wait_for(lambda: len(relay.answers) >= count)
    assert [(it["result"], it.get("error")) for it in relay.answers] == [(True, None)] * count
    wait_for(lambda: farm.daemon.metric("assay_upstream_shares_total", outcome="accepted") == count)


def _record(name, folder):
    pool = POOLS[name]
    with started(pool, folder) as process, Farm(folder) as farm:
        save(name, mine_two_blocks(farm, pool, process.port, process.node).transcripts)


if __name__ == "__main__":
    for chosen in sys.argv[1:] or RECORDED:
        with tempfile.TemporaryDirectory() as temporary:
            _record(chosen, Path(temporary))
