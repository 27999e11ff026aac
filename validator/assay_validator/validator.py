"""Opens jobs for shares, and judges shares."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from assay_kernels import Algorithm, ShareHasher
from assay_stratum import Job
from assay_validator import batch
from assay_validator.duplicates import REMEMBERED_SHARES, SeenShares
from assay_validator.shares import NTIME_ROLL, OpenJob, Share, Verdict

if TYPE_CHECKING:
    from assay_validator.columns import ShareColumns, VerdictColumns


class Validator:
    """Judges one algorithm's shares, and belongs to one thread. No verdict depends on the clock."""

    def __init__(
        self,
        algorithm: Algorithm,
        device: str = "auto",
        *,
        ntime_roll: int = NTIME_ROLL,
        remembered_shares: int = REMEMBERED_SHARES,
    ) -> None:
        self.algorithm = algorithm
        self.ntime_roll = ntime_roll
        self.hasher = ShareHasher(device, [algorithm])
        self._new_memory = partial(SeenShares, remembered_shares)
        self._seen_by_transactions: WeakValueDictionary[object, SeenShares] = WeakValueDictionary()
        self._seen_by_header: WeakValueDictionary[bytes, SeenShares] = WeakValueDictionary()
        self._seen_by_coinbase: WeakValueDictionary[int, SeenShares] = WeakValueDictionary()

    def open(self, job: Job, extranonce_size: int) -> OpenJob:
        """Ready a job for shares. `extranonce_size` counts extranonce1 and extranonce2.

        Its accepted shares are remembered for as long as the result is kept.
        """
        opened = OpenJob(self.algorithm, job, extranonce_size, self.seen_in(job), self.ntime_roll)
        self.hasher.prepare(opened.template)
        return opened

    def seen_in(self, job: Job, known: SeenShares | None = None) -> SeenShares:
        """The memory of duplicates, which all jobs that could give the same header share.

        Once it is crowded, a job with another coinbase starts a new one. `known` is the memory
        that the job had before an upgrade.
        """
        if job.header:
            own = known or self._seen_by_header.get(job.header) or self._new_memory()
            self._seen_by_header[job.header] = own
            return own
        transactions = (job.prevhash, job.branches)
        coinbase = hash((transactions, job.coinb1, job.coinb2))
        if (seen := self._seen_by_coinbase.get(coinbase)) is None:
            seen = self._seen_by_transactions.get(transactions)
            if known or seen is None or seen.is_crowded:
                seen = known or self._new_memory()
                self._seen_by_transactions[transactions] = seen
            self._seen_by_coinbase[coinbase] = seen
        return seen

    def judge(self, shares: Iterable[Share]) -> list[Verdict]:
        """One verdict for each share, in order."""
        return batch.judge(self.hasher, shares)

    def judge_columns(self, job: OpenJob, shares: "ShareColumns") -> "VerdictColumns":
        """The same for one job's shares in arrays, at nearly the speed of the kernel alone."""
        # NumPy would add a tenth of a second to the start of every program that never needs it.
        from assay_validator.columns import judge_columns

        return judge_columns(self.hasher, job, shares)
