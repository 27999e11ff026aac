"""Shares of each chain, from a miner through the daemon to a pool that checks them."""

import pytest

from tests.support import chain_miners as miners
from tests.support import chain_pools as pools
from tests.support.daemon import wait_for
from tests.support.vectors import HEADERS

ADDRESS = "0x" + "ab" * 20


def one_in(pool_kind, hashes):
    """The difficulty that one in so many hashes meets."""
    return pool_kind.difficulty_one * hashes / 2**256


@pytest.mark.parametrize(
    ("miner_kind", "pool_kind", "prefix_size", "connections"),
    [
        (miners.KaspaMiner, pools.KaspaPool, 0, 1),
        (miners.KaspaMiner, pools.KaspaPool, 2, 3),
        (miners.DecredMiner, pools.DecredPool, 4, 1),
        (miners.EtchashMiner, pools.EtchashPool, 2, 1),
        (miners.EtchashMiner, pools.EthProxyPool, 0, 1),
        (miners.EthProxyMiner, pools.EthProxyPool, 0, 4),
        (miners.KawPowMiner, pools.KawPowPool, 2, 1),
        (miners.KawPowMiner, pools.KawPowPool, 3, 3),
    ],
)
def test_every_good_share_arrives_once_and_no_bad_one(
    farm, miner_kind, pool_kind, prefix_size, connections
):
    difficulty = one_in(pool_kind, 4)
    pool = farm.pool_of(pool_kind, difficulty, prefix_size=prefix_size)
    daemon = farm.serve_for(pool)
    rigs = []
    for number in range(3):
        if miner_kind is miners.EthProxyMiner:
            pool.push_job()  # With no prefix, each of these would find the same shares.
        rigs.append(farm.miner_of(miner_kind, f"farm.rig{number}"))
        share = rigs[-1].find()
        assert rigs[-1].accepts(share)
        assert rigs[-1].submit(share)["error"][0] == 22
        assert rigs[-1].submit(rigs[-1].find(misses=True))["error"][0] == 23
    assert len(pool.sessions) == connections
    wait_for(lambda: pool.good == 3)
    assert pool.bad == 0
    assert daemon.metric("assay_shares_total", verdict="accepted") == 3
    work = daemon.metric("assay_work_total")
    assert work == pytest.approx(3 * difficulty)


def test_zcash_takes_a_solution_and_refuses_a_hash_without_one(farm):
    header = bytes.fromhex(HEADERS["equihash"][0]["header"])
    pool = farm.pool_of(pools.ZcashPool, prefix_size=20)
    pool.next_prefix = header[108:128]
    pool.push_job(header[:108])
    daemon = farm.serve_for(pool)
    miner = farm.miner_of(miners.ZcashMiner)
    assert "".join(miner.job[1:7]) + miner.prefix == header[:128].hex()

    start = [miner.worker, miner.job[0], miner.job[5], header[128:140].hex()]
    swapped = header[140:143] + header[815:] + header[143:815]
    assert "indices out of order" in miner.submit([*start, swapped.hex()])["error"][1]
    assert "Equihash 144,5" in miner.submit([*start, "64" + "ab" * 100])["error"][1]
    assert miner.accepts([*start, header[140:].hex().upper()])
    wait_for(lambda: pool.good == 1)
    assert (pool.bad, daemon.metric("assay_shares_total", verdict="invalid-proof")) == (0, 1)


def test_a_claimed_mix_is_not_trusted_and_a_nonce_must_have_its_prefix(farm):
    pool = farm.pool_of(pools.KawPowPool)
    daemon = farm.serve_for(pool)
    miner = farm.miner_of(miners.KawPowMiner)
    worker, job_id, nonce, header_hash, mix = share = miner.find()
    assert "mix" in miner.submit([*share[:4], "0x" + "ab" * 32])["error"][1]
    assert "mix" in miner.submit([*share[:4], "0x" + "00" * 32])["error"][1]
    assert "header_hash" in miner.submit([worker, job_id, nonce, mix, mix])["error"][1]
    outside = [worker, job_id, "0xffff" + nonce[6:], header_hash, mix]
    assert f"lacks the prefix {miner.prefix}" in miner.submit(outside)["error"][1]
    assert miner.accepts(share)
    wait_for(lambda: pool.good == 1)
    assert (pool.bad, daemon.metric("assay_shares_total", verdict="nonce-prefix")) == (0, 1)


