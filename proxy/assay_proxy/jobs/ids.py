"""Jobs' ids. Each is a serial number, which only rises within a process."""

import re

from assay_validator.chain import Chain

_JOB_IDS = {16: re.compile("[1-9a-f][0-9a-f]{0,7}"), 10: re.compile("[1-9][0-9]{0,9}")}


class Serials:
    def __init__(self, now: float) -> None:
        # Starting from the clock keeps a restart from repeating ids, which NiceHash cannot bear.
        self.latest = int(now) * 16 % 2**30

    def take(self) -> int:
        self.latest += 1
        return self.latest

    def continue_from(self, latest: int) -> None:
        self.latest = max(self.latest, latest)


def id_of(serial: int, chain: Chain) -> str:
    return format(serial % 2**32, "x" if chain.dialect.job_id_base == 16 else "d")


def serial_of(job_id: str, chain: Chain) -> int | None:
    """None if no job could have that id."""
    base = chain.dialect.job_id_base
    return int(job_id, base) if _JOB_IDS[base].fullmatch(job_id) else None
