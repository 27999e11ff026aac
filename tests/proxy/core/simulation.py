"""A whole port without sockets or a real clock. Its pools and rigs hash with hashlib."""

import asyncio
import itertools
import json
import random
from collections import Counter
from types import SimpleNamespace

from msgspec.structs import replace

from assay_kernels import ALGORITHMS
from assay_proxy.config.live import LiveSettings
from assay_proxy.config.settings import (
    Endpoint,
    Limits,
    PortSettings,
    Secret,
    Settings,
    UpstreamSettings,
)
from assay_proxy.downstream.admission import Admission, Disconnects
from assay_proxy.downstream.miner import MinerContext
from assay_proxy.downstream.v1 import V1Miner
from assay_proxy.jobs.job import Serials
from assay_proxy.jobs.prefixes import Prefixes
from assay_proxy.routing.routes import Routes
from assay_proxy.routing.upstreams import Connector
from assay_proxy.session.session import Rules
from assay_proxy.shares.accounts import Accounts
from assay_proxy.shares.forwarder import ShareForwarder
from assay_proxy.shares.queue import Consumers, ShareQueue
from assay_proxy.shares.stats import ShareStats
from assay_proxy.shares.workers import Workers
from assay_proxy.upstream.connection import UpstreamConnection
from assay_proxy.upstream.source import Outcome, SourceError
from assay_proxy.world import World
from assay_stratum import Job
from assay_stratum.job import Work
from assay_validator import Validator
from assay_validator.chain import Chain
from tests.support import wire

SHA256D = ALGORITHMS["sha256d"]


def upstreams(*indexes):
    """Settings for those of a simulation's pools."""
    return tuple(UpstreamSettings(url=Secret(f"pool:{index + 1}")) for index in indexes)


class Pool:
    """What it is asked waits until `step`, as if it were on its way."""

    def __init__(self, difficulty=1024.0, extranonce2_size=8, nbits="17034219", seed=0):
        self.difficulty, self.extranonce2_size, self.nbits = difficulty, extranonce2_size, nbits
        self.is_up = True
        self.links, self.headers = [], []
        self._random = random.Random(seed)
        self._ids = itertools.count()
        self.new_job()

    def new_job(self, clean=True, repeat=False):
        noise = self._random.randbytes
        if repeat:
            self.job = self.job._replace(id=str(next(self._ids)), clean=clean)
        else:
            self.job = wire.Job(
                str(next(self._ids)),
                noise(32).hex() if clean else self.job.prevhash,
                *(noise(20).hex(), noise(20).hex(), []),
                *("20000000", self.nbits, "65000000", clean),
            )
        for link in self.working_links:
            link.connection.offered(link.work())

    @property
    def working_links(self):
        return [link for link in self.links if link.connection.work]

    def new_link(self):
        return Link(self)

    def amend(self, difficulty):
        self.difficulty = difficulty
        for link in self.working_links:
            link.connection.amended(link.work())

    def fail(self, error=None):
        for link in self.working_links:
            link.connection.failed(error or SourceError("the pool hung up"))

    def step(self):
        for link in list(self.links):
            connection = link.connection
            while link.unanswered:
                connection.answered(link.unanswered.pop(0), Outcome(True))
            if connection.work is None and not self.is_up:
                connection.failed(SourceError("cannot connect"))
            elif connection.work is None:
                link.extranonce1 = self._random.randbytes(4)
                connection.subscribed(link.extranonce1, self.extranonce2_size)
                connection.offered(link.work())


class Link:
    """One connection's work source."""

    def __init__(self, pool):
        self.pool, self.unanswered, self.login, self.restarts = pool, [], None, 0

    def work(self):
        pool = self.pool
        job = Job.from_params(pool.job, SHA256D)
        return Work(job, self.extranonce1, pool.extranonce2_size, pool.difficulty, 0x1FFFE000)

    def restart(self):
        self.restarts += 1
        self.connection.restarted()

    def wants(self, work):
        return True

    def log_in(self, login):
        self.login = login

    def submit(self, solution):
        work = solution.work
        assert len(solution.extranonce2) == work.extranonce2_size
        header = wire.header(
            wire.Job(*work.job.params(SHA256D)),
            (work.extranonce1 + solution.extranonce2).hex(),
            f"{solution.ntime:08x}",
            f"{solution.nonce:08x}",
            solution.version,
        )
        assert wire.value(header).to_bytes(32) == solution.value
        self.pool.headers.append(header)
        self.unanswered.append(solution)


