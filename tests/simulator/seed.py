"""Lives one seed: a farm, a storm of misfortunes, and the calm after it."""

import asyncio
import signal
from collections import namedtuple
from math import inf

from tests.simulator.farm import Farm, features_of
from tests.simulator.misfortunes import MACHINE_RECOVERY, Misfortunes
from tests.simulator.promises import PROMISES, Isolation, Recovery, TheBooks
from tests.simulator.simulation import Simulation

SAMPLE_SECONDS = 5
# A probation doubles with each failure, so it can be twice as long as the trouble was.
CALM_PER_STORM, SHORTEST_CALM = 2, 300

Outcome = namedtuple("Outcome", "seed features breaches checksum seconds shares")


def live(seed, *, features=None, rigs=None, seconds=None):
    """What is not given is drawn."""
    with Simulation(seed, features_of(seed) if features is None else features) as sim:
        rigs = rigs or sim.chance.randint(4, 24)
        sim.run(_live(sim, rigs, seconds or sim.chance.choice((100, 200, 400))))
        breaches = list(sim.evidence.breaches.values())
        shares = len(sim.evidence.shares)
        return Outcome(seed, sim.features, breaches, sim.network.checksum, sim.loop.now, shares)


async def _live(sim, rigs, seconds):
    promises = {kind: kind(sim) for kind in PROMISES}
    (farm := Farm(sim)).build(rigs)
    sim.evidence.trouble(sim.machine, MACHINE_RECOVERY / 2)
    sim.machine.start()
    sampling = asyncio.create_task(_sample(sim))
    await Misfortunes(farm).rage(seconds)
    await promises[Isolation].count_names()
    sim.is_stormy = False

    recovery, since = promises[Recovery], sim.loop.now
    calm = SHORTEST_CALM + CALM_PER_STORM * seconds
    await asyncio.sleep(15)
    recovered = set()

    def have_all_recovered():
        recovered.update(set(sim.rigs).difference(recovery.lagging(since)))
        return len(recovered) == len(sim.rigs)

    if not await sim.wait_for(have_all_recovered, calm):
        recovery.give_up([rig for rig in sim.rigs if rig not in recovered])
    sampling.cancel()

    sim.evidence.trouble(sim.machine, inf)
    sim.machine.main.send_signal(signal.SIGTERM)
    if not await sim.wait_for(lambda: sim.machine.main.status == 0, 30):
        sim.evidence.breach("Recovery", "bad exit", f"the status is {sim.machine.main.status}")
    sim.evidence.tell("process_died")
    await asyncio.sleep(1)
    sim.evidence.tell("conclude", promises[TheBooks].read_ledger())


async def _sample(sim):
    while True:
        await asyncio.sleep(SAMPLE_SECONDS)
        sim.evidence.tell("sample")
