"""Judges shares in batches, with one call to the kernels for each job."""

from binascii import unhexlify
from collections.abc import Iterable
from operator import attrgetter
from weakref import WeakValueDictionary

from assay_kernels import Algorithm, ShareHasher
from assay_stratum import Job
from assay_validator.duplicates import REMEMBERED_SHARES, SeenShares
from assay_validator.form import read_share
from assay_validator.shares import NTIME_ROLL, OpenJob, Reason, Share, Verdict

_row_of = attrgetter("row")


class Validator:
    """Judges one algorithm's shares. It never reads the clock, and belongs to one thread."""

    def __init__(
        self,
        algorithm: Algorithm,
        device: str = "auto",
        *,
        ntime_roll: int = NTIME_ROLL,
        remembered_shares: int = REMEMBERED_SHARES,
    ) -> None:
        self.algorithm, self.ntime_roll = algorithm, ntime_roll
        self.hasher = ShareHasher(device, [algorithm])
        self._remembered_shares = remembered_shares
        self._seen: WeakValueDictionary[object, SeenShares] = WeakValueDictionary()

    def open(self, job: Job, extranonce_size: int) -> OpenJob:
        """Ready a job for shares. `extranonce_size` counts extranonce1 and extranonce2.

        Its accepted shares are remembered for as long as the result is kept.
        """
        return OpenJob(self.algorithm, job, extranonce_size, self.seen_in(job), self.ntime_roll)

    def seen_in(self, job: Job) -> SeenShares:
        # Two jobs can give the same header only if they agree in these.
        key = (job.prevhash, job.branches)
        return self._seen.setdefault(key, SeenShares(self._remembered_shares))

    def judge(self, shares: Iterable[Share]) -> list[Verdict]:
        """One verdict for each share, in order."""
        batch = Batch(self.hasher, shares)
        batch.hash()
        return batch.settle()


class Batch:
    """The three steps of `Validator.judge`, for a caller that runs `hash` in another thread.

    The loops here run once for every share, so they make no calls that they can do without.
    """

    __slots__ = ("_by_job", "_hasher", "_values", "_verdicts")

    def __init__(self, hasher: ShareHasher, shares: Iterable[Share]) -> None:
        verdicts: list[Verdict] = []
        by_job: dict[OpenJob, list[Verdict]] = {}
        self._hasher, self._verdicts, self._by_job = hasher, verdicts, by_job
        self._values: list[list[bytes]] = []
        for share in shares:
            job, submit = share.job, share.submit
            if job is None:
                verdicts.append(Verdict(share, reason=Reason.STALE, detail="job not found"))
                continue
            row, ntime, nonce = b"", submit.ntime, submit.nonce
            if ntime == job.ntime_hex and submit.version_bits is None and len(nonce) == len(ntime):
                try:  # noqa: SIM105 (contextlib.suppress costs more than the rest of this loop)
                    row = unhexlify(
                        f"{share.terms.extranonce1_hex}{submit.extranonce2}"
                        f"{job.version_hex}{ntime}{nonce}"
                    )
                except ValueError:
                    pass
            if len(row) == job.row_size and not job.stale:
                verdict = Verdict(share, row)
            else:
                verdict = read_share(share, job)
            verdicts.append(verdict)
            if verdict.row:
                if job in by_job:
                    by_job[job].append(verdict)
                else:
                    by_job[job] = [verdict]

    def is_slow(self) -> bool:
        """Whether `hash` would keep an event loop waiting."""
        for job, verdicts in self._by_job.items():
            if self._hasher.is_slow(job.template, len(verdicts)):
                return True
        return False

    def hash(self) -> None:
        for job, verdicts in self._by_job.items():
            rows = b"".join(map(_row_of, verdicts))
            self._values.append(self._hasher.hash_shares(job.template, rows))

    def settle(self) -> list[Verdict]:
        for (job, verdicts), values in zip(self._by_job.items(), self._values):  # noqa: B905
            job.seen.trim()
            recent, older = job.seen.recent, job.seen.older
            for verdict, value in zip(verdicts, values):  # noqa: B905 (`strict` is slow to parse)
                verdict.value = value
                if verdict.reason is not None:
                    continue
                terms = verdict.share.terms
                if value > terms.target:
                    if terms.easier is None or value > terms.easier.target:
                        verdict.reason = Reason.LOW_DIFFICULTY
                        verdict.detail = (
                            f"low difficulty share: {verdict.share_difficulty:.3g} "
                            f"is below {terms.difficulty:.6g}"
                        )
                        continue
                    terms = terms.easier
                if value in recent or value in older:
                    verdict.reason, verdict.detail = Reason.DUPLICATE, "duplicate share"
                else:
                    recent.add(value)
                    verdict.credit = terms.difficulty
        return self._verdicts
