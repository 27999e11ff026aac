from collections import Counter

from tests.simulator import chains
from tests.simulator.farm import MOST_WORKERS
from tests.simulator.pools import Pool
from tests.simulator.pools_ethash import EthashStratumPool
from tests.simulator.promises.promise import Promise

# A rig that must connect anew takes up to two seconds over it, and may have to do so twice.
LONGEST_IDLE = 8
# A rig's rate is only an estimate.
MOST_DRY_JOBS = 2
# For a first job, which may need a new connection to the pool.
LONGEST_WAIT = 1.5
# A split that can move a rig only by having it connect anew does so no more often, on average.
SECONDS_BETWEEN_MOVES = 300


class Recovery(Promise):
    """Soon after faults end, every honest rig works for the best pool that pays."""

    name = "Recovery"

    def lagging(self, since):
        """The rigs that have not had a share accepted on such a job since that time."""
        return [rig for rig in self.sim.rigs if rig.is_on and not self._is_well(rig, since)]

    def _is_well(self, rig, since):
        route = rig.is_honest and rig.port.route_of(rig.name)
        if not route or not can_mine(rig, route):
            return True
        best = [origin for each in route.with_targets for origin in each.best_origins]
        share = rig.last_accepted
        is_paid = share and share.sent_at >= since and share.work.origin in best
        return is_paid and rig.work and rig.work.origin in best

    def give_up(self, rigs):
        states = [f"{rig} works for {rig.work and rig.work.origin}" for rig in rigs]
        self.breach("no recovery", ", ".join(states[:5]))


