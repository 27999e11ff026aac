"""Models of pools. Each hashes the shares that it gets, and keeps its own accounts."""

import itertools
import struct
from collections import namedtuple
from dataclasses import dataclass, field

from msgspec import json

from tests.simulator import chains

USUAL_MASK = 0x1FFFE000
CODES = {"stale": 21, "duplicate": 22, "low difficulty": 23, "unauthorized": 24}

Job = namedtuple("Job", "id tip content ntime clean")
"""`tip` is the previous block's hash, or with no coinbase the header's own."""
AtPool = namedtuple("AtPool", "pool account verdict")


class Backend:
    """The stream of jobs behind a pool. Pools that have the same one send the same headers."""

    may_be_left = must_be_left = False
    """Whether an audit has grounds to move the rigs elsewhere, and whether it is bound to."""

    def __init__(self, sim, chain, interval):
        self.sim, self.chain, self.interval = sim, chain, interval
        self.pools, self.job = [], None
        self._ids = itertools.count(1)
        self.push()
        sim.loop.after(interval * sim.chance.random(), self._push_for_ever)

    def __repr__(self):
        return " or ".join(map(repr, self.pools))

    def push(self, *, clean=True, repeat=False):
        if repeat:
            self.job = self.job._replace(id=str(next(self._ids)), clean=clean and self.has_coinbase)
        else:
            self.job = self._new_job(str(next(self._ids)), clean)
            self.sim.evidence.born_at.setdefault(self.job.tip, self.sim.loop.now)
        if self.chain is chains.KASPA:
            self.job = self.job._replace(clean=False)
        for pool in self.pools:
            pool.announce()

    @property
    def has_coinbase(self):
        return self.chain in (chains.BITCOIN, chains.SLOW)

    def parts_of(self, job):
        """The two halves of its coinbase, and its branches."""
        return job.content[:20], job.content[20:], [job.tip]

    def hear_share(self, header, value, verdict):
        """None of these jobs' shares is ever a block."""

    def is_block(self, value):
        return False

    def _new_job(self, job_id, clean):
        noise = self.sim.chance.randbytes
        tip = noise(32) if clean or not self.has_coinbase else self.job.tip
        self.sim.evidence.origins[tip] = self
        return Job(job_id, tip, noise(40), 1_800_000_000 + int(self.sim.loop.now), clean)

    def _push_for_ever(self):
        draw = self.sim.chance.random
        self.push(clean=draw() < 0.4, repeat=self.sim.has("repeated jobs") and draw() < 0.3)
        self.sim.loop.after(self.interval * (0.5 + draw()), self._push_for_ever)


@dataclass(eq=False)
class Client:
    sock: object
    extranonce1: bytes
    logins: list = field(default_factory=list)
    jobs: dict = field(default_factory=dict)
    """By id: the job, the target that it came with, and whether it is void."""
    unfinished: bytes = b""
    mask: int = 0
    speaker: type | None = None
    """At a pool of several dialects: the kind of pool that has this client's."""
    allowance: tuple = (5.0, 0.0)
    """How many more requests dcrpool would take, and when that was."""
    unread: bytes = b""


