"""Churns connections, worker names, jobs and pools, and prints the daemon's memory each minute.

python -m tests.soak [MINUTES]
"""

import contextlib
import itertools
import random
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

from tests.support.daemon import Served
from tests.support.miner import ScriptedMiner
from tests.support.pool import Pool
from tests.support.wire import ANY_HASH

MINERS = 200
JOINS_A_SECOND = 50
# Lowered so that the list of workers is full early in the run, as it would be after months.
CONFIG = f"""
start_difficulty = {ANY_HASH}
min_difficulty = {ANY_HASH}
max_difficulty = {2**-30}
failback_delay = 1
limits.workers = 2000
"""


def one_second(daemon, miners, names, chance):
    for _ in range(JOINS_A_SECOND):
        miners.append(ScriptedMiner(daemon.port, next(names), version_mask="ffffffff"))
        if len(miners) > MINERS:
            miners.popleft().__exit__()
    for miner in miners:
        if chance.random() < 0.1:
            miner.sock.sendall(b"junk\n")
            miner.read_reply()
        miner.submit(miner.find(ANY_HASH))


def soak(minutes):
    chance, miners, names = random.Random(1), deque(), map("rig{}".format, itertools.count())
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        pools = [stack.enter_context(Pool(2**-26)) for _ in range(2)]
        daemon = stack.enter_context(Served(folder, pools=pools, config=CONFIG))
        start = time.monotonic()
        print("minute  RSS MB  descriptors  accepted  failovers")
        for second in range(1, 60 * minutes + 1):
            one_second(daemon, miners, names, chance)
            for pool in pools:
                pool.push_job(clean=second % 10 == 0)
            if second % 100 == 0:
                pools[0].drop_clients()
            if second % 60 == 0:
                print(
                    f"{second // 60:6}",
                    f"{daemon.metric('process_resident_memory_bytes') / 1e6:7.1f}",
                    f"{daemon.metric('process_open_fds'):12.0f}",
                    f"{daemon.metric('assay_shares_total', verdict='accepted'):9.0f}",
                    f"{daemon.metric('assay_failovers_total'):10.0f}",
                    flush=True,
                )
            time.sleep(max(start + second - time.monotonic(), 0))
        print("the pools saw", *(dict(pool.verdicts) for pool in pools))


if __name__ == "__main__":
    soak(int(sys.argv[1]) if sys.argv[1:] else 20)
