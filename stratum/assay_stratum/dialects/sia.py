"""Sia: Bitcoin's messages, for a header with no version or nbits, and with nothing reversed."""

from collections.abc import Sequence
from typing import Any

from assay_kernels import Algorithm
from assay_kernels.layouts import HEADER_SIZE, SIA
from assay_stratum.dialects.bitcoin import Dialect
from assay_stratum.firmware import Firmware
from assay_stratum.job import Job
from assay_stratum.outbox import Pace

_VERSION, _NBITS = 5, 6


class Sia(Dialect):
    firmware = Firmware("sia", shared_sizes=(4, 2))
    layout = SIA
    has_usual_submit = False
    # Its pools lose all but the first line of each read.
    pace = Pace(most_unread=1)

    def read_job(self, params: Sequence[Any], algorithm: Algorithm) -> Job:
        """Pools may leave empty what the header lacks."""
        filled = [
            "0" if place == _VERSION or (place == _NBITS and not value) else value
            for place, value in enumerate(params)
        ]
        return super().read_job(filled, algorithm)

    def blank_header(self, job: Job, algorithm: Algorithm) -> bytes:
        return job.prevhash.ljust(HEADER_SIZE, b"\0")
