"""Models of Ethash pools, in its three dialects."""

from tests.simulator import chains
from tests.simulator.pools import Pool

ZERO_SEED = "00" * 32


class EthereumStratumPool(Pool):
    def _subscription(self, client):
        return [["mining.notify", "1", "EthereumStratum/1.0.0"], client.extranonce1.hex()]

    def _send_job(self, client, job):
        self._push(client, "mining.notify", job.id, ZERO_SEED, job.tip.hex(), job.clean)

    def _header(self, client, job, fields):
        return chains.ethash_header(job.tip, int(client.extranonce1.hex() + fields[0], 16))


class EthashStratumPool(Pool):
    """It answers any subscription in plain stratum."""

    def _subscription(self, _client):
        return True

    def _send_difficulty(self, _client):
        """Each job brings its target."""

    def _send_job(self, client, job):
        self._push(client, "mining.notify", job.id, *self._work(job), "0x78")

    def _work(self, job):
        return [f"0x{job.tip.hex()}", f"0x{ZERO_SEED}", f"0x{self.target:064x}"]

    def _header(self, _client, job, fields):
        assert fields[0].startswith("0x")
        return chains.ethash_header(job.tip, int(fields[0], 16))


class EthProxyPool(EthashStratumPool):
    """Like open-etc-pool, it hangs up at any other dialect, and soon bans whoever tries them.

    After a start it takes logins and hangs up, until its node is ready.
    """

    MOST_UNKNOWN_METHODS = 4
    NODE_SECONDS = 8

    def start(self):
        super().start()
        self.unknown_methods = 0
        self.ready_at = self.sim.loop.now and self.sim.loop.now + self.NODE_SECONDS
        if self.ready_at:
            self.sim.evidence.trouble(self, self.NODE_SECONDS + 30)

    def _answer(self, client, request):
        match request["method"], request["params"]:
            case "eth_submitLogin", [user, password]:
                # Only an address may be parted from its rig's name, and no account here is one.
                assert "worker" not in request
                self._authorize(client, request["id"], user, password)
            case "eth_getWork", _ if self.sim.loop.now < self.ready_at:
                self._drop(client)
            case "eth_getWork", _:
                job = self.backend.job
                client.jobs.setdefault(self._id_of(job), [job, self.target, False])
                self._reply(client, request["id"], self._work(job))
            case "eth_submitWork", [nonce, header_hash, _]:
                self._answer_share(client, request["id"], client.logins[-1], header_hash, [nonce])
            case _:
                self._answer_unknown(client, request)

    def _answer_unknown(self, client, _request):
        """Each new process of Assay's may try each other dialect once."""
        self.unknown_methods += 1
        starts = sum(len(it.logged("listening")) for it in self.sim.machines)
        if self.unknown_methods > self.MOST_UNKNOWN_METHODS + 2 * starts:
            self.sim.evidence.breach("Recovery", "ban", f"{self} has banned Assay")
        self._drop(client)

    def _welcome(self, _client):
        """Its miners ask for their first job."""

    def _id_of(self, job):
        return f"0x{job.tip.hex()}"

    def _send_job(self, client, job):
        self._reply(client, 0, self._work(job))


class PolledPool(EthProxyPool):
    """It pushes nothing."""

    def _send_job(self, client, job):
        pass


def _in_the_clients_dialect(name):
    return lambda pool, client, *more: getattr(client.speaker, name)(pool, client, *more)


class DualPool(EthProxyPool):
    """It speaks eth-proxy to those who begin in that, and else EthereumStratum with a prefix."""

    def _answer(self, client, request):
        is_proxy = request["method"].startswith("eth_")
        client.speaker = client.speaker or (EthProxyPool if is_proxy else EthereumStratumPool)
        client.speaker._answer(self, client, request)

    def _notify(self, client):
        super()._notify(client)
        client.jobs[self.backend.job.id] = client.jobs[self._id_of(self.backend.job)]

    _subscription = _in_the_clients_dialect("_subscription")
    _welcome = _in_the_clients_dialect("_welcome")
    _send_difficulty = _in_the_clients_dialect("_send_difficulty")
    _send_job = _in_the_clients_dialect("_send_job")
    _header = _in_the_clients_dialect("_header")
