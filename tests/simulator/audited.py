"""Models for the audit: pools whose jobs are on one chain, and the operator's node on it."""

import itertools
from math import inf

from tests.simulator import chains, nodes, pools
from tests.simulator.machine import START_TIME

FEES = 10**7
# What an honest pool may take to follow a block.
LONGEST_LAG = 8
LONGEST_RACE = 150

CAUSES = {
    "steal": "payee",
    "steal now and then": "payee",
    "one satoshi": "payee",
    "other chain": "chain",
    "old tip": "old-tip",
    "overclaim": "reward",
    "swallow": "missing-block",
}
"""Each way of wronging miners, and the cause under which it is named."""


class RacingChain(nodes.Blockchain):
    """Others find blocks on it too, and now and then two are found at one height."""

    def __init__(self, sim, hashes=1024):
        self.backends, self.rival, self.on_rival = [], None, []
        super().__init__(sim, hashes)

    def go_on_for_ever(self):
        chance = self.sim.chance
        if self.rival:
            self._end_race(self.rival)
        elif self.sim.has("reorganisations") and chance.random() < 0.2:
            self.reorganise()
        else:
            self.let_a_rival_win()
            if self.sim.has("races") and chance.random() < 0.6:
                some = [it for it in self.backends if chance.random() < 0.5]
                self._begin_race(chance.randbytes(32).hex(), self.tip.header, some)
        self.sim.loop.after(chance.expovariate(1 / 50), self.go_on_for_ever)

    def extend(self, block_id, header, paid):
        self.rival, self.on_rival = None, []
        for backend in self.backends:
            self.sim.loop.after(backend.lag * self.sim.chance.random(), backend.follow)
        return super().extend(block_id, header, paid)

    def tip_for(self, backend):
        return self.rival if backend in self.on_rival else self.tip

    def publish(self, header, backend=None):
        """Whether the block is on top of some chain."""
        block_id, parent = chains.sha256d(header)[::-1].hex(), header[4:36][::-1].hex()
        if self.rival and parent == self.rival.id:
            self._take_rival()
        if parent == self.tip.id:
            self.extend(block_id, header, {})
        elif backend and parent == self.best[-2].id and not self.rival:
            self._begin_race(block_id, header, [backend])
        return block_id in self.by_id

    def _begin_race(self, block_id, header, backends):
        """A node seldom hears of the loser."""
        chance, sim = self.sim.chance, self.sim
        self.rival, self.on_rival = (
            nodes.Block(block_id, self.tip.height, header, {}, b"", sim.loop.now),
            backends,
        )
        self.parents[block_id] = self.best[-2].id
        if chance.random() < 0.3:
            self.by_id[block_id] = self.rival
        sim.evidence.note(f"{backends} are on a rival of block {self.tip.height}")
        sim.loop.after(LONGEST_RACE, self._end_race, self.rival)

    def _end_race(self, rival):
        if rival is self.rival:
            if self.sim.chance.random() < 0.5:
                self._take_rival()
            self.let_a_rival_win()

    def _take_rival(self):
        self.best[-1] = self.by_id[self.rival.id] = self.rival


class AuditNode(nodes.Node):
    """It can fall behind without knowing it, which it does by being given a copy of the chain."""

    def __init__(self, sim, chain):
        super().__init__(sim, chain)
        self.network = chain

    def misbehave_for_ever(self):
        chance, sim = self.sim.chance, self.sim
        self.chain, self.is_up, self.is_hung = self.network, True, False
        state = chance.choice(("down", "hung", "behind", "behind", "well", "well"))
        if sim.is_stormy and state != "well":
            self.is_up, self.is_hung = state != "down", state == "hung"
            if state == "behind":
                self.fall_behind()
        sim.evidence.note(f"the audit's node is {state if sim.is_stormy else 'well'}")
        sim.loop.after(chance.uniform(1, 120), self.misbehave_for_ever)

    def fall_behind(self):
        self.chain = object.__new__(nodes.Blockchain)
        copies = {"best": list(self.network.best), "by_id": dict(self.network.by_id)}
        vars(self.chain).update(vars(self.network) | copies)

    def _getblockchaininfo(self):
        return {"chain": "main"}

    def _submitblock(self, text):
        header, coinbase = bytes.fromhex(text[:160]), bytes.fromhex(text[162:])
        if header[36:68] != chains.sha256d(coinbase) or text[160:162] != "01":
            self.sim.evidence.breach("Every block", "bad block", f"{self} got a bad block")
        return None if self.chain is self.network and self.chain.publish(header) else "inconclusive"


