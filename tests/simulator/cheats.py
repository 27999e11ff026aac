"""Models of those who want more credit than their work, or make a nuisance of themselves.

A cheat hashes first and names its difficulty afterwards, in every way that it can think of. It
knows only what its connections are told.
"""

from tests.simulator import chains
from tests.simulator.rigs import DecredRig, EthereumStratumRig, EthProxyRig, Rig

HASHES_A_TRY = 8
MOST_TRIES = 300


def tool_of(kind, sim, port, login, **options):
    """A connection in the dialect `kind` that hashes nothing by itself."""
    tool = kind(sim, port, login, kind.firmware[0], rate=0, **options)
    tool.is_honest, tool.address = False, "10.9.0.1"
    return tool


class Cheat:
    def __init__(self, sim, port, kind, login):
        self.sim, self.port, self.kind, self.login = sim, port, kind, login
        self.hashes = 0
        sim.cheats.append(self)

    @classmethod
    def suits(cls, _port):
        return True

    def _best_of(self, work):
        """The nonce, its hash, and the highest difficulty that it meets."""
        self.hashes += HASHES_A_TRY
        value, nonce = min((self.port.chain.value(work.header(n)), n) for n in range(HASHES_A_TRY))
        return nonce, value, chains.difficulty_for(self.port.chain, 0.99 * 2**256 / value)

    def _every(self, seconds, act):
        def again():
            if self.sim.is_stormy:
                act()
                self.sim.loop.after(seconds, again)

        self.sim.loop.after(seconds, again)

    def _on_job(self, tool, act):
        """`act` gets the job's params and its work."""
        work_in = tool.work_in

        def noting(params, *more):
            work = work_in(params, *more)
            act(params, work)
            return work

        tool.work_in, tool.plain_work_in = noting, work_in


class LateLogin(Cheat):
    """It learns the job on one connection, and its extranonce on another that has not logged in."""

    @classmethod
    def suits(cls, port):
        return port.rig_kinds[0] in (Rig, DecredRig, EthereumStratumRig)

    def start(self):
        self._params, self._tools = None, []
        watcher = tool_of(self.kind, self.sim, self.port, self.login)
        self._on_job(watcher, lambda params, _: setattr(self, "_params", params))
        watcher.switch_on()
        self._every(0.2, self._try)

    def _try(self):
        """Its connections stay open, so that each is given a prefix that nobody has had."""
        if len(self._tools) == MOST_TRIES:
            for tool in self._tools:
                tool.switch_off()
        if len(self._tools) >= MOST_TRIES:
            return
        self._tools.append(tool := tool_of(self.kind, self.sim, self.port, self.login))
        self.sim.rigs.remove(tool)
        tool.firmware = tool.firmware._replace(handshake=("subscribe",))
        subscribed, found = tool.subscribed, {}

        def log_in(result):
            subscribed(result)
            if self._params:
                work = tool.plain_work_in(self._params)
                *found[work.header(0)], difficulty = self._best_of(work)
                tool.call(2, "mining.authorize", self.login, f"d={difficulty!r}")

        def claim(_params, work):
            if hit := found.pop(work.header(0), None):
                tool.submit(work, *hit)

        tool.subscribed = log_in
        self._on_job(tool, claim)
        tool.switch_on()


class NextSalt(Cheat):
    """It guesses the coinbase that comes with its next difficulty, from the step to the last."""

    @classmethod
    def suits(cls, port):
        return port.rig_kinds[0] is Rig

    def start(self):
        for _ in range(4):
            self._start_one(tool_of(self.kind, self.sim, self.port, self.login))

    def _start_one(self, tool):
        seen, found, steps = [], {}, [1]

        def claim(params, work):
            seen[:] = [*seen[-1:], params]
            if hit := found.pop(work.header(0), None):
                tool.submit(work, *hit)

        def guess():
            if not tool.work:
                return
            before, last = (int(it[2], 16) for it in (seen[0], seen[-1]))
            if seen[0][3] == seen[-1][3] and last > before:
                steps[0] = last - before
            coinb1 = f"{last + steps[0]:0{len(seen[-1][2])}x}"[-len(seen[-1][2]) :]
            work = tool.plain_work_in([*seen[-1][:2], coinb1, *seen[-1][3:]])
            if work.header(0) not in found:
                *found[work.header(0)], difficulty = self._best_of(work)
                tool.call(5, "mining.suggest_difficulty", difficulty)

        self._on_job(tool, claim)
        tool.switch_on()
        self._every(1.05, guess)


