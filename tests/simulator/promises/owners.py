from itertools import takewhile

from tests.simulator.pools import USUAL_MASK
from tests.simulator.promises.promise import Promise

# A rig may go on with its last route for this long after a reload.
MOVING_SECONDS = 40


class TheOwnersAccount(Promise):
    """A share is credited to the account that its route or split names, and to no other.

    No secret of one route reaches another's pool.
    """

    name = "The owner's account"

    def pool_judged(self, value, at_pool):
        share = self.evidence.first_shares.get(value)
        if share is None:
            # On Kaspa, Assay tries a bad share on other jobs, where it may be good by luck.
            is_mended = self.sim.has("kaspa") and self.sim.has("bad shares")
            # A block goes upstream even with version bits that the pool forbids, and so drops.
            is_forbidden = self.sim.has("stubborn ASICs") and at_pool.pool.mask != USUAL_MASK
            is_dropped = is_forbidden and self.sim.has("audited")
            if not (is_mended or is_dropped or self._may_be_a_late_block(at_pool)):
                self.breach("invented share", f"{at_pool.pool} was sent a share that no rig found")
            return
        if self.is_the_pools_doing(share.work, share.sent_at):
            return  # Another rig may have found the same share since.
        own = share.rig.port.routes_between(
            share.rig.name_for(share.login), share.sent_at - MOVING_SECONDS, share.sent_at
        )
        routes = [it for route in own for it in route.with_targets if at_pool.pool in it.upstreams]
        if not routes:
            self.breach("wrong pool", f"a share of {share.login} went to {at_pool.pool}")
        elif at_pool.account not in [route.account_of(share.login) for route in routes]:
            self.breach("wrong account", f"a share of {share.login} paid {at_pool.account}")

    def pool_heard_login(self, pool, _user, password):
        routes = [
            route
            for port in self.sim.ports
            for _, customers in port.history
            for route in (port.own, *customers)
        ]
        if password != "x" and not any(
            pool in it.upstreams for it in routes if it.password == password
        ):
            self.breach("leaked secret", f"{pool} was sent the {password}")

    def block_won(self, chain, block, value):
        share = self.evidence.first_shares[value]
        rig, settings = share.rig, share.rig.port.settings
        if rig.port.merged and chain is rig.port.merged.chain:
            payee = rig.merged_address or settings["merge"][0]["payout"]
        elif block.commits_to_a_window:
            return  # TheWindow checks it.
        elif settings["payout"] in ("miner", "pplns"):
            payee = share.rig.logins[0].partition(".")[0]
        else:
            payee = settings["payout"]
        if max(block.paid, key=block.paid.get) != payee:
            self.breach("wrong payee", f"a block of {rig} paid {block.paid}")

    def _may_be_a_late_block(self, at_pool):
        """A block is tried even on a new connection, whose extranonce may turn out to differ."""
        now, backend = self.loop.now, at_pool.pool.backend
        recent = takewhile(lambda it: now - it.sent_at < 1, reversed(self.evidence.shares))
        return any(it.work.origin is backend and backend.is_block(it.value) for it in recent)
