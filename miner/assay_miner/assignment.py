"""One job as the miner works on it: the headers that it yields, and the submits."""

import hashlib
from dataclasses import dataclass
from time import monotonic

from assay_kernels import Algorithm
from assay_kernels.device import NONCES
from assay_miner.faults import Fault, JobHistory
from assay_stratum import Submit, dialect_of, target_of
from assay_stratum.dialects.bitcoin import Choices


class Assignment:
    """`told` is the pool's word. What is hashed differs from it only under a fault."""

    def __init__(self, algorithm: Algorithm, fault: Fault, told: JobHistory) -> None:
        self.algorithm = algorithm
        self.told = told.now
        self._fault = fault
        self._work = work = fault.work(told)
        self._template = work.job.template(algorithm, len(work.extranonce1) + work.extranonce2_size)
        self.given_at = monotonic()
        self.ntime = work.job.ntime
        self.target = target_of(work.difficulty, algorithm.multiplier)
        self.positions: int = NONCES * 256**work.extranonce2_size
        """How many headers there are for each ntime."""
        self.restart_at = (fault.shares_until_restart << 256) // (self.target + 1)
        """The position at which a faulty search starts over, or 0."""
        self.space = hashlib.sha256(self.header(self.extranonce2_at(0), ntime=0)).digest()
        """Equal for jobs that yield the same headers, whatever their ids and times."""

    def extranonce2_at(self, position: int) -> bytes:
        # Counting from one, since zero would hide a pool's or a fault's wrong byte order.
        size = self._work.extranonce2_size
        count: int = (position // NONCES + 1) % 256**size
        return count.to_bytes(size, "little")

    def header(self, extranonce2: bytes, ntime: int) -> bytes:
        """With a nonce of zero."""
        layout = self.algorithm.layout
        version = self._work.job.version.to_bytes(layout.version_size, layout.field_order)
        time = ntime.to_bytes(layout.time_size, layout.field_order)
        rest = bytes(layout.field_size + layout.proof_size)
        row = self._work.extranonce1 + extranonce2 + version + time + rest
        return self._fault.header(self._template.header_of(row), self.algorithm)

    def submit(self, worker: str, solution: "Solution") -> Submit:
        nonces = solution.nonces
        found = Choices(nonces.extranonce2, nonces.ntime, solution.nonce, proof=solution.proof)
        submit = dialect_of(self.algorithm).submit_of(worker, self._work, found, self.algorithm)
        return self._fault.submit(submit, self.told)

    def admits(self, solution: "Solution") -> bool:
        """Whether a solution made under this job's id, perhaps on earlier terms, is good now."""
        nonces = solution.nonces
        return (
            nonces.assignment.space == self.space
            and nonces.ntime >= self.ntime
            and solution.value <= self.target
        )


@dataclass(frozen=True, slots=True)
class NonceRange:
    """Nonces that have been given to one launch, and to no other."""

    assignment: Assignment
    extranonce2: bytes
    ntime: int
    header: bytes
    first: int
    count: int

    def header_with(self, nonce: int) -> bytes:
        start = self.assignment.algorithm.layout.nonce.start
        return self.header[:start] + nonce.to_bytes(4, "little") + self.header[start + 4 :]


@dataclass(frozen=True, slots=True)
class Solution:
    nonces: NonceRange
    nonce: int
    value: int
    """The digest as a number, as the CPU computed it."""
    proof: bytes = b""
    """The mix, on a chain that has one."""