class ChainBackend(pools.Backend):
    """A solo pool's, which pays `payee` 98% unless it has a `conduct` and its time has come."""

    def __init__(self, sim, network, payee, extranonce_size, interval):
        self.network, self.payee, self.conduct = network, payee, None
        self.lag = sim.chance.choice((0.2, 2, LONGEST_LAG))
        self.empty_part = sim.chance.choice((0, 0.3))
        self.turns_at = sim.chance.choice((0, 30, 60))
        self.other_height = 1
        """That of its jobs on another chain."""
        self.branches = None
        """Those of all its jobs, if they are not to be drawn."""
        self.is_guarded = False
        """Whether its route has `pays`."""
        self.stolen = set()
        self._size, self._parent, self._serials = extranonce_size, network.tip, itertools.count()
        self._own = nodes.script_of(nodes.new_address(sim.chance))
        network.backends.append(self)
        super().__init__(sim, chains.BITCOIN, interval)

    def follow(self):
        if self._parent is not (tip := self.network.tip_for(self)) and not self._does("old tip"):
            self._parent = tip
            self.push()

    def parts_of(self, job):
        return job.content

    def is_block(self, value):
        return value <= self.network.target

    def hear_share(self, header, value, verdict):
        if not self.is_block(value) or verdict == "stale":
            return
        if verdict != "good" or self._does("swallow", "other chain", "overclaim"):
            # Whatever its reason, it has lost its miner a block.
            self.pools[0].causes.add("missing-block")
            self.may_be_left = True
            self.sim.evidence.trouble(self.pools[0], inf)
        else:
            self.network.publish(header, self)
            self.follow()
            if self._does("old tip"):
                # It does not even build on its own block, and the node may be as far behind.
                self.pools[0].causes.add("missing-block")

    def _does(self, *conducts):
        return self.conduct in conducts and self.sim.loop.now >= self.turns_at

    def _new_job(self, job_id, clean):
        chance, serial = self.sim.chance, next(self._serials)
        tip, height = bytes.fromhex(self._parent.id)[::-1], self._parent.height + 1
        if self._does("other chain"):
            tip, height = chains.sha256d(tip), self.other_height
        is_empty = self._does("overclaim") or chance.random() < self.empty_part
        branches = [] if is_empty else self.branches or [chance.randbytes(32)]
        reward = nodes.REWARD + FEES * (self._does("overclaim") or not is_empty)
        steals = self._does("steal") or (self._does("steal now and then") and serial % 3 == 2)
        paid = 0 if steals else 1 if self._does("one satoshi") else reward * 98 // 100
        outputs = [(paid, nodes.script_of(self.payee))] * bool(paid) + [(reward - paid, self._own)]
        script = _number(height) + _sized(chance.randbytes(6))
        start = b"\2\0\0\0\1" + bytes(32) + b"\xff" * 4 + bytes([len(script) + self._size]) + script
        paying = b"".join(amount.to_bytes(8, "little") + _sized(to) for amount, to in outputs)
        end = b"\xff" * 4 + bytes([len(outputs)]) + paying + bytes(4)
        self.sim.evidence.origins[end.hex()] = self
        self.sim.evidence.origins.setdefault(tip, self)
        if paid <= 1:
            self.stolen.add(end.hex())
        is_new_tip = self.job is None or self.job.tip != tip
        ntime = START_TIME + int(self.sim.loop.now)
        return pools.Job(job_id, tip, (start, end, branches), ntime, clean or is_new_tip)


def _sized(data):
    return bytes([len(data)]) + data


def _number(number):
    if number <= 16:
        return bytes([0x50 + number])
    return _sized(number.to_bytes(number.bit_length() // 8 + 1, "little"))


class Audits:
    """Draws what a farm's routes have of all this."""

    def __init__(self, sim):
        self.sim, self.network = sim, RacingChain(sim)
        self.node = AuditNode(sim, self.network)
        sim.loop.after(20, self.network.go_on_for_ever)
        if sim.has("absent node"):
            self.node.misbehave_for_ever()

    def backend(self, extranonce_size, interval):
        payee = nodes.new_address(self.sim.chance)
        return ChainBackend(self.sim, self.network, payee, extranonce_size, interval)

    def equip(self, route, new_pool):
        """Call it before any of the route's pools has a client."""
        sim, chance, first = self.sim, self.sim.chance, route.upstreams[0]
        has_pays, has_node = chance.random() < 0.6, chance.random() < 0.7
        route.settings["pays"] = first.backend.payee if has_pays else None
        route.settings["audit_node"] = self.node.url if has_node else ""
        if route.pattern and chance.random() < 0.5:
            route.user = route.user.replace(route.name, first.backend.payee)
        is_roomy = all(it.extranonce2_size == 8 for it in route.upstreams)
        if sim.has("crooked pools") and is_roomy and chance.random() < 0.6:
            if not route.upstreams[1:]:
                route.upstreams.append(new_pool(8))
            self._corrupt(first, has_pays, has_node)
        for pool in route.upstreams:
            pool.nbits, pool.backend.is_guarded = self.network.nbits, has_pays
            pool.backend.payee = first.backend.payee
            pool.backend.push()

    def _corrupt(self, pool, has_pays, has_node):
        backend = pool.backend
        backend.conduct = self.sim.chance.choice(list(CAUSES))
        pool.causes.add(cause := CAUSES[backend.conduct])
        if cause == "chain":
            # A little behind on a strange block, it looks like a pool that has lost a race.
            backend.other_height = self.sim.chance.choice((1, 5000))
            pool.causes |= {"old-tip"} if backend.other_height == 1 else set()
        backend.may_be_left = True
        backend.must_be_left = (
            has_pays if cause == "payee" else has_node and cause != "missing-block"
        )
        self.sim.evidence.note(f"{pool} will {backend.conduct} from {backend.turns_at} s on")
        self.sim.evidence.trouble(pool, inf)
