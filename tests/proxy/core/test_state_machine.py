"""Random lives of a port, and what must hold at every step of them."""

import asyncio
import random
from itertools import pairwise

import msgspec
import pytest

from assay_proxy.session.session import Session
from tests.proxy.core.simulation import Pool, Simulation
from tests.support.wire import ANY_HASH

CONFIGURE = ("configure", ["version-rolling"], {"version-rolling.mask": "1fffe000"})
SHAPES = {
    "roomy": ((8, 8), {}),
    "a smaller backup": ((8, 4), {}),
    "no room for a salt": ((3, 8), {}),
    "a connection each": ((2, 2), {}),
    "a backup that cannot be shared": ((6, 2), {}),
    "unsplit": ((8, 4), {"unsplit": True}),
}


class Life:
    def __init__(self, seed, sizes, settings, *, serialise=False):
        self.chance, self.serialise = random.Random(seed), serialise
        self.pools = [Pool(2**-30, size, seed=number) for number, size in enumerate(sizes)]
        self.port = Simulation(*self.pools, min_difficulty=ANY_HASH, grace=1e6, **settings)
        self.unsent = {}
        """The rest of each rig's handshake."""

    async def live(self, steps=400):
        actions = {
            self.connect: 3,
            self.shake_hands: 8,
            self.submit: 8,
            self.hint: 2,
            self.leave: 1,
            self.new_job: 2,
            self.amend: 1,
            self.outage: 1,
            self.port.settle: 4,
            self.port.tick: 4,
        }
        for action in self.chance.choices(list(actions), list(actions.values()), k=steps):
            await action()
            if self.serialise:
                for miner in self.port.context.connected:
                    packed = msgspec.msgpack.encode(miner.session)
                    miner.session = msgspec.msgpack.decode(packed, type=Session)
        for pool in self.pools:
            pool.is_up = True
        await self.port.tick(3)
        return self

    def some_rig(self, condition):
        rigs = [rig for rig in self.port.rigs if not (rig.is_closed or rig.is_paused)]
        return self.chance.choice([rig for rig in rigs if condition(rig)] or [None])

    async def connect(self):
        rig = self.port.connect(f"rig{len(self.port.rigs)}")
        optional = self.chance.sample(
            [CONFIGURE, ("extranonce.subscribe",)], self.chance.randrange(3)
        )
        self.unsent[rig] = [("subscribe", "rig/1"), ("authorize", rig.name, "x"), *optional]
        self.chance.shuffle(self.unsent[rig])

    async def shake_hands(self):
        if rig := self.some_rig(self.unsent.get):
            count = self.chance.randint(1, 3)
            requests, self.unsent[rig] = self.unsent[rig][:count], self.unsent[rig][count:]
            rig.send(*requests)

    async def submit(self):
        if rig := self.some_rig(lambda rig: rig.job):
            for _ in range(self.chance.randint(1, 3)):
                job = self.chance.choice(rig.jobs[-3:])[0]
                some = [rig.share(self.chance.randrange(50), job) for _ in range(3)]
                rig.send(
                    *self.chance.sample([*some, ("ping",), ("no.such",)], self.chance.randint(1, 4))
                )

    async def hint(self):
        if rig := self.some_rig(lambda rig: True):
            rig.send(("suggest_difficulty", 2.0 ** self.chance.randint(-32, -30)))

    async def leave(self):
        if rig := self.some_rig(lambda rig: True):
            rig.miner.close()
            rig.is_paused = True
            await asyncio.sleep(0)

    async def new_job(self):
        self.chance.choice(self.pools).new_job(clean=self.chance.random() < 0.5)

    async def amend(self):
        self.chance.choice(self.pools).amend(2.0 ** self.chance.randint(-31, -29))

    async def outage(self):
        pool = self.chance.choice(self.pools)
        pool.is_up = self.chance.random() < 0.6
        pool.fail()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("shape", SHAPES)
async def test_a_random_life(shape, seed):
    life = await Life(seed, *SHAPES[shape]).live()
    rigs = life.port.rigs
    assert life.port.stats.accepted > 10

    owners = {}
    for rig in rigs:
        for job, extranonce1, _ in rig.jobs:
            owners.setdefault((job.coinb1 + extranonce1, job.coinb2), set()).add(rig.name)
    starts = sorted(owners)
    for space, following in pairwise(starts):
        if following[0].startswith(space[0]):
            owners[space] |= owners[following]
    assert all(len(names) == 1 for names in owners.values()), "two miners shared search space"

    for rig in rigs:
        answered = [reply["id"] for reply in rig.replies]
        assert answered == rig.asked[: len(answered)]
        if not (rig.is_closed or life.unsent[rig]):
            assert answered == rig.asked
            assert rig.job

    assert set(life.port.times_accepted.values()) == {1}
    forwarded = [header for pool in life.pools for header in pool.headers]
    assert len(set(forwarded)) == len(forwarded) > 0


@pytest.mark.parametrize("shape", SHAPES)
async def test_a_session_survives_being_serialised_at_every_step(shape):
    def heard(life):
        """Without the jobs' ids, which no two lives share."""
        return [
            (rig.replies, [(job[1:], *terms) for job, *terms in rig.jobs]) for rig in life.port.rigs
        ]

    plain = await Life(7, *SHAPES[shape]).live()
    assert heard(await Life(7, *SHAPES[shape], serialise=True).live()) == heard(plain)
