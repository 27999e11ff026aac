"""Variable difficulty, in simulation and on the wire."""

import random

import numpy as np
import pytest

from assay_proxy.session.vardiff import Vardiff
from tests.support.daemon import wait_for
from tests.support.wire import ANY_HASH

INTERVAL = 5


def simulate(seed, start, ideal_at, seconds):
    """Each second's difficulty, for a miner whose right one is `ideal_at(second)`."""
    chance, vardiff, difficulty, history = np.random.default_rng(seed), Vardiff(), start, []
    for second in range(seconds):
        shares = chance.poisson(min(ideal_at(second) / difficulty / INTERVAL, 1e4))
        advice = vardiff.advise(difficulty, shares * difficulty, 1 / INTERVAL)
        if advice != difficulty:
            difficulty = advice
            vardiff.restart()
        history.append(difficulty)
    return history


def ideal_for(seed):
    return 2 ** random.Random(seed).uniform(-10, 22)


def test_it_converges_within_a_minute_from_a_cpu_to_a_container_of_asics():
    errors = [
        simulate(seed, 65536, lambda _, seed=seed: ideal_for(seed), 60)[-1] / ideal_for(seed)
        for seed in range(500)
    ]
    assert sum(1 / 4 < error < 4 for error in errors) >= 0.95 * len(errors)


def test_it_does_not_hunt():
    changes = 0
    for seed in range(50):
        history = simulate(seed, 65536, lambda _, seed=seed: ideal_for(seed), 4200)[600:]
        changes += np.count_nonzero(np.diff(history))
        assert 1 / 3 < np.median(history) / ideal_for(seed) < 3
    assert changes < 50, "fewer than one change in a miner's hour"


@pytest.mark.parametrize("factor", [1 / 100, 100])
def test_it_follows_a_change_of_hashrate(factor):
    history = simulate(1, 1024, lambda second: 1024 * (factor if second > 600 else 1), 780)
    assert 1 / 4 < history[-1] / (1024 * factor) < 4


def test_a_fast_miner_is_raised_on_new_work_and_loses_no_share(farm):
    pool = farm.pool(2**-24)
    settings = (
        "start_difficulty = 2e-10\nmin_difficulty = 2e-10\nmax_difficulty = 3.725290298461914e-9"
    )
    daemon = farm.serve(pools=[pool], config=settings)
    miner = farm.miner()
    first_job, late = miner.job, miner.find(below=2**-28)
    while miner.difficulty == ANY_HASH:
        assert miner.accepts()
    miner.call("mining.ping")
    assert miner.difficulty == 2**-28
    assert miner.job.id != first_job.id and miner.job.coinb1 != first_job.coinb1
    assert len(miner.pushed("mining.set_difficulty")) == len(miner.pushed("mining.notify")) == 2

    def credit(share):
        before = daemon.metric("assay_work_total")
        assert miner.accepts(share)
        return daemon.metric("assay_work_total") - before

    assert credit(late) == pytest.approx(ANY_HASH, rel=1e-3, abs=0)
    assert credit(miner.find(below=2**-28)) == 0
    assert credit(miner.find(2**-24)) == pytest.approx(2**-28, rel=1e-3, abs=0)
    wait_for(lambda: pool.good)
    assert pool.bad == 0


def test_hints_are_followed_within_the_ports_range_and_the_pools_difficulty(farm):
    pool = farm.pool(1024)
    farm.serve(pools=[pool], config="min_difficulty = 0.5\nshare_interval = 1000")
    for password, expected in [
        ("x", 1024),
        ("d=8", 8),
        ("x,D=0.75", 0.75),
        ("c=BTC;d=16", 16),
        ("decred=4", 1024),
        ("d=0.001", 0.5),
        ("d=1e9", 1024),
        ("d=nan", 1024),
        ("d=2,md=64", 64),
    ]:
        assert farm.miner(password=password).difficulty == expected, password

    before = farm.miner(None)
    before.call("mining.suggest_target", f"{0xFFFF << 206:064x}")
    before.call("mining.subscribe")
    before.call("mining.authorize", "rig", "x")
    before.next_job()
    assert before.difficulty == 4

    after = farm.miner()
    after.call("mining.suggest_difficulty", 32)
    after.next_job()
    assert after.difficulty == 32
    pool.set_difficulty(2)
    pool.push_job()
    after.next_job()
    assert after.difficulty == 2


def test_a_fixed_difficulty_ignores_hints(shared_farm):
    assert shared_farm.miner(password="d=1e-12").difficulty == 2**-30


def test_with_no_range_set_a_hint_cannot_make_shares_free(farm):
    farm.serve(pools=[farm.pool(1)])
    assert farm.miner(password="d=1e-300").difficulty == 2**-14
    assert farm.miner(password="d=0.00015").difficulty == 0.00015
