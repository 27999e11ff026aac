"""A scripted, blocking miner that finds its shares with hashlib."""

import contextlib
import itertools
import json
import socket

from tests.support import wire
from tests.support.wire import Job, line


class ScriptedMiner(contextlib.AbstractContextManager):
    """Unless `worker` is None it is subscribed and authorized, and holds a job."""

    def __init__(
        self,
        port,
        worker="farm.rig",
        password="x",
        *,
        agent="scripted/1.0",
        version_mask=None,
        rules=wire.SHA256D,
        sock=None,
        timeout=20,
    ):
        self.worker, self.rules = worker, rules
        self.sock = sock or socket.create_connection(("127.0.0.1", port), timeout)
        self.heard = []
        self.job = self.extranonce1 = self.extranonce2_size = self.difficulty = self.mask = None
        self._lines, self._ids = self.sock.makefile("rb"), itertools.count(1)
        self._counter = itertools.count(1)
        if worker is None:
            return
        if version_mask:
            self.call(
                "mining.configure", ["version-rolling"], {"version-rolling.mask": version_mask}
            )
        self.call("mining.subscribe", agent)
        assert self.call("mining.authorize", worker, password)["result"] is True
        self.next_job()

    def __exit__(self, *_):
        self._lines.close()
        self.sock.close()

    def read(self):
        if not (raw := self._lines.readline()):
            raise ConnectionError("closed by the server")
        message = json.loads(raw)
        self.heard.append(message)
        match message:
            case {"method": "mining.notify", "params": params}:
                self.job = Job(*params)
            case {"method": "mining.set_difficulty", "params": [difficulty]}:
                self.difficulty = difficulty
            case {"method": "mining.set_extranonce", "params": [first, size]} | {
                "result": [_, first, size]
            }:
                self.extranonce1, self.extranonce2_size = first, size
            case {"method": "mining.set_version_mask", "params": [mask]} | {
                "result": {"version-rolling.mask": mask}
            }:
                self.mask = int(mask, 16)
        return message

    def read_until(self, wanted):
        while not wanted(message := self.read()):
            pass
        return message

    def read_reply(self):
        return self.read_until(lambda message: "method" not in message)

    def next_job(self):
        self.read_until(lambda message: message.get("method") == "mining.notify")
        return self.job

    def wait_until_closed(self):
        with contextlib.suppress(ConnectionError):
            self.read_until(lambda _: False)

    def pushed(self, method):
        return [message["params"] for message in self.heard if message.get("method") == method]

    def send(self, method, *params):
        self.sock.sendall(line(id=next(self._ids), method=method, params=params))

    def call(self, method, *params):
        self.send(method, *params)
        return self.read_reply()

    def find(self, at_least=None, below=None, *, job=None, bits=None):
        """A new share's params after the worker's name, with a difficulty in the given range."""
        job, rules = job or self.job, self.rules
        highest = wire.target(at_least or (wire.ANY_HASH if below else self.difficulty), rules)
        lowest = wire.target(below, rules) if below else -1
        version = None if bits is None else int(job.version, 16) | bits
        extranonce2 = next(self._counter).to_bytes(16, "little")[: self.extranonce2_size].hex()
        for number in self._counter:
            nonce = f"{number:0{len(job.ntime)}x}"
            header = wire.header(
                job, self.extranonce1 + extranonce2, job.ntime, nonce, version, rules
            )
            if lowest < wire.value(header, rules) <= highest:
                rolled = [] if bits is None else [f"{bits:08x}"]
                return [job.id, extranonce2, job.ntime, nonce, *rolled]
        return None

    def submit(self, share=None):
        """The whole reply."""
        return self.call("mining.submit", self.worker, *(share or self.find()))

    def accepts(self, share=None):
        return self.submit(share)["result"] is True

    def error_code(self, share):
        return self.submit(share)["error"][0]
