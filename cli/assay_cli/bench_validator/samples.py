"""Made-up records, whose difficulty is so low that every hash meets it."""

import json
from collections.abc import Iterator
from dataclasses import replace
from random import Random

from assay_kernels import Algorithm
from assay_stratum import Job, dialect_of
from assay_stratum.dialects.bitcoin import Choices
from assay_stratum.job import USUAL_VERSION_MASK, Work

ANY_HASH = 1e-12
WORKERS = 500
# As in a pool's log, where each worker has about one share on a job.
POOLS_WORKERS, SHARES_ON_A_JOB, OPEN_JOBS = 5000, 2000, 4


def made_up_work(algorithm: Algorithm, random: Random) -> Work:
    """Where the chain has a coinbase, it has 211 bytes and 12 branches."""
    fill = random.randbytes
    outline = Job.of_header(fill(2).hex(), b"", prevhash=fill(32), nbits=0x17030ECD, ntime=2**30)
    work = dialect_of(algorithm).made_up_work(outline, algorithm, ANY_HASH)
    if not algorithm.layout.has_coinbase:
        return work
    branches = tuple(fill(32) for _ in range(12))
    job = replace(work.job, coinb1=fill(90), coinb2=fill(109), branches=branches)
    return replace(work, job=job, extranonce1=bytes(4))


def on_one_job(algorithm: Algorithm, count: int, random: Random) -> Iterator[bytes]:
    work = made_up_work(algorithm, random)
    notify = work.job.params(algorithm)
    for number in range(count):
        share = _share(algorithm, work, f"rig{number % WORKERS}", random, None)
        yield _line(algorithm=algorithm.name, notify=notify, **share)


def of_a_pool(algorithm: Algorithm, count: int, random: Random, *, named: bool) -> Iterator[bytes]:
    """Several jobs are open at once. Each worker has its own terms, and rolls the version."""
    jobs: list[Work] = []
    for number in range(count):
        while len(jobs) < OPEN_JOBS + number // SHARES_ON_A_JOB:
            jobs.append(made_up_work(algorithm, random))
        place, worker = len(jobs) - 1 - random.randrange(OPEN_JOBS), random.randrange(POOLS_WORKERS)
        is_new = number < OPEN_JOBS or number % SHARES_ON_A_JOB == 0
        place = (number if number < OPEN_JOBS else len(jobs) - 1) if is_new else place
        work = replace(jobs[place], difficulty=ANY_HASH / (1 + worker % 16))
        if work.extranonce1:
            work = replace(work, extranonce1=worker.to_bytes(len(work.extranonce1)))
        bits = f"{random.getrandbits(32) & USUAL_VERSION_MASK:08x}"
        rolls = algorithm.layout.version_size
        record = _share(algorithm, work, f"rig{worker}", random, bits if rolls else None)
        record["id"] = random.getrandbits(63)
        if named:
            record["job"] = work.job.prevhash[:8].hex()
        if is_new or not named:
            record |= {"algorithm": algorithm.name, "extranonce2_size": work.extranonce2_size}
            record["notify"] = work.job.params(algorithm)
        yield _line(**record)


def _share(
    algorithm: Algorithm, work: Work, worker: str, random: Random, version_bits: str | None
) -> dict[str, object]:
    dialect, extranonce2 = dialect_of(algorithm), random.randbytes(work.extranonce2_size)
    found = Choices(extranonce2, work.job.ntime, random.getrandbits(32), version_bits)
    return {
        "extranonce1": work.extranonce1.hex(),
        "difficulty": work.difficulty,
        "submit": dialect.submit_params(dialect.submit_of(worker, work, found, algorithm)),
    }


def _line(**record: object) -> bytes:
    return json.dumps(record).encode() + b"\n"