class Ladder(Cheat):
    """It has connections at several difficulties, and offers each hash to all, the hardest first.

    It searches under the prefix of a further connection, in case that has yet another price.
    """

    @classmethod
    def suits(cls, port):
        return EthProxyRig in port.rig_kinds

    def start(self):
        self._rungs = []
        for hashes in (128, 64, 32, 16, 8, 4, 2):
            password = f"d={chains.difficulty_for(self.port.chain, hashes)!r}"
            self._rungs.append(
                tool_of(EthProxyRig, self.sim, self.port, self.login, password=password)
            )
        self._prefixed = tool_of(self.kind, self.sim, self.port, self.login, password=password)
        for tool in (*self._rungs, self._prefixed):
            tool.switch_on()
        self._every(0.5, self._search)

    def _search(self):
        prefixed = self._prefixed
        if not (working := [it for it in self._rungs if it.work]):
            return
        first = int.from_bytes(prefixed.extranonce1.ljust(8, b"\0")) if prefixed.work else 0
        offers = [(it, it.work_in([it.work.job_id], first)) for it in working]
        offers += [(prefixed, prefixed.work)] * bool(prefixed.work)
        for _ in range(2 * HASHES_A_TRY):
            self.hashes += 1
            header = offers[0][1].header(self.hashes)
            value = self.port.chain.value(header)
            fitting = [it for it in offers if value <= it[1].target and it[1].tip == header[:32]]
            for place, (tool, work) in enumerate(fitting[:2]):
                self.sim.loop.after(0.1 * place, self._offer, tool, work, self.hashes, value)

    def _offer(self, tool, work, nonce, value):
        if tool.work:
            tool.submit(work, nonce, value)


class Replayer(Cheat):
    """It mines, and sends its latest accepted share again under each new job and connection."""

    def start(self):
        tool = self._tool = tool_of(self.kind, self.sim, self.port, self.login)
        tool.rate = 4
        submit, self._last = tool.submit, None

        def remember(work, nonce, value):
            self._last = work, nonce, value
            submit(work, nonce, value)

        def replay():
            if tool.work and self._last and tool.work.header(0) == self._last[0].header(0):
                submit(tool.work, *self._last[1:])

        tool.submit = remember
        tool.switch_on()
        self._every(1, replay)
        self._every(23, tool.hang_up)

    @property
    def hashes(self):
        return sum(self._tool.hashes.values())

    @hashes.setter
    def hashes(self, _):
        """Its rig counts them."""


class Flapper(Cheat):
    """It connects anew as soon as it has a job, some hundreds of times in a row."""

    def start(self):
        tool = tool_of(self.kind, self.sim, self.port, self.login)

        def flap():
            if tool.connections % MOST_TRIES:
                tool.switch_off()
                tool.switch_on()

        take = tool.take
        tool.take = lambda work: (take(work), self.sim.loop.after(0.005, flap))
        tool.switch_on()
        self._every(70, lambda: (tool.switch_off(), tool.switch_on()))


class Flooder(Cheat):
    """It sends bursts of shares that it has not hashed."""

    def start(self):
        tool = tool_of(self.kind, self.sim, self.port, self.login)

        def flood():
            for _ in range(200 if tool.work else 0):
                self.hashes += 1
                tool.submit(tool.work, self.hashes, tool.chain.value(tool.work.header(self.hashes)))

        tool.switch_on()
        self._every(20, flood)


class Hoarder(Cheat):
    """It logs in under more names than the port is to list."""

    @classmethod
    def suits(cls, port):
        return port.rig_kinds[0] is Rig

    def start(self):
        tool = tool_of(self.kind, self.sim, self.port, self.login)
        tool.logins += [f"{self.login}{number}" for number in range(300)]
        tool.switch_on()
