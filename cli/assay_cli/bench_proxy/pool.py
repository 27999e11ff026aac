"""The pool behind the proxy. It only takes notes while the clock runs, and verifies afterwards."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import urandom

from assay_cli.bench_proxy.daemon import HOST, BenchError
from assay_kernels import ALGORITHMS
from assay_kernels.layouts import sha256d
from assay_stratum import Job, Submit, messages, target_of

SHA256D = ALGORITHMS["sha256d"]
DIFFICULTY = 2**-22
FORWARDED_FRACTION = target_of(DIFFICULTY) / 2**256
EXTRANONCE1, EXTRANONCE2_SIZE = bytes.fromhex("a55a0001"), 8
# A Bitcoin job as pools send it: a coinbase of 211 bytes, in a block of some 4,000 transactions.
COINB1_SIZE, COINB2_SIZE, BRANCHES = 58, 141, 12


def _new_block() -> Job:
    return Job(
        id=urandom(4).hex(),
        prevhash=urandom(32),
        coinb1=urandom(COINB1_SIZE),
        coinb2=urandom(COINB2_SIZE),
        branches=tuple(urandom(32) for _ in range(BRANCHES)),
        version=0x20000000,
        nbits=0x17030000,
        ntime=int(time.time()),
        clean=True,
    )


class Pool:
    """Serves one connection, which has room for every miner's prefix."""

    def __init__(self, listener: socket.socket) -> None:
        self.port: int = listener.getsockname()[1]
        self.submits: list[Submit] = []
        self._job = _new_block()
        self._proxy: socket.socket | None = None
        threading.Thread(target=self._serve, args=(listener,), daemon=True).start()

    def announce_block(self) -> Job:
        self._job = _new_block()
        self._send_job()
        return self._job

    def verify(self) -> None:
        """Hashes each share with hashlib, which shares no code with the proxy's kernels."""
        job = self._job
        template = job.template(SHA256D, len(EXTRANONCE1) + EXTRANONCE2_SIZE)
        version = job.version_hex(SHA256D.layout)
        for submit in self.submits:
            row = bytes.fromhex(submit.extranonce2 + version + submit.ntime + submit.nonce)
            value = int.from_bytes(sha256d(template.header_of(EXTRANONCE1 + row)), "little")
            if submit.job_id != job.id or value > target_of(DIFFICULTY):
                raise BenchError(f"the proxy forwarded a bad share: {submit}")
        if len(set(self.submits)) < len(self.submits):
            raise BenchError("the proxy forwarded a share twice")

    def _send_job(self) -> None:
        if self._proxy:
            self._proxy.sendall(messages.notification("mining.notify", *self._job.params(SHA256D)))

    def _serve(self, listener: socket.socket) -> None:
        with suppress(OSError), listener.accept()[0] as proxy, proxy.makefile("rb") as lines:
            proxy.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._proxy = proxy
            for request in map(messages.decode, lines):
                result: object = True
                if request.method == "mining.subscribe":
                    result = [[], EXTRANONCE1.hex(), EXTRANONCE2_SIZE]
                elif request.method == "mining.submit":
                    self.submits.append(Submit.from_params(request.arguments))
                proxy.sendall(messages.reply(request.id, result))
                if request.method == "mining.authorize":
                    proxy.sendall(messages.notification("mining.set_difficulty", DIFFICULTY))
                    self._send_job()


@contextmanager
def running_pool() -> Iterator[Pool]:
    with socket.create_server((HOST, 0)) as listener:
        yield Pool(listener)
