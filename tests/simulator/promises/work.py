from collections import defaultdict

from tests.simulator.promises.promise import Promise

# Two starts that overlap differ in length by no more than an extranonce.
LONGEST_EXTRANONCE = 12


class NoRepeatedWork(Promise):
    """No two rigs, and no rig twice, are given the same search space."""

    name = "No repeated work"

    def __init__(self, sim):
        super().__init__(sim)
        self._given, self._within = defaultdict(dict), defaultdict(dict)
        """By space and start. The second also has each shorter start that holds a given one."""

    def job_given(self, rig, work):
        if not rig.has_prefix:
            return
        given, within, start = self._given[work.space], self._within[work.space], work.start
        shorter = [start[:-cut] for cut in range(1, min(len(start), LONGEST_EXTRANONCE) + 1)]
        earlier = within.get(start) or next(filter(None, map(given.get, shorter)), None)
        if earlier and not self.is_the_pools_doing(work, earlier[1]):
            text = f"{rig} was given what {earlier[0]} had at {earlier[1]:.2f}: {start[-8:].hex()}"
            self.breach("repeated work", text)
        given[start] = entry = rig, self.loop.now
        within.update(dict.fromkeys([start, *shorter], entry))