class Rig:
    """A miner, and the transport that the port sees of it."""

    def __init__(self, context, name, address):
        self.name, self.is_closed, self.is_paused = name, False, False
        self.extranonce1 = self.extranonce2_size = self.difficulty = None
        self.jobs = []
        """Each that it was sent, with the extranonce1 and the difficulty that it had then."""
        self.asked, self.replies = [], []
        self._ids = itertools.count(1)
        assert context.admission.take_socket() and context.admission.enter(address) is None
        self.miner = V1Miner(context, address)
        self.miner.connection_made(self)

    @property
    def job(self):
        return self.jobs[-1][0] if self.jobs else None

    def send(self, *requests):
        """Each request is a method and its parameters. They arrive in one read."""
        lines = []
        for method, *params in requests:
            self.asked.append(next(self._ids))
            lines.append(wire.line(id=self.asked[-1], method=f"mining.{method}", params=params))
        assert not self.is_paused
        self.miner.data_received(b"".join(lines))

    def share(self, nonce, job=None, extranonce2=0):
        job = job or self.job
        size = 2 * self.extranonce2_size
        return "submit", self.name, job.id, f"{extranonce2:0{size}x}", job.ntime, f"{nonce:08x}"

    def write(self, data):
        for message in map(json.loads, data.splitlines()):
            match message:
                case {"method": "mining.notify", "params": params}:
                    self.jobs.append((wire.Job(*params), self.extranonce1, self.difficulty))
                case {"method": "mining.set_difficulty", "params": [difficulty]}:
                    self.difficulty = difficulty
                case {"method": "mining.set_extranonce", "params": params}:
                    self.extranonce1, self.extranonce2_size = params
                case {"result": result}:
                    self.replies.append(message)
                    if isinstance(result, list):
                        _, self.extranonce1, self.extranonce2_size = result

    def close(self):
        if not self.is_closed:
            self.is_closed = True
            asyncio.get_running_loop().call_soon(self.miner.connection_lost, None)

    abort = close

    def is_closing(self):
        return self.is_closed

    def pause_reading(self):
        self.is_paused = True

    def resume_reading(self):
        self.is_paused = False

    def get_write_buffer_size(self):
        return 0


class Simulation:
    def __init__(self, *pools, limits=None, algorithm=SHA256D, **settings):
        self.pools, self.rigs, self.now = pools, [], 1000.0
        self.credit = Counter()
        """By the hash of each accepted share."""
        self.times_accepted = Counter()
        self.stats = ShareStats()
        settings.setdefault("upstream", upstreams(*range(len(pools))))
        port = PortSettings(listen=Endpoint("0"), algorithm=algorithm.name, **settings)
        live = LiveSettings(Settings(port=(port,), limits=Limits(**limits or {})))
        (config,) = live.ports.values()
        self._config = config
        clock = SimpleNamespace(monotonic=lambda: self.now)
        self.world = World(clock=clock)
        chain = Chain.of(algorithm)
        self.validator = Validator(
            algorithm, "cpu", remembered_shares=config.limits.remembered_shares
        )
        connector = Connector(self._connect, self._disconnect)
        self.routes = Routes(
            config, chain, self.validator, connector, clock.monotonic, Serials(0), Prefixes()
        )
        self.router = self.routes.configured[-1].router
        self.upstreams = self.routes.configured[-1].upstreams
        self._forwarder = ShareForwarder(chain, merged=None)
        consumers = Consumers(self._consume, lambda *_: "no", self.routes.renew_crowded_work)
        self.context = MinerContext(
            world=self.world,
            rules=Rules(config, chain, addresses=None),
            accounts=Accounts(),
            routes=self.routes,
            queue=ShareQueue(clock, config, chain.codec, self.validator.hasher, consumers),
            workers=Workers(),
            admission=Admission(self.world, live, lambda _: False),
            disconnects=Disconnects("main"),
            connected={},
            ledger_entry=lambda *_: b"",
            on_refused_login=lambda *_: None,
            lines=chain.codec,
            on_mismatch=lambda *_: None,
            on_gone=lambda _: None,
        )

    def reload(self, **changes):
        self._config.adopt(replace(self._config.port, **changes), self._config.limits)
        self.routes.reload()
        for miner in list(self.context.connected):
            self.routes.check_route(miner)

    def connect(self, name="rig", address="192.0.2.1"):
        self.rigs.append(Rig(self.context, name, address))
        return self.rigs[-1]

    async def mining_rig(self, name="rig", password="x", agent="rig/1", **options):
        rig = self.connect(name, **options)
        rig.send(("subscribe", agent), ("authorize", name, password))
        await self.settle()
        assert rig.job
        return rig

    async def settle(self):
        """Let all that is on its way arrive."""
        for _ in range(3):
            await asyncio.sleep(0)
            for pool in self.pools:
                pool.step()
            self.routes.serve_waiting()

    async def tick(self, seconds=1):
        for _ in range(seconds):
            await self.settle()
            self.now += 1
            for router, group in self.routes.groups:
                router.tick(group)
            self.routes.tick(1.0)
            for miner in list(self.context.connected):
                miner.tick(1.0)

    def _consume(self, batch):
        self._forwarder.forward(batch)
        for index, value in enumerate(batch.values):
            if index not in batch.rejections:
                self.times_accepted[value] += 1
                self.credit[value] += batch.verdict(index).credit
        self.stats.count(batch)

    def _connect(self, upstream, on_change):
        link = self.pools[upstream.settings.address.port - 1].new_link()
        connection = link.connection = UpstreamConnection(
            upstream, link, self._config, on_change, lambda *_: None, self.world
        )
        connection.restart = link.restart
        link.pool.links.append(link)
        return connection

    def _disconnect(self, connection):
        connection.source.pool.links.remove(connection.source)
