"""Real miners and firmware, with the daemon. test_rigs_recorded.py needs none of them."""

from contextlib import contextmanager

import pytest

from tests.peers.rigs import RIGS
from tests.support.daemon import wait_for
from tests.support.programs import peer

SHARES = 5


def wait_for_more_shares(pool):
    wanted = pool.good + SHARES
    wait_for(lambda: pool.good >= wanted, 60)


@contextmanager
def mining(rig, size, folder):
    """The pool, once it has shares. A new block may make some stale, but none may be wrong."""
    peer(rig.program)
    with rig.start_pool(size) as pool, rig.serve(folder, pool) as daemon:
        with rig.run(folder, daemon.port):
            wait_for_more_shares(pool)
            yield pool
        assert set(pool.verdicts) <= {"good", "stale"}
        # ESP-Miner 2.15 may hash its first extranonce2 twice, when its first job comes at once.
        excused = ("accepted", "stale", *(["duplicate"] if rig.program == "esp-miner" else []))
        counts = [daemon.metric("assay_shares_total", verdict=it) for it in excused]
        assert daemon.metric("assay_shares_total") == sum(counts)


@pytest.mark.parametrize(
    ("name", "size"), [(name, size) for name, rig in RIGS.items() for size in rig.sizes]
)
def test_a_rig_mines_with_no_reject_and_follows_a_new_block(tmp_path, name, size):
    with mining(RIGS[name], size, tmp_path) as pool:
        pool.push_job()
        wait_for_more_shares(pool)


@pytest.mark.parametrize("name", RIGS)
def test_a_rig_follows_the_last_of_several_jobs_that_come_together(tmp_path, name):
    # ethminer and kawpowminer take only the first job in each read of their socket.
    rig = RIGS[name]
    with mining(rig, rig.sizes[0], tmp_path) as pool:
        for burst in (2, 5, 10):
            for _ in range(burst):
                pool.push_job()
            wait_for_more_shares(pool)
