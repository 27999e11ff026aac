"""Unmodified cpuminer, through the proxy. test_cpuminer_shares.py replays what it sent."""

import pytest

from assay_kernels import ALGORITHMS, siblings_of
from tests.miner.running import rules_of
from tests.support.cpuminer import FLAGS, mining, quick_difficulty
from tests.support.daemon import Served, wait_for
from tests.support.pool import Pool
from tests.support.programs import peer

each_algorithm = pytest.mark.parametrize(
    ("program", "name"), [(program, name) for program, its in FLAGS.items() for name in its]
)


@each_algorithm
def test_it_mines_with_no_reject(program, name, tmp_path):
    peer(program)
    with (
        Pool(quick_difficulty(name), rules=rules_of(name)) as pool,
        Served(tmp_path, "--algorithm", name, pools=[pool]) as daemon,
    ):
        with mining(program, FLAGS[program][name], daemon.url):
            wait_for(lambda: len(pool.shares) >= 10, 90)
        accepted = daemon.metric("assay_shares_total", verdict="accepted")
        assert (pool.bad, daemon.metric("assay_shares_total") - accepted) == (0, 0)


@pytest.mark.parametrize("name", [name for name, it in ALGORITHMS.items() if siblings_of(it)])
def test_a_wrong_algorithm_is_named_for_each_sibling(name, tmp_path):
    programs = {
        sibling.name: peer(program) and program
        for program in reversed(FLAGS)
        for sibling in siblings_of(ALGORITHMS[name])
        if sibling.name in FLAGS[program]
    }
    with Pool(1000) as pool, Served(tmp_path, "--algorithm", name, pools=[pool]) as daemon:
        for wrong, program in programs.items():
            pool.set_difficulty(quick_difficulty(wrong))
            pool.push_job()

            def named(wrong=wrong):
                return [it for it in daemon.api("findings")["findings"] if it["worker"] == wrong]

            with mining(program, FLAGS[program][wrong], daemon.url, worker=wrong):
                (finding,) = wait_for(named, 90)
            assert (finding["cause"], finding["miner_algorithm"]) == ("algorithm", wrong)