class Pool:
    """It speaks Bitcoin's V1. `second_name` is what it does with a connection's further logins:

    "take" it, "refuse" it, or take it and credit every share to the "latest" or to the "first".
    """

    scheme = "stratum+tcp"

    def __init__(self, sim, backend, *, hashes=16, extranonce1_size=4, extranonce2_size=8):
        self.sim, self.backend, self.chain = sim, backend, backend.chain
        self.port = sim.new_port()
        self.host = f"pool{self.port}.example"
        self.hashes = hashes
        """How many it takes to find a share."""
        self.extranonce1_size, self.extranonce2_size = extranonce1_size, extranonce2_size
        self.mask, self.second_name, self.reuses_extranonces = USUAL_MASK, "take", False
        self.has_wrapped = False
        """Whether it has had more connections than it has extranonces."""
        self.has_string_ids = self.renames_jobs = False
        self.is_hung, self.rejected_part, self.nbits = False, 0.0, 0x1703A30C
        self.loses_blocks = False
        """Whether a connection breaks just as it brings a block."""
        self.clients, self._seen, self._opened = [], set(), itertools.count(1)
        self.causes = set()
        """Those under which an audit may rightly name it."""
        backend.pools.append(self)
        sim.pools.append(self)
        self.start()

    def __repr__(self):
        return self.host

    @property
    def url(self):
        return f"{self.scheme}://{self.host}:{self.port}"

    @property
    def difficulty(self):
        return chains.difficulty_for(self.chain, self.hashes)

    @property
    def target(self):
        return chains.target_for(self.chain, self.difficulty)

    def start(self):
        self.sim.network.listeners[self.port] = [self._accept]

    def stop(self):
        self.sim.network.listeners[self.port] = []
        self.hang_up()

    def hang_up(self):
        for client in list(self.clients):
            self._drop(client)

    def announce(self):
        if self.is_hung:
            self.causes.add("old-tip")
        for client in self.clients:
            if client.logins and not self.is_hung:
                self._notify(client)

    def change_difficulty(self, hashes):
        """It holds from the next job."""
        self.hashes = hashes
        for client in self.clients:
            if client.logins and not self.is_hung:
                self._send_difficulty(client)

    def change_mask(self, mask):
        """It holds at once."""
        self.mask = mask
        for client in self.clients:
            client.mask = mask
            self._push(client, "mining.set_version_mask", f"{mask:08x}")

    def _accept(self, sock, _address):
        numbers = itertools.count(1) if self.reuses_extranonces else self._opened
        size, held = self.extranonce1_size, {it.extranonce1 for it in self.clients}
        free = ((number % 256**size).to_bytes(size) for number in numbers)
        if size and len(held) == 256**size:
            sock.close()
            return
        client = Client(sock, next(it for it in free if not (it and it in held)))
        self.has_wrapped |= client.extranonce1 == b"\xff"
        self.clients.append(client)
        sock.on_data = lambda data: self.is_hung or self._read(client, data)
        sock.on_close = lambda: self._drop(client)

    def _drop(self, client):
        client.sock.close()
        if client in self.clients:
            self.clients.remove(client)

    def _read(self, client, data):
        *lines, client.unfinished = (client.unfinished + data).split(b"\n")
        for line in lines:
            if not client.sock.is_closed:
                self._answer(client, json.decode(line))

    def _answer(self, client, request):
        match request.get("method"), request.get("params"):
            case "mining.submit", params:
                self._answer_share(client, request["id"], params[0], params[1], params[2:])
            case "mining.subscribe", _:
                self._reply(client, request["id"], self._subscription(client))
            case "mining.configure", _:
                client.mask = self.mask
                granted = {"version-rolling.mask": f"{self.mask:08x}"} if self.mask else {}
                self._reply(client, request["id"], {"version-rolling": bool(self.mask), **granted})
            case "mining.authorize", [user, password]:
                self._authorize(client, request["id"], user, password)
            case "mining.extranonce.subscribe", _:
                self._reply(client, request["id"], True)
            case str(), _:
                self._reply(client, request["id"], None, [20, "unknown method", None])

    def _authorize(self, client, request_id, user, password):
        self.sim.evidence.tell("pool_heard_login", self, user, password)
        if "!" in user:
            self._drop(client)
        elif client.logins and self.second_name == "refuse" and user not in client.logins:
            self._reply(client, request_id, False, [24, "already authorized", None])
        else:
            client.logins.append(user)
            self._reply(client, request_id, True)
            if len(client.logins) == 1:
                self._welcome(client)
            elif self.renames_jobs:
                self._rename_job(client)

    def _rename_job(self, client):
        """Like core-pool, it sends the job again under a new id, and forgets the old one."""
        job = self.backend.job._replace(id=f"login{len(client.logins)}", clean=True)
        client.jobs = {key: it for key, it in client.jobs.items() if it[0].tip != job.tip}
        client.jobs[job.id] = [job, self.target, False]
        self._send_job(client, job)

    def _answer_share(self, client, request_id, user, job_id, fields):
        verdict = self._judge(client, user, job_id, fields)
        error = None if verdict == "good" else [CODES.get(verdict, 20), verdict, None]
        self._reply(client, request_id, error is None, error)

    def _judge(self, client, user, job_id, fields):
        if job_id not in client.jobs:
            return "stale"
        job, target, is_void = client.jobs[job_id]
        value = self.chain.value(header := self._header(client, job, fields))
        if self.loses_blocks and self.backend.is_block(value):
            self._drop(client)
            return "lost"
        if is_void:
            verdict = "stale"
        elif value > target:
            verdict = "low difficulty"
        elif value in self._seen:
            return "duplicate"
        elif user not in client.logins and self.second_name in ("take", "refuse"):
            verdict = "unauthorized"
        elif self.rejected_part and self.sim.chance.random() < self.rejected_part:
            verdict = "account suspended"
            self.causes.add("refused-share")
        else:
            verdict = "good"
            self._seen.add(value)
        name = {"latest": client.logins[-1], "first": client.logins[0]}.get(self.second_name, user)
        self.sim.evidence.at_pools[value] = it = AtPool(self, name.partition(".")[0], verdict)
        self.sim.evidence.tell("pool_judged", value, it)
        self.backend.hear_share(header, value, verdict)
        return verdict

    def _welcome(self, client):
        self._send_difficulty(client)
        self._notify(client)

    def _notify(self, client):
        job = self.backend.job
        if job.clean:
            for entry in client.jobs.values():
                entry[2] = True
        client.jobs[self._id_of(job)] = [job, self.target, False]
        self._send_job(client, job)

    def _reply(self, client, request_id, result, error=None):
        request_id = str(request_id) if self.has_string_ids else request_id
        self._send(client, {"id": request_id, "result": result, "error": error})

    def _push(self, client, method, *params):
        self._send(client, {"id": None, "method": method, "params": params})

    def _send(self, client, message):
        client.sock.send_all(json.encode(message) + b"\n")

    # What differs from one dialect to the next.

    def _id_of(self, job):
        return job.id

    def _subscription(self, client):
        return [[], client.extranonce1.hex(), self.extranonce2_size]

    def _send_difficulty(self, client):
        self._push(client, "mining.set_difficulty", self.difficulty)

    def _send_job(self, client, job):
        start, end, branches = self.backend.parts_of(job)
        coinbase = start.hex(), end.hex(), [branch.hex() for branch in branches]
        header = "20000000", f"{self.nbits:08x}", f"{job.ntime:08x}", job.clean
        tip = chains.swap_words(job.tip).hex()
        self._push(client, "mining.notify", job.id, tip, *coinbase, *header)

    def _header(self, client, job, fields):
        extranonce2, ntime, nonce, *bits = fields
        assert len(extranonce2) == 2 * self.extranonce2_size
        version = 0x20000000 | int(bits[0], 16) & client.mask if bits else 0x20000000
        extranonce = client.extranonce1 + bytes.fromhex(extranonce2)
        return self._bitcoin_header(job, extranonce, version, int(ntime, 16), int(nonce, 16))

    def _bitcoin_header(self, job, extranonce, version, ntime, nonce):
        first, last, branches = self.backend.parts_of(job)
        root = chains.merkle_root(first + extranonce + last, branches)
        start = chains.bitcoin_start(version, job.tip, root, ntime, self.nbits)
        return start + nonce.to_bytes(4, "little")