def test_each_of_kaspas_miners_is_spoken_to_as_its_bridge_would(farm):
    pool = farm.pool_of(pools.KaspaPool, 3 * 2**-33, prefix_size=0)
    farm.serve_for(pool)
    agents = ("lolMiner 1.88", "kaspa-miner/0.2.1", "BzMiner/v21", "IceRiverMiner-v1.1", "GodMiner")
    most, own, bz, iceriver, bitmain = rigs = [
        farm.miner_of(miners.KaspaMiner, agent=agent) for agent in agents
    ]
    methods = [message.get("method") for message in most.heard]
    assert methods[2:] == ["mining.set_extranonce", "mining.set_difficulty", "mining.notify"]
    assert most.subscription == [True, "EthereumStratum/1.0.0"]
    assert most.pushed("mining.set_extranonce") == [[most.prefix]]
    assert own.pushed("mining.set_extranonce") == [[own.prefix, 6]]
    assert bitmain.subscription == [None, bitmain.prefix, 6]
    assert bz.job[1] == iceriver.job[1] == pool.content.hex()
    assert iceriver.heard[-1].keys() == {"method", "params"}
    assert (most.difficulty, iceriver.difficulty) == (3 * 2**-33, 2**-32)
    assert sorted(len(rig.prefix) for rig in rigs) == [4] * 5
    assert len({rig.prefix for rig in rigs}) == 5

    assert all(rig.accepts() for rig in rigs)
    worker, job_id, nonce = most.find()
    assert most.accepts([worker, int(job_id), "0x" + nonce[4:].lstrip("0")])
    worker, job_id, nonce = most.find()
    assert most.accepts([worker, job_id, "", "", nonce.upper()])


def test_on_an_unsplit_port_a_prefix_that_comes_after_the_login_is_passed_on(farm):
    pool = farm.pool_of(pools.KaspaPool)
    farm.serve_for(pool, config="unsplit = true")
    miner = farm.miner_of(miners.KaspaMiner, agent="GodMiner")
    assert miner.prefix == pool.sessions[0].prefix
    assert miner.accepts()
    wait_for(lambda: pool.good == 1)


def test_a_kaspa_share_may_be_hundreds_of_jobs_old(farm):
    pool = farm.pool_of(pools.KaspaPool)
    farm.serve_for(pool)
    miner = farm.miner_of(miners.KaspaMiner)
    first = miner.job
    for _ in range(299):
        pool.push_job()
        miner.next_job()
    assert miner.accepts(miner.find(job=first))
    pool.push_job()
    miner.next_job()
    assert miner.submit(miner.find(job=first))["error"][0] == 21


def test_decreds_own_miners_get_the_pools_extranonce_whole_and_a_whole_difficulty(farm):
    pool = farm.pool_of(pools.DecredPool, 17.5)
    farm.serve_for(pool)
    other = farm.miner_of(miners.DecredMiner)
    own = farm.miner_of(miners.DecredMiner, agent="decred-gominer/2.1.0")
    shared, dedicated = pool.sessions
    assert other.subscription[1:] == [shared.prefix + "00", 3]
    assert own.subscription[1:] == [dedicated.prefix, 4]
    assert own.pushed("mining.set_difficulty") == [[17]]
    assert shared.agent == "decred-gominer/2.1.0"
    assert own.submit(own.find(misses=True))["result"] is False


def test_an_eth_proxy_miner_may_ask_for_work_and_report_its_rate(farm):
    pool = farm.pool_of(pools.EthProxyPool)
    daemon = farm.serve_for(pool, flags=["--user", f"{ADDRESS}.{{worker}}"])
    wait_for(lambda: "upstream is up" in daemon.log)  # From here on the pool's dialect is known.
    miner = farm.miner_of(miners.EthProxyMiner, "farm.rig7")
    assert miner.call("eth_getWork")["result"][:2] == [f"0x{pool.content}", f"0x{pools.ZERO_SEED}"]
    assert miner.call("eth_submitHashrate", "0x1", "0x2")["result"] is True
    assert miner.accepts()
    assert wait_for(lambda: pool.shares)[0].user == f"{ADDRESS}.rig7"
    assert pool.requests.count("mining.subscribe") == 1


def test_an_eth_proxy_miner_is_told_why_it_cannot_have_a_pool_with_a_prefix(farm):
    farm.serve_for(farm.pool_of(pools.EtchashPool))
    miner = farm.miner_of(miners.EthProxyMiner, waits=False)
    # Only with the first miner's login does Assay learn that the pool has no other dialect.
    miner.wait_until_closed()
    assert "use EthereumStratum" in miner.heard[-1]["error"][1]
    miner = farm.miner_of(miners.EthProxyMiner, waits=False)
    assert "use EthereumStratum" in miner.login_reply["error"][1]


@pytest.mark.parametrize(
    ("miner_kind", "job", "words"),
    [
        (miners.EtchashMiner, ["9", "ab" * 32, "cd" * 32, True], "is not the seed"),
        (miners.KawPowMiner, ["9", "cd" * 32, "00" * 32, "ff" * 32, True, 2**40, "1b"], "height"),
    ],
)
def test_an_absurd_job_is_refused_and_the_last_stays_good(farm, miner_kind, job, words):
    pool = farm.pool_of(miner_kind.pool)
    daemon = farm.serve_for(pool)
    miner = farm.miner_of(miner_kind)
    pool.send_raw(pools.line(id=None, method="mining.notify", params=job))
    wait_for(lambda: words in daemon.log)
    assert miner.accepts()
