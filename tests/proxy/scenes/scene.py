"""Written scenes for the real daemon, in the simulator's virtual time."""

import itertools
import json
import signal
from collections import namedtuple

from tests.simulator import chains, pools
from tests.simulator.simulation import Simulation
from tests.support import wire

# Long enough for a message and its answer, between a rig and a pool.
MOMENT = 0.2
BITAXE = "bitaxe/BM1370/v2.9.0"
"""An agent that can do with two bytes of extranonce2."""

Given = namedtuple("Given", "job extranonce1 difficulty")


class Scene(Simulation):
    def __enter__(self):
        super().__enter__()
        self.number = self.new_port()
        return self

    def pool(self, difficulty=1024, size=8, *, kind=pools.Pool, chain=chains.BITCOIN, **options):
        """It sends a job only when its `backend` is told to `push`."""
        backend = options.pop("backend", None) or pools.Backend(self, chain, interval=1e9)
        return kind(self, backend, hashes=difficulty * 2**32, extranonce2_size=size, **options)

    def serve(self, *upstreams, machine=None, **settings):
        self._write(machine or self.machine, upstreams, settings)
        (machine or self.machine).start()
        self.pass_time(1.5)

    def reload(self, *upstreams, **settings):
        self._write(self.machine, upstreams, settings)
        self.machine.main.send_signal(signal.SIGHUP)
        self.pass_time(2)

    def upgrade(self):
        before = len(self.machine.logged("upgraded"))
        self.machine.main.send_signal(signal.SIGUSR2)
        assert self.run(self.wait_for(lambda: len(self.machine.logged("upgraded")) > before, 30))

    def settle(self):
        self.pass_time(MOMENT)

    def api(self, path):
        return self.run(self.machine.call(path))

    def port_state(self):
        return self.api("status")["ports"][0]

    def paid_at(self, pool):
        at_pools = self.evidence.at_pools.values()
        return sum(it.pool is pool and it.verdict == "good" for it in at_pools)

    def connect(self, name="farm.rig", address="192.0.2.1"):
        return Puppet(self, name, address)

    def rig(self, name="farm.rig", password="x", *, agent="rig/1", follows=False, **options):
        """One that has logged in."""
        rig = self.connect(name, **options)
        following = [("extranonce.subscribe",)] * follows
        rig.send(
            ("subscribe", agent, "EthereumStratum/1.0.0"), *following, ("authorize", name, password)
        )
        self.pass_time(2 * MOMENT)
        return rig

    def _write(self, machine, upstreams, settings):
        own = {"listen": f"0.0.0.0:{self.number}", "algorithm": "sha256d", "user": "farm"}
        machine.configure(own | {"upstream": urls(*upstreams) or None} | settings)


def urls(*upstreams):
    """Since these pools are silent, Assay is told not to mind."""
    return [{"url": it.url, "job_timeout": 1e6, "silence_timeout": 1e6} for it in upstreams]


def route(name, *pools, **settings):
    return {"name": name, "workers": f"{name}.*", "upstream": urls(*pools), "user": name} | settings


class Puppet:
    """A V1 rig that does only what it is told."""

    def __init__(self, scene, name, address):
        self.name, self.is_closed, self.jobs, self.replies = name, False, [], []
        self.extranonce1 = self.extranonce2_size = self.difficulty = None
        self._ids, self._unfinished = itertools.count(1), b""
        self._sock = scene.network.connect(scene.number, address)
        self._sock.on_data, self._sock.on_close = self._read, self.close

    @property
    def job(self):
        return self.jobs[-1].job if self.jobs else None

    @property
    def last_error(self):
        return self.replies[-1]["error"]

    def works_for(self, pool):
        return self.job.coinb1.startswith(pool.backend.job.content[:20].hex())

    def send(self, *requests):
        """Each request is a method and its parameters."""
        lines = (
            wire.line(id=next(self._ids), method=f"mining.{it[0]}", params=it[1:])
            for it in requests
        )
        self._sock.send_all(b"".join(lines))

    def share(self, nonce, job=None, extranonce2=0):
        job, size = job or self.job, 2 * self.extranonce2_size
        return "submit", self.name, job.id, f"{extranonce2:0{size}x}", job.ntime, f"{nonce:08x}"

    def close(self):
        self.is_closed = True
        self._sock.close()

    def _read(self, data):
        *lines, self._unfinished = (self._unfinished + data).split(b"\n")
        for message in map(json.loads, lines):
            match message:
                case {"method": "mining.notify", "params": params}:
                    job = wire.Job(*params) if len(params) == len(wire.Job._fields) else params
                    self.jobs.append(Given(job, self.extranonce1, self.difficulty))
                case {"method": "mining.set_difficulty", "params": [difficulty]}:
                    self.difficulty = difficulty
                case {"method": "mining.set_extranonce", "params": [extranonce1, *size]}:
                    self.extranonce1, self.extranonce2_size = extranonce1, *(size or [None])
                case {"result": result}:
                    self.replies.append(message)
                    if isinstance(result, list) and result[0] is not True:
                        self.extranonce1, self.extranonce2_size = [*result, None][1:3]
