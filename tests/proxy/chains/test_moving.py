"""With no coinbase: new work, new difficulties, other pools and other routes."""

import socket
from functools import partial

import pytest

from tests.support import chain_miners as miners
from tests.support import chain_pools as pools
from tests.support.daemon import wait_for

ROUTES = """
[[port]]
listen = "127.0.0.1:{{port}}"
algorithm = "{own.algorithm}"
upstream = "{own.url}"
user = "farm"

[[port.route]]
name = "acme"
workers = ["acme.*"]
upstream = "{acme.url}"
user = "acme"
{more}
"""


def serve_routes(farm, kind, more="", **options):
    own, acme = (farm.pool_of(kind, **options) for _ in range(2))
    farm.serve(config=ROUTES.format(own=own, acme=acme, more=more), stratum=False)
    return own, acme


def test_no_miner_is_sent_the_same_work_twice(farm):
    pool = farm.pool_of(pools.EtchashPool, 2**-32, prefix_size=2)
    farm.serve_for(pool)
    with miners.EtchashMiner(farm.daemon.port) as gone:
        assert gone.accepts()
    miner = farm.miner_of(miners.EtchashMiner)
    assert miner.prefix != gone.prefix

    pool.send_raw(pools.line(id=None, method="mining.set_difficulty", params=[2**-33]))
    pool.push_job(pool.content)
    # Shares take the id under which the pool last sent their work.
    wait_for(lambda: miner.accepts() and wait_for(lambda: pool.shares)[-1].params[1] == pool.job_id)
    pool.push_job()
    miner.next_job()
    assert [job[2] for job in miner.pushed("mining.notify")] == [gone.job[2], pool.content]
    assert miner.pushed("mining.set_difficulty") == [[2**-32], [2**-33]]


def test_a_miner_keeps_its_job_if_the_pool_comes_back_with_the_same(farm):
    pool = farm.pool_of(pools.KaspaPool, prefix_size=0)
    daemon = farm.serve_for(pool)
    miner = farm.miner_of(miners.KaspaMiner)
    pool.sessions[0].sock.shutdown(socket.SHUT_RDWR)
    wait_for(lambda: daemon.log.count("upstream is up") == 2)
    assert miner.accepts()
    wait_for(lambda: pool.good == 1)
    assert len(miner.pushed("mining.notify")) == 1


def test_processes_keep_their_miners_apart_on_a_pool_that_gives_no_prefix(farm):
    pool = farm.pool_of(pools.EthProxyPool)
    farm.serve_for(pool, flags=["--workers", 2])
    rigs = [farm.miner_of(miners.EtchashMiner) for _ in range(20)]
    assert {rig.job[2] for rig in rigs} == {pool.content}
    assert len({rig.prefix for rig in rigs}) == 20


def test_variable_difficulty_comes_with_the_next_job(farm):
    pool = farm.pool_of(pools.KaspaPool, 1, prefix_size=1)
    farm.serve_for(pool, config=f"start_difficulty = {2**-33}\nshare_interval = 1")
    miner = farm.miner_of(miners.KaspaMiner)

    def is_raised():
        assert all(miner.accepts() for _ in range(20))
        pool.push_job()
        miner.next_job()
        return miner.difficulty > 2**-33

    wait_for(is_raised)
    contents = [str(job[1:]) for job in miner.pushed("mining.notify")]
    assert len(set(contents)) == len(contents)


def test_on_failover_a_miner_is_told_its_new_prefix_or_connects_anew(farm):
    first, backup = (farm.pool_of(pools.KawPowPool) for _ in range(2))
    backup.next_prefix = b"\xee\xee"
    farm.serve_for(first, backup)
    follower = farm.miner_of(miners.KawPowMiner, follows=True)
    others = [
        farm.miner_of(miners.KawPowMiner),
        farm.miner_of(miners.KawPowMiner, agent="kawpowminer/1.2.4", follows=True),
    ]
    first.close()
    for other in others:
        other.wait_until_closed()
    assert follower.next_job()[1] == backup.content
    assert follower.accepts() and farm.miner_of(miners.KawPowMiner).accepts()
    wait_for(lambda: backup.good == 2)
    assert backup.bad == 0


@pytest.mark.parametrize(
    ("kind", "prefix_size", "follows"),
    [
        (miners.KaspaMiner, 2, False),
        (miners.EtchashMiner, 2, True),
        (miners.EthProxyMiner, 0, False),
    ],
)
def test_a_login_takes_a_miner_to_its_route_before_any_job(farm, kind, prefix_size, follows):
    own, acme = serve_routes(farm, kind.pool, prefix_size=prefix_size)
    for name in ("acme.1", "farm.1", "acme.2"):
        if kind is miners.EthProxyMiner:
            acme.push_job()
        miner = farm.miner_of(kind, name, follows=follows)
        assert miner.accepts()
        assert len(miner.pushed("mining.notify")) <= 1
    wait_for(lambda: (own.good, acme.good) == (1, 2))
    assert own.bad == acme.bad == 0


def test_a_miner_that_cannot_change_its_extranonce_finds_its_route_on_returning(farm):
    own, acme = serve_routes(farm, pools.DecredPool)
    first = farm.miner_of(miners.DecredMiner, "acme.1", waits=False)
    first.wait_until_closed()
    assert first.job is None
    assert farm.miner_of(miners.DecredMiner, "acme.1").accepts()
    assert farm.miner_of(miners.DecredMiner, "farm.1").accepts()
    wait_for(lambda: (own.good, acme.good) == (1, 1))


def test_a_split_moves_the_miners_that_can_follow_and_has_the_others_reconnect(farm):
    own, acme = serve_routes(farm, pools.KaspaPool, "split = { default = 1.0 }", prefix_size=1)
    follower = farm.miner_of(miners.KaspaMiner, "acme.follower", follows=True)
    wait_for(lambda: follower.accepts() and own.good)
    fixed = partial(farm.miner_of, miners.KaspaMiner, "acme.fixed", agent="IceRiverMiner-v1.1")
    first, before = fixed(), acme.good
    assert first.accepts()
    first.wait_until_closed()
    assert acme.good == before + 1
    before = own.good
    assert fixed().accepts()
    wait_for(lambda: own.good > before)
    assert own.bad == acme.bad == 0


@pytest.mark.parametrize("kind", [miners.KaspaMiner, miners.EthProxyMiner])
def test_an_upgrade_keeps_the_miner_its_dialect_and_its_pool(farm, kind):
    pool = farm.pool_of(kind.pool)
    daemon = farm.serve_for(pool)
    miner = farm.miner_of(kind, agent="BzMiner/v21")
    share, sessions = miner.find(), pool.sessions
    assert miner.accepts(share)
    daemon.upgrade()
    assert miner.submit(share)["error"][0] == 22
    assert miner.accepts()
    form = len(miner.job)
    pool.push_job()
    assert len(miner.next_job()) == form and miner.accepts()
    wait_for(lambda: pool.good == 3)
    assert pool.sessions == sessions