class Isolation(Promise):
    """No rig, pool, name or request can cost another customer work, or delay it a second."""

    name = "Isolation"

    def __init__(self, sim):
        super().__init__(sim)
        self._tips = {}
        """When each pool or chain went on from a tip, as far as some rig has seen."""
        self._moves, self._dry = Counter(), Counter()

    def job_given(self, rig, work):
        waited = 0 if rig.work else self.loop.now - rig.connected_at
        if waited > LONGEST_WAIT and self._is_spared(rig, rig.connected_at):
            self.breach("idle rig", f"{rig} waited {waited:.1f} s for its first job")
        if rig.work and rig.work.origin is work.origin and rig.work.tip != work.tip:
            self._tips.setdefault(rig.work.tip, self.loop.now)

    def share_answered(self, share):
        rig, waited = share.rig, share.answered_at - share.sent_at
        if not (share.refusal or waited > 1) or not self.is_calm(rig, share.sent_at):
            return
        if waited > 1:
            self.breach("slow answer", f"{rig} waited {waited:.1f} s for an answer")
        elif can_mine_at(rig, share.work.origin):
            # The job that made it stale may come just after the answer.
            self.loop.after(0.5, self._check_refusal, share)

    def _check_refusal(self, share):
        has_new_job = share.rig.work is not share.work or share.work.tip in self._tips
        if not (has_new_job and ("stale" in share.refusal or "not found" in share.refusal)):
            self.breach("refused share", f"{share.rig} was told: {share.refusal}")

    def rig_dropped(self, rig):
        if not (rig.work and self.is_calm(rig, self.loop.now)):
            return
        route = rig.port.route_of(rig.name)
        if rig.port.has_node and not can_mine(rig, route):
            return  # A PPLNS coinbase has outgrown it.
        self._moves[rig] += 1
        pools = [it for each in route.with_targets for it in each.upstreams]
        is_tight = any(getattr(it, "extranonce2_size", 8) < 8 for it in pools)
        # Rigs are also moved to stay within dcrpool's rate.
        must_reconnect = (route.split and is_tight) or rig.port.chain is chains.DECRED
        # Each process splits its own miners, and learns by one move that moves cost a connection.
        most = 4 if rig.port.chain is chains.DECRED else max(len(self.sim.machine.members), 2)
        if not must_reconnect or self._moves[rig] > most + self.loop.now / SECONDS_BETWEEN_MOVES:
            self.breach("dropped rig", f"{rig} was disconnected")

    def _is_spared(self, rig, since):
        """A pool that gives an extranonce again has no new work for it, if a cheat used it up."""
        route = self.is_calm(rig, since) and rig.port.route_of(rig.name)
        is_cheated = route and any(cheat.port is rig.port for cheat in self.sim.cheats)
        pools = [it for it in route.upstreams if isinstance(it, Pool)] if is_cheated else ()
        return route and not any(it.reuses_extranonces and it.extranonce2_size < 3 for it in pools)

    def login_refused(self, rig, reason):
        if self.is_calm(rig, self.loop.now) and can_mine(rig, rig.port.route_of(rig.name)):
            self.breach("refused login", f"{rig} was told: {reason}")

    def ran_dry(self, rig):
        """A rig's first shares show its rate."""
        if self._is_known_for_long(rig) and self.is_calm(rig, self.loop.now - 60):
            self._dry[rig] += 1
            if self._dry[rig] > MOST_DRY_JOBS:
                self.breach("dry rig", f"{rig} keeps coming to the end of its job")

    def _is_known_for_long(self, rig):
        pools = getattr(rig.work.origin, "pools", ())
        is_easy = rig.work.target >= 2**256 // 17 and all(it.mask for it in pools)
        return is_easy and self.loop.now - rig.connected_at > 60

    def mask_narrowed(self, rig):
        route = self.is_calm(rig, self.loop.now) and rig.port.route_of(rig.name)
        pools = [it for each in (route.with_targets if route else ()) for it in each.upstreams]
        if route and not any(rig.mask & ~getattr(it, "mask", rig.mask) for it in pools):
            self.breach("narrowed mask", f"{rig} lost version bits that all its pools allow")

    def sample(self):
        for rig in self.sim.rigs:
            since = rig.idle_since
            is_idle = rig.is_on and since is not None and self.loop.now - since > LONGEST_IDLE
            route = (
                is_idle
                and self.is_calm(rig, self.loop.now - LONGEST_IDLE)
                and rig.port.route_of(rig.name)
            )
            if route and can_mine(rig, route):
                self.breach("idle rig", f"{rig} has had no job since {since:.2f}")

    async def count_names(self):
        for port in self.sim.ports if self.sim.has("many names") else ():
            listed = await self.sim.machine.call(f"workers?port={port.number}&limit=1")
            if listed and listed["total"] > MOST_WORKERS * self.sim.settings["workers"] + len(
                self.sim.rigs
            ):
                self.breach("too many names", f"{listed['total']} names are listed")

    def conclude(self, _ledger):
        for share in self.evidence.shares:
            pools = getattr(share.work.origin, "pools", ())
            if not (share.is_accepted and pools) or share.value > _HARDEST:
                continue
            at_pool = self.evidence.at_pools.get(share.value)
            is_paid = at_pool and at_pool.verdict in ("good", "stale")
            if not is_paid and self.is_calm(share.rig, share.sent_at, share.sent_at + 5):
                fate = at_pool.verdict if at_pool else "never sent"
                self.breach("lost share", f"a share of {share.rig} at {share.sent_at:.2f}: {fate}")


# Whatever meets this pays at every pool.
_HARDEST = 2**256 // 65


def can_mine_at(rig, origin):
    """A rig that rolls the version when it is forbidden cannot work for a pool that forbids it."""
    return rig.firmware.obeys_mask or all(it.mask for it in getattr(origin, "pools", ()))


def fits(rig, upstream):
    """Whether the rig could mine there if it had the connection to itself."""
    if not isinstance(upstream, Pool):
        return rig.port.settings.get("longest_coinbase", 0) <= rig.firmware.longest_coinbase
    if not rig.has_prefix:
        return isinstance(upstream, EthashStratumPool)
    if rig.port.has_coinbase:
        return upstream.extranonce2_size >= rig.firmware.sizes[0]
    return upstream.extranonce1_size <= rig.firmware.longest_prefix


def can_mine(rig, route):
    is_whole = rig.port.settings.get("unsplit") and rig.port.has_coinbase
    if is_whole and route.upstreams[0].extranonce2_size not in rig.firmware.sizes:
        return False
    return fits(rig, route.upstreams[0]) and can_mine_at(rig, route.origins[0])
