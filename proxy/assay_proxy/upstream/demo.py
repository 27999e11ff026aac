"""A chain that lives in memory and pays nothing, as a work source."""

import asyncio
import time
from typing import NoReturn

from assay_kernels import Algorithm
from assay_kernels.layouts import DIGEST_SIZE
from assay_proxy.upstream.source import Outcome, Solution, SourceListener
from assay_stratum import Job, dialect_of, target_of
from assay_stratum.client import Login
from assay_stratum.difficulty import network_difficulty
from assay_stratum.job import Work


class DemoChain:
    """Each block's proof of work becomes the next job's prevhash."""

    def __init__(self, algorithm: Algorithm, difficulty: float) -> None:
        self.height = 0
        self._algorithm = algorithm
        self._nbits = _compact(target_of(difficulty, algorithm.multiplier))
        self._difficulty = network_difficulty(self._nbits, algorithm.multiplier)
        self._work = self._on_top_of(bytes(DIGEST_SIZE))
        self._listener: SourceListener | None = None

    async def run(self, listener: SourceListener) -> NoReturn:
        self._listener = listener
        listener.offered(self._work)
        while True:
            await asyncio.Future()

    def wants(self, work: Work) -> bool:
        return work.job.prevhash == self._work.job.prevhash

    def submit(self, solution: Solution) -> None:
        asyncio.get_running_loop().call_soon(self._extend, solution)

    def _extend(self, solution: Solution) -> None:
        assert self._listener is not None
        if not solution.is_block or not self.wants(solution.work):
            self._listener.answered(solution, Outcome(False, "another block came first"))
            return
        self.height += 1
        self._work = self._on_top_of(solution.value)
        self._listener.answered(solution, Outcome(True))
        self._listener.offered(self._work)

    def log_in(self, login: Login) -> None:
        """The chain has no accounts."""

    async def drain(self) -> None:
        """Every solution is answered within a turn of the loop."""

    def _on_top_of(self, tip: bytes) -> Work:
        dialect = dialect_of(self._algorithm)
        outline = Job.of_header(
            str(self.height + 1),
            b"",
            # Such jobs have no clean flag, so a miner could not know that its own was void.
            clean=not dialect.has_fleeting_jobs,
            prevhash=tip,
            nbits=self._nbits,
            ntime=int(time.time()),
        )
        return dialect.made_up_work(outline, self._algorithm, self._difficulty)


def _compact(target: int) -> int:
    size = max(target.bit_length() // 8 + 1, 3)
    return size << 24 | target >> 8 * (size - 3)
