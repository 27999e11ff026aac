"""Faulty miners of the chains with no coinbase: the daemon's findings, and its transcripts."""

import pytest

from assay_validator.replay import explain
from tests.miner.running import mining, until
from tests.proxy.chains.conftest import ChainFarm
from tests.support import chain_miners as miners
from tests.support import chain_pools as pools
from tests.support.daemon import wait_for
from tests.support.vectors import HEADERS

PASSWORD = "open-sesame"
HASHES = {
    pools.KaspaPool: 2**16,
    pools.DecredPool: 2**18,
    pools.EthProxyPool: 2,
    pools.KawPowPool: 2,
}


@pytest.fixture(scope="module")
def farm_of(tmp_path_factory):
    """One daemon for each kind of pool, started when it is first asked for."""
    farms = {}

    def farm_of(kind):
        if kind not in farms:
            farm = farms[kind] = ChainFarm(tmp_path_factory.mktemp("farm"))
            farm.upstream = farm.pool_of(kind, kind.difficulty_one * HASHES[kind] / 2**256)
            farm.serve_for(farm.upstream, flags=["--record", "*"])
        return farms[kind]

    yield farm_of
    for farm in farms.values():
        farm.close()


def findings_about(daemon, worker):
    return [it for it in daemon.api("findings")["findings"] if it["worker"] == worker]


def transcript_of(daemon, worker):
    paths = (daemon.data_dir / "transcripts").glob(f"*Z-{worker}-*")
    return "".join(path.read_text() for path in paths)


def causes_explained(daemon, worker):
    text = transcript_of(daemon, worker)
    return [finding.cause for finding in explain(text.splitlines()).findings]


@pytest.mark.parametrize(
    ("kind", "fault", "cause", "words"),
    [
        (pools.KaspaPool, "nonce-prefix", "extranonce", "do not begin with the prefix"),
        (pools.DecredPool, "blake256", "algorithm", "BLAKE-256"),
        (pools.KawPowPool, "wrong-epoch", "epoch", "an epoch ahead"),
        (pools.KawPowPool, "algorithm-ethash", "algorithm", "ethash, not kawpow"),
    ],
)
async def test_a_fault_is_named_live_and_in_its_transcript(farm_of, kind, fault, cause, words):
    farm = farm_of(kind)
    daemon = farm.daemon
    async with mining(daemon, algorithm=kind.algorithm, fault=fault, user=fault) as miner:
        await until(lambda: words in miner.counters.last_reject)
    assert cause in [finding["cause"] for finding in findings_about(daemon, fault)]
    assert daemon.metric("assay_mismatches", cause=cause) >= 1
    wait_for(lambda: words in transcript_of(daemon, fault))
    assert cause in causes_explained(daemon, fault)


def test_an_eth_proxy_miner_is_recorded_without_its_password(farm_of):
    class WithPassword(miners.EthProxyMiner):
        def _log_in(self, follows):
            return self.call("eth_submitLogin", "account", PASSWORD, worker="rig")

    farm = farm_of(pools.EthProxyPool)
    miner = farm.miner_of(WithPassword)
    assert miner.accepts()
    nonce, header_hash, mix = miner.find()
    assert not miner.accepts([nonce, header_hash, bytes.fromhex(mix[2:])[::-1].hex()])
    (finding,) = wait_for(lambda: findings_about(farm.daemon, "account.rig"))
    assert finding["cause"] == "byte-order"

    wait_for(lambda: "invalid proof" in transcript_of(farm.daemon, "account.rig"))
    text = transcript_of(farm.daemon, "account.rig")
    assert PASSWORD not in text + farm.daemon.log
    explanation = explain(text.splitlines())
    assert (explanation.algorithm, explanation.good) == ("etchash", 1)
    assert [(it.worker, it.cause) for it in explanation.findings] == [("account.rig", "byte-order")]


def test_one_solution_names_another_coin_in_its_own_rejection(farm):
    header = bytes.fromhex(HEADERS["equihash-BitcoinZ"][0]["header"])
    pool = farm.pool_of(pools.ZcashPool, prefix_size=20)
    pool.next_prefix = header[108:128]
    pool.push_job(header[:108])
    daemon = farm.serve_for(pool)
    miner = farm.miner_of(miners.ZcashMiner)
    start = [miner.worker, miner.job[0], miner.job[5], header[128:140].hex()]
    assert "BitcoinZ's personalisation" in miner.submit([*start, header[140:].hex()])["error"][1]
    errors = [miner.submit([*start, "64" + "ab" * 100])["error"][1] for _ in range(4)]
    assert "which is another coin's" in errors[-1]
    named = {finding["miner_algorithm"] for finding in findings_about(daemon, miner.worker)}
    assert named == {"equihash-BitcoinZ", "equihash-144-5"}
