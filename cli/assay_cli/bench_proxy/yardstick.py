"""The least that a validating proxy can do in Python. It has no ledger, metrics or limits.

Run as a program, it takes the port to listen on and the pool's. Every hash is a share to it.
"""

import asyncio
import gc
import sys
from array import array
from hashlib import sha256
from itertools import count
from typing import Any, cast

import uvloop
from msgspec import Struct, json

HOST = "127.0.0.1"
_DIFFICULTY_ONE = 0xFFFF << 208
_YES = b'{"id":%d,"result":true,"error":null}\n'
_NO = b'{"id":%d,"result":null,"error":[20,"refused",null]}\n'
_SUBSCRIBED = b'{"id":%d,"result":[[],"%b",4],"error":null}\n'
_DIFFICULTY = b'{"id":null,"method":"mining.set_difficulty","params":[2e-10]}\n'


class _Message(Struct, gc=False):
    id: int | None = None
    method: str | None = None
    params: list[Any] = []
    result: Any = None


_decode = json.Decoder(_Message).decode


class _Job:
    def __init__(self, params: list[Any]) -> None:
        self.id, prevhash, coinb1, coinb2, branches, version, nbits, *_ = params
        self.coinb1, self.coinb2 = bytes.fromhex(coinb1), bytes.fromhex(coinb2)
        self.branches = list(map(bytes.fromhex, branches))
        words = array("I", bytes.fromhex(version + prevhash))
        words.byteswap()
        self.start, self.nbits = words.tobytes(), nbits
        self.seen: set[bytes] = set()


class _Lines(asyncio.Protocol):
    __slots__ = ("_unfinished", "write")

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.write = cast(asyncio.Transport, transport).write
        self._unfinished = b""

    def data_received(self, data: bytes) -> None:
        *lines, self._unfinished = (self._unfinished + data).split(b"\n")
        if answers := b"".join(map(self.answer, lines)):
            self.write(answers)

    def answer(self, line: bytes) -> bytes:
        raise NotImplementedError


class _Pool(_Lines):
    def __init__(self) -> None:
        self.miners: set[_Miner] = set()
        self.prefixes = count()
        self.has_work = asyncio.Event()

    def answer(self, line: bytes) -> bytes:
        message = _decode(line)
        if message.method == "mining.notify":
            self.job, self.notify = _Job(message.params), line + b"\n"
            self.has_work.set()
            for miner in self.miners:
                miner.write(self.notify)
        elif message.method == "mining.set_difficulty":
            self.target = int(_DIFFICULTY_ONE / message.params[0])
        elif isinstance(message.result, list):
            self.extranonce1 = message.result[1]
        return b""

    def ask(self, method: str, *params: str) -> None:
        self.write(json.encode({"id": 1, "method": method, "params": params}) + b"\n")


class _Miner(_Lines):
    __slots__ = ("_pool", "_prefix")

    def __init__(self, pool: _Pool) -> None:
        self._pool = pool
        self._prefix = f"{next(pool.prefixes):08x}"

    def connection_lost(self, _: Exception | None) -> None:
        self._pool.miners.discard(self)

    def answer(self, line: bytes) -> bytes:
        request, pool = _decode(line), self._pool
        if request.method == "mining.submit":
            return (_YES if self._is_good(*request.params[1:]) else _NO) % request.id
        if request.method == "mining.subscribe":
            return _SUBSCRIBED % (request.id, (pool.extranonce1 + self._prefix).encode())
        if request.method == "mining.authorize":
            pool.miners.add(self)
            return _YES % request.id + _DIFFICULTY + pool.notify
        return _YES % request.id

    def _is_good(self, job_id: str, extranonce2: str, ntime: str, nonce: str) -> bool:
        pool, extranonce2 = self._pool, self._prefix + extranonce2
        job = pool.job
        coinbase = job.coinb1 + bytes.fromhex(pool.extranonce1 + extranonce2) + job.coinb2
        root = sha256(sha256(coinbase).digest()).digest()
        for branch in job.branches:
            root = sha256(sha256(root + branch).digest()).digest()
        header = job.start + root + bytes.fromhex(nonce + job.nbits + ntime)[::-1]
        digest = sha256(sha256(header).digest()).digest()
        if job_id != job.id or digest in job.seen:
            return False
        job.seen.add(digest)
        if int.from_bytes(digest, "little") <= pool.target:
            pool.ask("mining.submit", "bench", job_id, extranonce2, ntime, nonce)
        return True


async def _serve(port: int, pool_port: int) -> None:
    loop = asyncio.get_running_loop()
    _, pool = await loop.create_connection(_Pool, HOST, pool_port)
    pool.ask("mining.subscribe")
    pool.ask("mining.authorize", "bench", "x")
    await pool.has_work.wait()
    server = await loop.create_server(lambda: _Miner(pool), HOST, port, backlog=4096)
    gc.freeze()
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(_serve(*map(int, sys.argv[1:])))
