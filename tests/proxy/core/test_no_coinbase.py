"""Random days in the life of a Kaspa port: no work is given twice, and no share is lost."""

import itertools
import json
import random
from collections import defaultdict

import pytest

from assay_kernels import ALGORITHMS
from assay_proxy.config.settings import RouteSettings
from assay_stratum import Job
from assay_stratum.job import Work
from tests.proxy.core import simulation
from tests.support.chain_pools import ANY_HASH, hashed, kaspa_header

KHEAVYHASH = ALGORITHMS["kheavyhash"]


class Pool(simulation.Pool):
    """Like the bridge, it gives each connection a header of its own."""

    def __init__(self, prefix_size, seed):
        self.prefix_size, self.link_numbers = prefix_size, itertools.count()
        super().__init__(ANY_HASH, 4 - prefix_size, seed=seed)

    def new_link(self):
        return Link(self)


class Link(simulation.Link):
    def __init__(self, pool):
        super().__init__(pool)
        self._number = next(pool.link_numbers)

    def work(self):
        pool = self.pool
        start = f"{pool.job.coinb1}{self._number:040x}"
        job = Job.from_params([pool.job.id, start], KHEAVYHASH)
        return Work(job, self.extranonce1[: pool.prefix_size], pool.extranonce2_size, ANY_HASH)

    def submit(self, solution):
        work = solution.work
        nonce = work.extranonce1 + solution.extranonce2 + solution.nonce.to_bytes(4)
        assert len(nonce) == 8
        header = kaspa_header(work.job.header[:40], int.from_bytes(nonce))
        assert hashed("kheavyhash", header)[0].to_bytes(32) == solution.value
        self.pool.headers.append(header)
        self.unanswered.append(solution)


class Rig(simulation.Rig):
    def write(self, data):
        for message in map(json.loads, data.splitlines()):
            match message:
                case {"method": "mining.notify", "params": params}:
                    self.jobs.append((params, self.extranonce1))
                case {"method": "mining.set_extranonce", "params": [prefix]}:
                    self.extranonce1 = prefix
                case {"result": _}:
                    self.replies.append(message)


@pytest.mark.parametrize("seed", range(12))
async def test_no_nonce_is_given_twice_and_every_accepted_share_reaches_its_pool(seed):
    chance = random.Random(seed)
    pools = first, backup, acme = [Pool(chance.randrange(3), 10 * seed + n) for n in range(3)]
    route = RouteSettings(name="acme", workers=("acme.*",), upstream=simulation.upstreams(2))
    port = simulation.Simulation(
        *pools, algorithm=KHEAVYHASH, upstream=simulation.upstreams(0, 1), route=(route,)
    )
    rigs, nonces = [], itertools.count()
    await port.tick(3)
    for _ in range(150):
        live = [rig for rig in rigs if not rig.is_closed]
        working = [rig for rig in live if rig.jobs]
        match chance.choice(["join", "join", "leave", "job", "job", "fail", "share", "share"]):
            case "join":
                rig = Rig(
                    port.context, f"{chance.choice(['acme', 'own'])}.{len(rigs)}", "192.0.2.1"
                )
                follows = [("extranonce.subscribe",)] * chance.randrange(2)
                rig.send(("subscribe", "BzMiner"), *follows, ("authorize", rig.name, "x"))
                rigs.append(rig)
            case "leave" if live:
                chance.choice(live).close()
            case "job":
                chance.choice(pools).new_job(repeat=chance.random() < 0.3)
            case "fail":
                first.is_up = chance.random() < 0.7
                # Where the pool's prefix leaves no room, nothing can make an old job new.
                if backup.prefix_size == 2:
                    backup.new_job()
                first.fail()
            case "share" if working:
                rig = chance.choice(working)
                rig.send(("submit", rig.name, rig.job[0], f"{next(nonces):x}"))
        await port.tick()

    prefixes = defaultdict(list)
    for rig in rigs:
        for (_, start), prefix in rig.jobs:
            prefixes[start].append(prefix)
    assert all(len(set(given)) == len(given) for given in prefixes.values())
    assert {len(prefix) for given in prefixes.values() for prefix in given} == {4}
    forwarded = [header for pool in pools for header in pool.headers]
    assert len(set(forwarded)) == len(forwarded) == port.stats.accepted > 0

    first.is_up = True
    for _ in range(2):
        await port.tick(5)
        for pool in pools:
            pool.new_job()
    for rig in (rig for rig in rigs if not rig.is_closed):
        own = [acme] if rig.name.startswith("acme") else [first, backup]
        assert rig.job[1][:40] in [pool.job.coinb1 for pool in own]
