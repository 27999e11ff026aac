"""A miner's time in one slot of one group, and what it was told there for which job."""

from msgspec import Struct
from msgspec.structs import replace

from assay_proxy.jobs.job import IssuedJob
from assay_proxy.jobs.slots import Slot
from assay_proxy.jobs.store import JobStore

# Changes remembered. The jobs before them count as unknown.
CHANGES_KEPT = 16


class Change(Struct, frozen=True, gc=False):
    """What holds from the job with the serial `since` on."""

    since: int
    difficulty: float
    version_mask: int


class Seat(Struct, gc=False):
    """Only changes are stored, so a job costs no memory for each miner."""

    jobs: JobStore
    slot: Slot
    route: str
    """The miner's own at the time, which under a split is not the group's."""
    changes: tuple[Change, ...] = ()
    """The newest first. There are none until the miner has had a job here."""

    def had(self, serial: int) -> bool:
        """Before and after these jobs, another miner may have held the slot."""
        return bool(self.changes) and self.changes[-1].since <= serial <= self.slot.last_job

    def find(self, name: str) -> tuple[IssuedJob, float] | None:
        """The job that a submit names, and its price, if it is one of this seat's."""
        for job, family in reversed(self.jobs.named(name)):
            if self.had(job.serial) and (price := family.price_of(job, self.slot)):
                return job, price
        return None

    def change_at(self, serial: int) -> Change:
        for change in self.changes:
            if change.since <= serial:
                break
        return change

    def note(self, change: Change) -> None:
        self.changes = (change, *self.changes[: CHANGES_KEPT - 1])

    def grant(self, version_mask: int) -> None:
        """The bits hold for earlier jobs too. Any that a pool withdrew, each job refuses itself."""
        self.changes = tuple(
            replace(change, version_mask=change.version_mask | version_mask)
            for change in self.changes
        )
