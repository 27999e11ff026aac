"""What befalls a farm while the storm lasts. Each notes whom it troubles, and for how long."""

import asyncio
import shutil
import signal
from functools import partial
from math import inf

from assay_proxy.ledger.backup import back_up
from tests.simulator.nodes import Node
from tests.simulator.rigs import Rig
from tests.simulator.route_changes import RouteChanges
from tests.simulator.time_off import TimeOff
from tests.simulator.treasury import Treasury

# Rigs are mining again this long after their machine is.
MACHINE_RECOVERY = 20
# An only pool is in use again this long after an outage, and after it has merely hung up.
OUTAGE_RECOVERY, HANG_UP_RECOVERY = 40, 15


def _set_rejected_part(pool, part):
    pool.rejected_part = part


class Misfortunes:
    def __init__(self, farm):
        self.farm, self.sim = farm, farm.sim
        self.chance, self.machine, self.evidence = farm.chance, farm.sim.machine, farm.sim.evidence
        # The last customer is spared, to show what the others' trouble costs it.
        spared = [port.customers[-1] for port in self.sim.ports if len(port.customers) > 1]
        routes = [route for port in self.sim.ports for route in port.routes]
        self._spared = [pool for route in spared for pool in route.upstreams]
        self._upstreams = [it for route in routes if route not in spared for it in route.upstreams]
        self._upstreams += [port.merged for port in self.sim.ports if port.merged]
        self._has_backup = {it for route in routes if route.upstreams[1:] for it in route.upstreams}
        self._busy = set()
        self._treasury = Treasury(self.sim)

    async def rage(self, seconds):
        """The machine's come one at a time, and the others' meanwhile."""
        of_machine = {
            "reloads": self.reload,
            "upgrades": self.upgrade,
            "restarts": self.restart,
            "crashes": self.crash,
            "restores": self.restore,
            "frozen process": self.freeze,
            "operator's orders": self.give_order,
        }
        others = {
            "API routes": RouteChanges(self.farm).change_some,
            "payments": self._treasury.pay,
            "time off": TimeOff(self.sim).mark,
            "cuts": self.cut,
            "outages": self.outage,
            "hangs": self.hang,
            "hang-ups": self.hang_up,
            "lost blocks": self.lose_blocks,
            "rejections": self.reject,
            "some rejections": self.reject_some,
            "slow names": self.slow_names,
            "new difficulties": self.change_difficulty,
            "reorganisations": self.reorganise,
            "comings and goings": self.swap_rigs,
            "full disk": self.fill_disk,
            "clock steps": self.step_clock,
        }
        streams = [[it for name, it in of_machine.items() if self.sim.has(name)]]
        streams += [[it] for name, it in others.items() if self.sim.has(name)]
        end = self.sim.loop.now + seconds
        await asyncio.gather(
            asyncio.sleep(seconds), *(self._repeat(it, end) for it in streams if it)
        )

    async def _repeat(self, misfortunes, end):
        while (pause := self.chance.uniform(5, 120 / len(misfortunes))) < end - self.sim.loop.now:
            await asyncio.sleep(pause)
            await self.chance.choice(misfortunes)()

    # Of the machine.

    async def reload(self):
        port = self.chance.choice(self.sim.ports)
        if port.may_get_routes:
            async with self.sim.editing:
                await self._reload(port)

    async def _reload(self, port):
        before, changes = list(port.customers), [self._add_customer, self._shadow, self._drop]
        if self.sim.has("two logins") and port.rig_kinds == [Rig]:
            changes.append(self._part_logins)
        is_in_file = before and before[0].pattern and not before[0].is_from_api
        change = self.chance.choice(changes if is_in_file else changes[::3])
        then = await change(port)
        self.evidence.note(f"reload: {before} become {port.customers}")
        self.sim.configure()
        if await self._signal(signal.SIGHUP, "reloaded", "reload failed"):
            then()
        else:
            port.customers = before
            port.history.pop()
            self.sim.configure()

    async def _add_customer(self, port, pattern=None):
        self.sim.features.add("routes")
        port.customers.append(route := self.farm.new_customer(pattern))
        return lambda: [self.farm.add_rig(port, route) for _ in range(2)]

    async def _shadow(self, port):
        self.sim.features.add("hidden route")
        return await self._add_customer(port, port.customers[0].pattern.replace("*", "east*"))

    async def _drop(self, port):
        self.sim.features.add("dropped customer")
        dropped = port.customers.pop(0)
        for route in port.customers:
            route.split.pop(dropped, None)
        self.evidence.trouble(dropped, inf)
        return lambda: None

    async def _part_logins(self, port):
        """Another proxy has logged in twice, and one of its names goes to a new customer."""
        self.sim.features.add("parted logins")
        rig = self.farm.add_rig(port, port.own, login := f"farm.proxy{len(self.sim.rigs)}")
        rig.is_honest = False
        rig.logins.append(f"{login}b")
        await asyncio.sleep(15)
        await self._add_customer(port, f"{login}b*")
        return lambda: None

    async def upgrade(self):
        self.evidence.note("upgrade")
        self.evidence.trouble(self.machine, MACHINE_RECOVERY + 10)
        await self._signal(signal.SIGUSR2, "upgraded", "upgrade failed")

    async def restart(self):
        self.evidence.note("restart")
        self.evidence.trouble(self.machine, MACHINE_RECOVERY + 20)
        self.machine.main.send_signal(signal.SIGTERM)
        await self.machine.main.wait()
        await self._start_again()

    async def restore(self):
        if not self.sim.ports[0].has_node:
            return
        self.evidence.note("backup")
        back_up(self.machine.data_dir, backup := self.sim.folder / "backup")
        await asyncio.sleep(self.chance.uniform(5, 40))
        self.evidence.note("restore")
        self.evidence.trouble(self.machine, MACHINE_RECOVERY + 20)
        self.machine.main.send_signal(signal.SIGTERM)
        await self.machine.main.wait()
        shutil.rmtree(self.machine.data_dir)
        backup.rename(self.machine.data_dir)
        self.evidence.tell("restored")
        self._treasury.record_all_again()
        await self._start_again()

    async def crash(self):
        process = self.chance.choice([self.machine.main, *self.machine.members])
        self.evidence.note(f"process {process.pid} is killed")
        self.evidence.trouble(self.machine, MACHINE_RECOVERY + 20)
        self.evidence.tell("process_died")
        process.kill()
        await (asyncio.sleep(20) if self.machine.is_up else self._start_again())

    async def freeze(self):
        process = self.chance.choice(self.machine.members or [self.machine.main])
        seconds, program = self.chance.choice((3, 40)), process.program
        self.evidence.note(f"process {process.pid} is frozen for {seconds} s")
        self.evidence.trouble(self.machine, seconds + MACHINE_RECOVERY + 20)
        for route in (route for port in self.sim.ports for route in port.routes):
            if route.upstreams[1:]:
                self.evidence.trouble(route, inf)
        self.evidence.tell("process_froze")
        program.freeze()
        await asyncio.sleep(seconds)
        program.thaw()
        if process.status is not None:
            self.evidence.tell("process_died")
        await asyncio.sleep(5)

    async def give_order(self):
        rig = self.chance.choice(self.sim.rigs)
        self.evidence.trouble(rig, MACHINE_RECOVERY)
        await self.machine.call("workers/disconnect", {"worker": rig.name})

    async def _start_again(self):
        self.evidence.tell("process_died")
        await asyncio.sleep(self.chance.uniform(0.1, 3))
        harmed = self._damage_a_list() if self.sim.has("damaged files") else None
        self.machine.start()
        await asyncio.sleep(6)
        if harmed and (status := await self.machine.call("status")):
            kept = [it.read_text() for it in harmed.parent.parent.glob(f"damaged/{harmed.name}*")]
            if "{cut" not in kept or all(it["kind"] != "damage" for it in status["problems"]):
                self.evidence.breach("The books", "silent damage", f"{harmed.name} is not reported")

    def _damage_a_list(self):
        """Of a port that needs no memory to tell whose a login is."""
        port = self.chance.choice(self.sim.ports)
        path = next(self.sim.folder.glob(f"**/ports/{port.number}.json"), None)
        if path and len(port.history) == 1:
            self.evidence.note(f"{path.name} is damaged")
            path.write_text("{cut")
            return path
        return None

    async def _signal(self, number, success, failure):
        """Whether it worked."""
        start = len(self.machine.log)

        def outcome():
            events = (line["event"] for line in self.machine.log[start:])
            return next((it for it in events if it.startswith((success, failure))), None)

        self.machine.main.send_signal(number)
        if not await self.sim.wait_for(outcome, 60):
            self.evidence.breach("Recovery", "no outcome", f"{number.name} had no outcome")
        return outcome() == success

    async def fill_disk(self):
        self.evidence.note("the disk is full")
        self.machine.is_disk_full = True
        await asyncio.sleep(self.chance.uniform(5, 50))
        self.machine.is_disk_full = False
        self.evidence.note("the disk has room")
        self.evidence.tell("disk_emptied")

    async def step_clock(self):
        self.machine.clock_error = self.chance.choice((0, -3600, 90, 7200))
        self.evidence.note(f"the clock is {self.machine.clock_error} s wrong")

    # Of pools and nodes.

    async def outage(self):
        await self._afflict("is down", lambda it: it.stop(), lambda it: it.start())

    async def hang(self):
        def end(upstream):
            upstream.is_hung = False
            upstream.hang_up()

        await self._afflict("hangs", lambda it: setattr(it, "is_hung", True), end)

    async def reject(self):
        def begin(pool):
            pool.rejected_part = 1.0
            self.evidence.tell("pool_stopped_paying", pool)

        if not self.sim.ports[0].has_node:
            end = partial(_set_rejected_part, part=0.0)
            await self._afflict("rejects every share", begin, end, longest=150)

    async def reject_some(self):
        if not self.sim.ports[0].has_node:
            begin, end = (partial(_set_rejected_part, part=it) for it in (0.3, 0.0))
            await self._afflict("rejects some shares", begin, end, longest=150)

    async def slow_names(self):
        """The troubled pools' names take long to look up, just as every pool hangs up."""
        if self.sim.ports[0].has_node:
            return
        self.evidence.note("names are slow")
        seconds = self.chance.uniform(20, 40)
        for pool in self._upstreams:
            self.sim.network.lookup_seconds[pool.host] = 20
            self._trouble(pool, seconds + 2 * OUTAGE_RECOVERY)
            pool.hang_up()
        await asyncio.sleep(2)
        for pool in self._spared:
            self._trouble(pool, HANG_UP_RECOVERY)
            pool.hang_up()
        await asyncio.sleep(seconds)
        self.sim.network.lookup_seconds.clear()

    async def hang_up(self):
        upstream = self.chance.choice(self._upstreams)
        self.evidence.note(f"{upstream} hangs up")
        self._trouble(upstream, HANG_UP_RECOVERY)
        upstream.hang_up()

    async def lose_blocks(self):
        def lose(does):
            return lambda pool: setattr(pool, "loses_blocks", does)

        await self._afflict("hangs up on any block", lose(True), lose(False), longest=150)

    async def change_difficulty(self):
        if not isinstance(pool := self.chance.choice(self._upstreams), Node):
            pool.change_difficulty(self.chance.choice((8, 16, 32, 64)))

    async def reorganise(self):
        if isinstance(node := self.chance.choice(self._upstreams), Node):
            self.evidence.note(f"the chain of {node} is reorganised")
            node.chain.reorganise()

    async def _afflict(self, words, begin, end, longest=50):
        upstream, seconds = self.chance.choice(self._upstreams), self.chance.uniform(1, longest)
        if upstream not in self._busy:
            self._busy.add(upstream)
            self.evidence.note(f"{upstream} {words} for {seconds:.0f} s")
            self._trouble(upstream, seconds + OUTAGE_RECOVERY)
            begin(upstream)
            await asyncio.sleep(seconds)
            end(upstream)
            self._busy.remove(upstream)

    def _trouble(self, upstream, seconds):
        # Rigs go back from a backup when a probation ends, which may be minutes later.
        self.evidence.trouble(upstream, inf if upstream in self._has_backup else seconds)

    # Of rigs.

    async def cut(self):
        rig = self.chance.choice(self.sim.rigs)
        if rig.sock and rig.is_honest:
            self.evidence.trouble(rig, 30)
            sock = rig.sock
            sock.cut()
            await asyncio.sleep(10)
            if rig.sock is sock:
                rig.hang_up()

    async def swap_rigs(self):
        """Each newcomer takes its time, so they come one by one."""
        rigs = [rig for rig in self.sim.rigs if rig.is_on and rig.is_honest]
        for rig in self.chance.sample(rigs, min(len(rigs), 3)):
            rig.switch_off()
            if route := rig.port.route_of(rig.name):
                self.farm.add_rig(rig.port, route)
