"""Which difficulty, extranonce1 and version mask a miner had for which job."""

from assay_proxy.extranonce import Seat
from assay_proxy.jobs import IssuedJob
from assay_validator import Terms

# For this long after a change, a share may meet either difficulty: firmware differs in when it
# applies the new one. Longer would let a miner claim both for the same work.
OVERLAP_SECONDS = 15
# Changes remembered. Older jobs are judged by the oldest terms.
CHANGES_KEPT = 16


class MinerTerms(Terms):
    """Terms that hold from one job on. Each links to those before, so a job costs no memory."""

    __slots__ = ("_overlap", "earlier", "seat", "since")

    def __init__(
        self, job: IssuedJob, seat: Seat, difficulty: float, mask: int, earlier: "MinerTerms | None"
    ) -> None:
        super().__init__(job.algorithm, seat.extranonce1, difficulty, mask)
        self.since, self.seat, self.earlier = job.serial, seat, earlier
        self._overlap: float = OVERLAP_SECONDS
        if earlier is None:
            return
        earlier.end_overlap()
        easier, harder = sorted((self, earlier), key=lambda terms: terms.difficulty)
        if easier.difficulty < harder.difficulty:
            harder.easier = Terms(job.algorithm, seat.extranonce1, easier.difficulty)
        if len(history := self.history()) > CHANGES_KEPT:
            history[CHANGES_KEPT - 1].earlier = None

    def history(self) -> list["MinerTerms"]:
        """These terms and the earlier ones, newest first."""
        return [self, *(self.earlier.history() if self.earlier else ())]

    def of(self, job: IssuedJob) -> "MinerTerms":
        return self.earlier.of(job) if self.earlier and job.serial < self.since else self

    def age(self, elapsed: float) -> None:
        self._overlap -= elapsed
        if self._overlap <= 0:
            self.end_overlap()

    def end_overlap(self) -> None:
        self.easier = None
        if self.earlier:
            self.earlier.easier = None
