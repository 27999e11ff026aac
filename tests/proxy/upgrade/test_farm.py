"""2,000 rigs on three routes go through a failover, a reload and an upgrade."""

import asyncio
import itertools
import json
import random
import resource
import time
from collections import Counter

import pytest

from tests.support.daemon import wait_for
from tests.support.programs import assay
from tests.support.wire import ANY_HASH, line

RIGS = 2000
SHARE_SECONDS = 4
CUSTOMERS = ("acme", "beta", "gamma")


class Rig(asyncio.Protocol):
    """Every hash is a share, so it need not compute any."""

    def __init__(self, name):
        self.name, self.job, self.is_dropped = name, None, False
        self.sent_at, self.answers, self.longest_wait = {}, Counter(), 0.0
        self._ids, self._unread = itertools.count(10), b""

    def connection_made(self, transport):
        self.transport = transport
        transport.write(line(id=1, method="mining.subscribe", params=["rig/1"]))
        transport.write(line(id=2, method="mining.authorize", params=[self.name, "x"]))

    def connection_lost(self, _):
        self.is_dropped = True

    def data_received(self, data):
        *lines, self._unread = (self._unread + data).split(b"\n")
        for message in map(json.loads, lines):
            if message.get("method") == "mining.notify":
                self.job = message["params"]
            elif message["id"] in self.sent_at:
                wait = time.monotonic() - self.sent_at.pop(message["id"])
                self.longest_wait = max(self.longest_wait, wait)
                self.answers[message["error"][1] if message["error"] else "accepted"] += 1

    def submit(self):
        number = next(self._ids)
        self.sent_at[number] = time.monotonic()
        params = [self.name, self.job[0], "00000000", self.job[7], f"{number:08x}"]
        self.transport.write(line(id=number, method="mining.submit", params=params))


def configuration(pools, extra=""):
    routes = "".join(
        f"""
        [[route]]
        name = "{name}"
        workers = ["{name}.*"]
        upstream = ["{pools[name].url}", "{pools["spare"].url}"]
        user = "{name}.{{worker}}"
        split = {{ default = 0.03 }}
        """
        for name in CUSTOMERS
    )
    return f'upstream = "{pools["fee"].url}"\ndifficulty = {ANY_HASH}\n{extra}\n{routes}'


async def mine_through(rigs, event):
    """Shares flow from before it until after it, and have all been answered at the end."""
    chance, happening = random.Random(0), asyncio.create_task(asyncio.to_thread(event))
    while not happening.done():
        for rig in chance.sample(rigs, RIGS // SHARE_SECONDS // 20):
            rig.submit()
        await asyncio.sleep(0.05)
    await happening
    await asyncio.to_thread(wait_for, lambda: not any(rig.sent_at for rig in rigs))


@pytest.mark.parametrize("workers", [1, 2])
async def test_no_rig_is_dropped_and_statements_equal_the_pools_counts(farm, workers):
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    pools = {name: farm.pool() for name in (*CUSTOMERS, "spare", "fee")}
    daemon = farm.serve("--workers", workers, config=configuration(pools))
    rigs = [Rig(f"{CUSTOMERS[number % 3]}.rig{number}") for number in range(RIGS)]
    for rig in rigs:
        await asyncio.get_running_loop().create_connection(lambda: rig, "127.0.0.1", daemon.port)  # noqa: B023
        farm.callback(rig.transport.abort)

    def accepted():
        return sum(rig.answers["accepted"] for rig in rigs)

    def settle():
        wait_for(lambda: sum(pool.good for pool in pools.values()) == accepted())

    def reload_and_upgrade():
        time.sleep(2)
        daemon.reload(configuration(pools, "failback_delay = 9"))
        time.sleep(1)
        daemon.upgrade()
        pools["beta"].push_job(clean=False)
        time.sleep(4)

    await asyncio.to_thread(wait_for, lambda: all(rig.job for rig in rigs))
    await mine_through(rigs, lambda: time.sleep(4))
    # A share on its way to a pool that dies may be counted there and never answered.
    await asyncio.to_thread(settle)
    wait_for(lambda: daemon.metric("assay_upstream_shares_total") == accepted())
    dead = pools["acme"].job.prevhash
    pools["acme"].close()
    await asyncio.to_thread(wait_for, lambda: all(rig.job[1] != dead for rig in rigs))
    await mine_through(rigs, reload_and_upgrade)
    await asyncio.to_thread(settle)

    print(f"the longest wait for an answer was {max(rig.longest_wait for rig in rigs):.2f} s")
    assert not any(rig.is_dropped for rig in rigs)
    assert set(sum((rig.answers for rig in rigs), Counter())) == {"accepted"}
    assert daemon.stop() == 0
    report = assay("ledger", "--data-dir", daemon.data_dir, "--group", "upstream", "--json")
    assert {
        row["upstream"]: (row["accepted"], row["upstream_accepted"])
        for row in json.loads(report.stdout)["rows"]
    } == {pool.url: (pool.good, pool.good) for pool in pools.values()}
    report = assay("ledger", "--data-dir", daemon.data_dir, "--group", "route", "--json")
    for row in json.loads(report.stdout)["rows"]:
        own = [share for pool in pools.values() for share in pool.shares]
        own = sum(share.params[0].startswith(f"{row['route']}.rig") for share in own)
        assert round((row["work"] - row["splits"]["default"]) / ANY_HASH) == own
        assert row["split_work"] / row["work"] == pytest.approx(0.03, abs=0.015)
        assert row["upstream_sent_work"] == row["upstream_work"] == row["work"]