class KaspaPool(Pool):
    """Like the bridges in Go, it reads nothing while it gives its node a block."""

    BLOCK_SECONDS = 0.7

    def _read(self, client, data):
        if client.unread:
            client.unread += data
        elif self.sim.has("slow bridge") and b"submit" in data and self.sim.chance.random() < 0.2:
            client.unread = data
            self.sim.loop.after(self.BLOCK_SECONDS, self._catch_up, client)
        else:
            super()._read(client, data)

    def _catch_up(self, client):
        data, client.unread = client.unread, b""
        if len(data) > 1024:
            self.sim.evidence.breach("Recovery", "burst", f"{self} hung up on an unfinished line")
        super()._read(client, data)

    def _subscription(self, _client):
        return [True, "EthereumStratum/1.0.0"]

    def _welcome(self, client):
        if client.extranonce1:
            self._push(client, "mining.set_extranonce", client.extranonce1.hex())
        super()._welcome(client)

    def _send_job(self, client, job):
        self._push(client, "mining.notify", job.id, struct.unpack("<4Q", job.tip), job.ntime)

    def _header(self, client, job, fields):
        assert fields[0].startswith(client.extranonce1.hex())
        return chains.kaspa_header(job.tip + job.ntime.to_bytes(8, "little"), int(fields[0], 16))


class NiceHashKaspaPool(KaspaPool):
    def _answer(self, client, request):
        if request.get("method") == "mining.subscribe":
            params = client.extranonce1.hex(), 8 - len(client.extranonce1)
            self._send(client, {"id": request["id"], "method": "set_extranonce", "params": params})
        else:
            super()._answer(client, request)

    _welcome = Pool._welcome


class DecredPool(Pool):
    def _answer(self, client, request):
        """Like dcrpool, it takes five requests a second, and five at once."""
        left, since = client.allowance
        left = min(left + 5 * (self.sim.loop.now - since), 5)
        client.allowance = left - (left >= 1), self.sim.loop.now
        if left >= 1:
            super()._answer(client, request)
        else:
            self._reply(client, request["id"], False, [20, "request limit reached", None])
            if not self.sim.has("hangs"):
                self.sim.evidence.breach("Isolation", "request limit", f"{self} refused a request")

    def _send_job(self, client, job):
        ntime = job.ntime.to_bytes(4, "little").hex()
        rest = self._content(job)[36:].hex(), "", [], "00000000", "00000000", ntime, job.clean
        self._push(client, "mining.notify", job.id, job.tip.hex(), *rest)

    def _header(self, client, job, fields):
        extranonce2, ntime, nonce = map(bytes.fromhex, fields)
        extranonce = client.extranonce1 + extranonce2
        return chains.decred_header(self._content(job), ntime, nonce, extranonce)

    def _content(self, job):
        return (bytes(4) + job.tip + job.content).ljust(180, b"\0")
