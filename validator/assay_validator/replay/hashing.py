"""Gives a recording's shares their verdicts under one algorithm."""

from functools import lru_cache

from assay_kernels import Algorithm, ShareHasher
from assay_stratum import MalformedError, dialect_of, fields
from assay_stratum.job import USUAL_VERSION_MASK, Job
from assay_validator.batch import judge
from assay_validator.duplicates import RecentShares
from assay_validator.form import read_row
from assay_validator.replay.exchange import Exchange
from assay_validator.shares import OpenJob, Rejection, Share, Terms, Verdict

KEPT_READY = 256
REMEMBERED_SHARES = 1_000_000
# Where the difficulty is not known, a hash that is the best of this many counts as work. Two such
# shares are proof, and hardly any pool asks for less.
HASHES_THAT_SHOW_WORK = 2**15


class Hashing:
    def __init__(self, algorithm: Algorithm) -> None:
        self.algorithm = algorithm
        self._hasher = ShareHasher("cpu", [])
        self._seen = RecentShares(REMEMBERED_SHARES)
        self._open = lru_cache(KEPT_READY)(self._open_job)

    def verdict(self, exchange: Exchange) -> Verdict | None:
        """It leaves aside whether the share was stale."""
        if not (exchange.can_be_hashed and (share := self._share(exchange))):
            return None
        return judge(self._hasher, [share])[0]

    def fault_of_form(self, exchange: Exchange) -> Rejection | None:
        """This needs neither the right algorithm nor, where there is a coinbase, extranonce1."""
        if not (exchange.can_be_hashed or self.algorithm.layout.has_coinbase):
            return None
        share = self._share(exchange)
        return read_row(share.submit, share.job, share.terms)[1] if share else None

    def _share(self, exchange: Exchange) -> Share | None:
        submit, known, algorithm = exchange.submit, exchange.terms, self.algorithm
        if not (submit and known and known.job_algorithm.layout is algorithm.layout):
            return None
        extranonce1, size = known.extranonce1 or b"", known.extranonce2_size
        if size is None:
            dialect = dialect_of(algorithm)
            # Raises `MalformedError` if the reader has given one that this chain has no room for.
            dialect.read_extranonce(extranonce1.hex(), 0)
            size = dialect.extranonce2_size_of(submit, extranonce1)
        difficulty = known.difficulty or HASHES_THAT_SHOW_WORK / 2**32 * algorithm.multiplier
        terms = Terms(algorithm, extranonce1, difficulty, _mask_for(exchange))
        if known.easier:
            terms.easier = Terms(algorithm, extranonce1, known.easier)
        return Share(
            submit, self._open(known.job, known.job_algorithm, len(extranonce1) + size), terms
        )

    def _open_job(self, job: Job, read_as: Algorithm, extranonce_size: int) -> OpenJob:
        if read_as.epochs != self.algorithm.epochs:
            job = Job.from_params(job.params(read_as), self.algorithm)
        return OpenJob(self.algorithm, job, extranonce_size, self._seen)


def version_bits(exchange: Exchange) -> int:
    try:
        return fields.hex_number("version_bits", exchange.submit and exchange.submit.version_bits)
    except MalformedError:
        return 0


def _mask_for(exchange: Exchange) -> int:
    # Some pools take version bits that were never negotiated.
    bits = version_bits(exchange)
    return exchange.version_mask or (USUAL_VERSION_MASK | bits if bits else 0)
