"""Stands in for the daemon and a miner, with hashlib alone."""

import asyncio
import hashlib
import itertools
import struct
from contextlib import asynccontextmanager

from assay_kernels import algorithm_named
from assay_proxy.config.settings import Secret, UpstreamSettings
from assay_proxy.upstream.node import NodeSource
from assay_proxy.upstream.source import MinedBlock, Solution

REGTEST_TARGET = 0x7FFFFF << 232
_extranonces = itertools.count()


def sha256d(data):
    return hashlib.sha256(hashlib.sha256(data).digest()).digest()


def block_hash(solution):
    return sha256d(solution.header)[::-1].hex()


def solve(work, *, rolled=0, valid=True):
    job, extranonce2 = work.job, next(_extranonces).to_bytes(work.extranonce2_size)
    coinbase = job.coinb1 + work.extranonce1 + extranonce2 + job.coinb2
    root = sha256d(coinbase)
    for branch in job.branches:
        root = sha256d(root + branch)
    previous = struct.pack("<8I", *struct.unpack(">8I", job.prevhash))
    version = job.version | rolled
    for nonce in itertools.count():
        header = struct.pack("<I32s32sIII", version, previous, root, job.ntime, job.nbits, nonce)
        value = hashlib.scrypt(header, salt=header, n=1024, r=1, p=1, dklen=32)[::-1]
        if (int.from_bytes(value) <= REGTEST_TARGET) == valid:
            fields = (extranonce2, version, job.ntime, nonce, True, header, coinbase, value)
            return Solution(work, "worker", *fields)
    raise AssertionError


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.002)


class Driver:
    def __init__(self, url, data_dir, algorithm="scrypt", **settings):
        upstream = UpstreamSettings(url=Secret(url), **settings)
        self.source = NodeSource(upstream, algorithm_named(algorithm), data_dir)
        self.works, self.outcomes, self.saved_outcomes = [], {}, []

    def subscribed(self, extranonce1, extranonce2_size):
        pass

    def offered(self, work):
        self.works.append(work)

    def answered(self, solution, outcome):
        if isinstance(solution, MinedBlock):
            self.saved_outcomes.append((solution.value, outcome))
            return
        assert solution.header not in self.outcomes
        self.outcomes[solution.header] = outcome

    async def run(self):
        await self.source.run(self)

    @asynccontextmanager
    async def running(self):
        self.works.clear()
        self.task = asyncio.create_task(self.run())
        try:
            await self.work_at(None)
            yield self
        finally:
            self.task.cancel()
            await asyncio.gather(self.task, return_exceptions=True)

    async def work_at(self, height):
        def has_come():
            if self.task.done():
                self.task.result()
            return self.works and height in (None, self.works[-1].height)

        await until(has_come)
        return self.works[-1]

    async def submit(self, solution):
        self.source.submit(solution)
        await self.source.drain()
        return self.outcomes[solution.header]
