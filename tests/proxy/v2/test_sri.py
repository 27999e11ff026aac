"""Assay with the Stratum Reference Implementation's own programs, and cpuminer."""

from types import SimpleNamespace

import pytest

from tests.proxy.node.test_real_merge import cpuminer
from tests.support.daemon import Served, wait_for
from tests.support.pool import Pool
from tests.support.programs import peer
from tests.support.sri import sri_miner, sri_pool, sri_translator
from tests.support.v2 import v2_flags, v2_url
from tests.support.wire import real_coinbase

DIFFICULTY = 2**-12


def test_cpuminer_mines_through_assay_on_sris_pool(tmp_path):
    with (
        sri_pool(tmp_path, shares_per_minute=6e7) as pool,
        Served(tmp_path, "--upstream", v2_url(pool.port)) as daemon,
        cpuminer(daemon, "rig"),
    ):
        wait_for(lambda: daemon.metric("assay_upstream_shares_total", outcome="accepted") >= 20, 90)
        assert daemon.metric("assay_upstream_shares_total", outcome="rejected") == 0
        assert daemon.metric("assay_upstream_shares_total", outcome="unanswered") == 0


@pytest.mark.parametrize("aggregate", [False, True])
def test_cpuminer_mines_through_sris_translator_on_assay(tmp_path, aggregate):
    peer("translator_sv2")
    flags, config = v2_flags(tmp_path), "extranonce2_size = 6"
    with (
        Pool(DIFFICULTY, coinbase=real_coinbase(12)) as pool,
        Served(tmp_path, *flags, pools=[pool], config=config) as daemon,
        sri_translator(tmp_path, daemon.port, aggregate=aggregate) as translator,
        cpuminer(SimpleNamespace(url=f"stratum+tcp://127.0.0.1:{translator.port}"), "rig"),
    ):
        wait_for(lambda: pool.good >= 10, 90)
        pool.push_job()
        wait_for(lambda: pool.good >= 20, 90)
        assert daemon.metric("assay_shares_total", verdict="low-difficulty") == 0
    assert set(pool.verdicts) <= {"good", "stale"}


def test_sris_standard_channel_miner_mines_on_assay(tmp_path):
    peer("mining_device")
    with (
        Pool(DIFFICULTY) as pool,
        Served(tmp_path, *v2_flags(tmp_path), pools=[pool]) as daemon,
        sri_miner(tmp_path, daemon.port),
    ):
        wait_for(lambda: pool.good >= 10, 90)
        pool.push_job()
        wait_for(lambda: pool.good >= 20, 90)
        assert daemon.metric("assay_shares_total", verdict="low-difficulty") == 0
    assert set(pool.verdicts) <= {"good", "stale"}
