"""Which difficulty, extranonce1 and version mask a miner had for which job.

Credit equals work because each coinbase that a miner can hash has one difficulty, fixed before the
miner could hash it. With two, a miner could claim its hard shares at the higher one and all the
others at the lower, which pays nearly double.
"""

from msgspec import Struct
from msgspec.structs import replace

from assay_proxy.jobs.job import IssuedJob
from assay_validator import Terms

# For this long after a change, a share that meets only the lower difficulty is accepted, since
# firmware differs in when it applies the new one. Such a share earns nothing.
OVERLAP_SECONDS = 15.0
# Changes remembered. The jobs before them count as unknown.
CHANGES_KEPT = 16


class Change(Struct, frozen=True, array_like=True, gc=False):
    """Terms that hold from the job with the serial `since` on."""

    since: int
    extranonce1: bytes
    difficulty: float
    version_mask: int


class TermsHistory(Struct, gc=False):
    """Only changes are stored, so a job costs no memory for each miner."""

    changes: tuple[Change, ...] = ()
    """The newest first."""
    overlap: float = 0.0
    """The seconds that are left of the latest change's overlap."""

    def add(self, change: Change) -> None:
        self.overlap = OVERLAP_SECONDS if self.changes else 0.0
        self.changes = (change, *self.changes[: CHANGES_KEPT - 1])

    def age(self, elapsed: float) -> None:
        self.overlap = max(0.0, self.overlap - elapsed)

    def grant(self, version_mask: int) -> None:
        """The bits hold for earlier jobs too. Any that a pool withdrew, each job refuses itself."""
        self.changes = tuple(
            replace(change, version_mask=change.version_mask | version_mask)
            for change in self.changes
        )

    def at(self, serial: int) -> Change:
        for change in self.changes:
            if change.since <= serial:
                break
        return change

    def terms_for(self, job: IssuedJob) -> Terms | None:
        """None for a job before the miner's first, for which another may have been credited."""
        changes = self.changes
        if job.serial < changes[-1].since:
            return None
        told = self.at(job.serial)
        credited = self.at(job.origin).difficulty
        terms = Terms(job.algorithm, told.extranonce1, credited, told.version_mask)
        lowest = told.difficulty
        if self.overlap and told in changes[:2]:
            lowest = min(changes[0].difficulty, changes[1].difficulty)
        if lowest < credited:
            terms.easier = Terms(job.algorithm, told.extranonce1, lowest)
        return terms
