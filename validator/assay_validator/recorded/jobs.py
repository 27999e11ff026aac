"""The jobs that records bring, each read and opened once."""

from functools import cached_property
from typing import Any

import msgspec

from assay_kernels import Algorithm
from assay_kernels.layouts import DIGEST_SIZE
from assay_stratum import Job, MalformedError, dialect_of
from assay_validator.duplicates import SeenShares
from assay_validator.recorded.framing import LONGEST_RECORD, Text
from assay_validator.recorded.recent import Recent
from assay_validator.recorded.shapes import Name, ShareRecord
from assay_validator.shares import OpenJob

# Of the JSON of named jobs: 10,000 of Bitcoin's, or over an hour of Kaspa's.
NAMED_BYTES = 16 * 1024 * 1024
# A job takes about so much memory besides its text.
_JOB_BYTES = 256
# In how many ways one job is kept open, for miners with other sizes of extranonce.
_OPENINGS = 4

_decode_params = msgspec.json.Decoder(list[Any]).decode


class UnknownJobError(LookupError):
    pass


def weight_of(notify: Text) -> int:
    return len(notify) + _JOB_BYTES


class Notify:
    """One `mining.notify`, read for one algorithm."""

    def __init__(self, algorithm: Algorithm, text: bytes, seen: SeenShares) -> None:
        """Raises `MalformedError`."""
        if len(text) > LONGEST_RECORD:
            raise MalformedError(f"notify is longer than {LONGEST_RECORD} bytes")
        try:
            params = _decode_params(text)
        except msgspec.ValidationError:
            raise MalformedError("notify must be a list of parameters") from None
        self.text = text
        self.job = job = Job.from_params(params, algorithm)
        self.opened = Recent[tuple[int, int], OpenJob](
            _OPENINGS, lambda key: OpenJob(algorithm, job, key[0], seen, key[1])
        )
        """By the size of both extranonces, and by how far the time may be rolled."""
        self._dialect = dialect_of(algorithm)

    @cached_property
    def target(self) -> int | None:
        """The share's, if the job brings its own. Raises `MalformedError`."""
        return self._dialect.target_in(_decode_params(self.text))


class NamedJobs:
    """Each is kept as the fields of a record that belong to its job, and not to one miner."""

    def __init__(self) -> None:
        self._jobs = Recent[Name, ShareRecord](NAMED_BYTES, weigh=lambda job: weight_of(job.notify))

    def define(self, name: Name, record: ShareRecord) -> None:
        job = ShareRecord(
            record.algorithm,
            record.notify,
            extranonce2_size=record.extranonce2_size,
            version_mask=record.version_mask,
            multiplier=record.multiplier,
            ntime_roll=record.ntime_roll,
        )
        try:
            earlier = self._jobs[name]
        except KeyError:
            pass
        else:
            if job == msgspec.structs.replace(earlier, stale=None):
                return
            # A retry that comes late must not bring a void job back, however it is spelled.
            if _decode_params(job.notify) == _decode_params(earlier.notify):
                job.stale = earlier.stale
        job.notify = job.notify.copy()  # It was a view of the whole request.
        self._jobs.put(name, job)

    def named(self, name: Name) -> ShareRecord:
        try:
            return self._jobs[name]
        except KeyError:
            raise UnknownJobError from None

    def fill_in(self, name: Name, record: ShareRecord) -> None:
        """Give the record whatever of its job's it leaves out. Raises `UnknownJobError`."""
        job = self.named(name)
        record.notify = job.notify
        record.stale = record.stale or job.stale
        if record.algorithm is None:
            record.algorithm = job.algorithm
        if record.extranonce2_size is None:
            record.extranonce2_size = job.extranonce2_size
        if record.version_mask is None:
            record.version_mask = job.version_mask
        if record.multiplier is None:
            record.multiplier = job.multiplier
        if record.ntime_roll is None:
            record.ntime_roll = job.ntime_roll


class BareHeaders(OpenJob):
    """Stands for the unknown jobs of headers with these nbits. Each header is its own row."""

    __slots__ = ()

    def __init__(self, algorithm: Algorithm, nbits: int, seen: SeenShares) -> None:
        blank = bytes(algorithm.layout.size)
        job = Job.of_header("", blank, prevhash=bytes(DIGEST_SIZE), nbits=nbits)
        super().__init__(algorithm, job, 0, seen)


def nbits_in(header: bytes, algorithm: Algorithm) -> int:
    """0 if the chain's headers have none."""
    if algorithm.layout.has_coinbase:
        return int.from_bytes(header[algorithm.layout.bits], "little")
    # Only the dialect knows where they lie.
    job = Job.of_header("", header, prevhash=bytes(DIGEST_SIZE))
    return Job.from_params(job.params(algorithm), algorithm).nbits
