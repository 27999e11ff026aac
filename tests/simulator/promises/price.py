from math import inf

from tests.simulator.promises.promise import Promise, hashes_in, luck


class OnePrice(Promise):
    """A header is worth one difficulty, fixed before anyone can know it, and is credited once."""

    name = "One price"

    def __init__(self, sim):
        super().__init__(sim)
        self._accepted = {}
        self._first_open_at = inf

    def job_given(self, rig, _work):
        if not rig.has_prefix:
            self._first_open_at = min(self._first_open_at, self.loop.now)

    def share_answered(self, share):
        first = self._accepted.setdefault(share.value, share) if share.is_accepted else share
        # The header in hand was given out before Assay knew that a pool has it with no prefix too.
        is_mixed = first.rig.has_prefix != share.rig.has_prefix
        if is_mixed and self.evidence.born_at[share.work.tip] <= self._first_open_at:
            return
        if first is not share and not self.is_the_pools_doing(share.work, first.sent_at):
            text = f"{share.rig} had a share accepted that {first.rig} had at {first.sent_at:.2f}"
            self.breach("credited twice", text)

    def conclude(self, ledger):
        for cheat in self.sim.cheats:
            credit = hashes_in(cheat.port.chain, ledger.work[cheat.login])
            if credit > cheat.hashes + luck(cheat.hashes, self.sim):
                text = f"{cheat.login} was credited {credit:.0f} hashes for {cheat.hashes:.0f}"
                self.breach(f"overpaid: {type(cheat).__name__}", text)
