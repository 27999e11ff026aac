"""What a miner was told earlier, which a faulty miner may still be using."""

from dataclasses import dataclass
from typing import TypeVar

from assay_kernels import Algorithm
from assay_stratum import Job, dialect_of

# How many jobs, extranonces and difficulties are kept. A miner that confuses two of them
# confuses neighbours, so a few are enough.
REMEMBERED = 4
# Where ten jobs come in a second, an ASIC may name one that is some seconds off.
MOST_JOBS = 100

T = TypeVar("T")


@dataclass(slots=True)
class History:
    """What else is known of a miner. Each tuple has the newest first."""

    agent: str = ""
    jobs: tuple[Job, ...] = ()
    extranonces: tuple[bytes, ...] = ()
    difficulties: tuple[float, ...] = ()

    def note(
        self, job: Job, extranonce1: bytes, difficulty: float, most_jobs: int = REMEMBERED
    ) -> None:
        self.jobs = with_newest(job, self.jobs, most_jobs)
        self.extranonces = with_newest(extranonce1, self.extranonces)
        self.difficulties = with_newest(difficulty, self.difficulties)


def jobs_remembered(algorithm: Algorithm) -> int:
    return min(max(dialect_of(algorithm).wanted_jobs, REMEMBERED), MOST_JOBS)


def with_newest(newest: T, known: tuple[T, ...], most: int = REMEMBERED) -> tuple[T, ...]:
    if known and (known[0] is newest or known[0] == newest):
        return known
    return trimmed([newest, *(item for item in known if item != newest)], most)


def trimmed(newest_first: list[T], most: int) -> tuple[T, ...]:
    # The first stays for good: a miner that ignores changes is still using it.
    return (*newest_first[:most], *newest_first[most:][-1:])
