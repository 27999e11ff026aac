"""Scripted, blocking miners for the chains that have no coinbase."""

import contextlib
import itertools
import json
import socket
import struct
from fractions import Fraction

from tests.support import chain_pools as pools
from tests.support.wire import line


class ChainMiner(contextlib.AbstractContextManager):
    """It is logged in and holds a job, unless `waits` is false. `job` is a notify's params."""

    pool = pools.ChainPool
    """Whose algorithm and difficulty it has."""
    submit_method = "mining.submit"
    protocol = ()

    def __init__(self, port, worker="farm.rig", *, agent="scripted/1.0", follows=False, waits=True):
        self.worker, self.agent = worker, agent
        self.sock = socket.create_connection(("127.0.0.1", port), 20)
        self.heard = []
        self.job = self.difficulty = self.target = None
        self.prefix = ""
        self._lines, self._ids = self.sock.makefile("rb"), itertools.count(1)
        self._counter = itertools.count(1)
        self.login_reply = self._log_in(follows)
        if waits and self.job is None:
            self.next_job()

    def __exit__(self, *_):
        self._lines.close()
        self.sock.close()

    def _log_in(self, follows):
        self.subscription = self.call("mining.subscribe", self.agent, *self.protocol)["result"]
        if self.subscription[0] is not True:
            self.prefix = self.subscription[1]
        if follows:
            self.call("mining.extranonce.subscribe")
        return self.call("mining.authorize", self.worker, "x")

    def read(self):
        if not (raw := self._lines.readline()):
            raise ConnectionError("closed by the server")
        self.heard.append(message := json.loads(raw))
        match message:
            case {"method": "mining.notify", "params": params}:
                self.job = params
            case {"method": "mining.set_difficulty", "params": [difficulty]}:
                self.difficulty = difficulty
                self.target = self.pool.difficulty_one // Fraction(self.difficulty)
            case {"method": "mining.set_target", "params": [target]}:
                self.target = int(target, 16)
            case {"method": "mining.set_extranonce", "params": [prefix, *_]}:
                self.prefix = prefix
            case {"result": [str(), str(), str(target)] as work}:
                self.job, self.target = work, int(target, 16)
        return message

    def next_job(self):
        known = self.job
        while self.job is known:
            self.read()
        return self.job

    def wait_until_closed(self):
        with contextlib.suppress(ConnectionError):
            while True:
                self.read()

    def pushed(self, method):
        return [message["params"] for message in self.heard if message.get("method") == method]

    def call(self, method, *params, **more):
        self.sock.sendall(
            line(id=(number := next(self._ids)), method=method, params=params, **more)
        )
        while (message := self.read()).get("id") != number:
            pass
        return message

    def find(self, *, misses=False, job=None):
        """A new share's params."""
        for number in self._counter:
            header, params = self._attempt(job or self.job, number)
            value, witness = pools.hashed(self.pool.algorithm, header)
            if (value > self.target) == misses:
                return params(f"0x{witness.hex()}")
        return None

    def submit(self, share=None):
        return self.call(self.submit_method, *(share or self.find()))

    def accepts(self, share=None):
        return self.submit(share)["result"] is True

    def _attempt(self, job, number):
        """A header, and a function from its mix to the submit's params."""
        raise NotImplementedError

    def _suffix(self, number, size=8):
        return f"{number:0{2 * size - len(self.prefix)}x}"


class KaspaMiner(ChainMiner):
    pool = pools.KaspaPool

    def _attempt(self, job, number):
        start = bytes.fromhex(job[1]) if len(job) == 2 else struct.pack("<5Q", *job[1], job[2])
        nonce = self.prefix + self._suffix(number)
        return pools.kaspa_header(start, int(nonce, 16)), lambda _: [self.worker, job[0], nonce]


class ZcashMiner(ChainMiner):
    """It cannot solve, so it is given its shares."""

    pool = pools.ZcashPool


class DecredMiner(ChainMiner):
    pool = pools.DecredPool

    def _attempt(self, job, number):
        job_id, prevhash, rest, _, _, version, _, ntime, _ = job
        extranonce2, nonce = self._suffix(1), f"{number:08x}"
        header = bytearray.fromhex(version + prevhash + rest)
        header[136:152] = bytes.fromhex(ntime + nonce + self.prefix + extranonce2)
        return bytes(header), lambda _: [self.worker, job_id, extranonce2, ntime, nonce]


class EtchashMiner(ChainMiner):
    pool = pools.EtchashPool
    protocol = ("EthereumStratum/1.0.0",)

    def _attempt(self, job, number):
        suffix = self._suffix(number)
        header = pools.epoch_zero_header(job[2], int(self.prefix + suffix, 16))
        return header, lambda _: [self.worker, job[0], suffix]


class EthProxyMiner(ChainMiner):
    pool = pools.EthProxyPool
    submit_method = "eth_submitWork"

    def _log_in(self, follows):
        account, _, rig = self.worker.partition(".")
        return self.call("eth_submitLogin", account, worker=rig)

    def _attempt(self, job, number):
        nonce = 0xFEED << 48 | number
        header = pools.epoch_zero_header(job[0][2:], nonce)
        return header, lambda mix: [f"0x{nonce:016x}", job[0], mix]


class KawPowMiner(ChainMiner):
    pool = pools.KawPowPool

    def _attempt(self, job, number):
        nonce = self.prefix + self._suffix(number)
        header = pools.epoch_zero_header(job[1], int(nonce, 16), job[5])
        return header, lambda mix: [self.worker, job[0], f"0x{nonce}", f"0x{job[1]}", mix]
