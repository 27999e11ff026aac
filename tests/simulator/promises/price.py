from tests.simulator.promises.promise import Promise, hashes_in, luck


class OnePrice(Promise):
    """A header is worth one difficulty, fixed before anyone can know it, and is credited once."""

    name = "One price"

    def __init__(self, sim):
        super().__init__(sim)
        self._accepted = {}

    def share_answered(self, share):
        first = self._accepted.setdefault(share.value, share) if share.is_accepted else share
        if first is not share and not self.is_the_pools_doing(share.work, first.sent_at):
            text = f"{share.rig} had a share accepted that {first.rig} had at {first.sent_at:.2f}"
            self.breach("credited twice", text)

    def conclude(self, ledger):
        for cheat in self.sim.cheats:
            credit = hashes_in(cheat.port.chain, ledger.work[cheat.login])
            if credit > cheat.hashes + luck(cheat.hashes, self.sim):
                text = f"{cheat.login} was credited {credit:.0f} hashes for {cheat.hashes:.0f}"
                self.breach(f"overpaid: {type(cheat).__name__}", text)
