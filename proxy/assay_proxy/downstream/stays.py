"""Which jobs a miner may submit for: those of its group, and of the groups it has just left."""

from math import inf

from msgspec import Struct
from msgspec.structs import replace

from assay_proxy.jobs.job import IssuedJob
from assay_proxy.jobs.store import JobStore
from assay_proxy.routing.routes import RoutedMember
from assay_proxy.routing.split import Part


class Stay(Struct, frozen=True, gc=False):
    """A miner's time in one group.

    Before and after it another miner may have held the same slot there, at another difficulty. So
    only the jobs whose serials lie above `after`, and up to `through`, are this miner's.
    """

    jobs: JobStore
    part: Part[RoutedMember]
    after: int
    through: float = inf
    earlier: "Stay | None" = None

    def ended(self, last_job: int) -> "Stay":
        """Two are kept, in case a miner is moved again before its late shares have come."""
        earlier = self.earlier and replace(self.earlier, earlier=None)
        return replace(self, through=last_job, earlier=earlier)

    def find(self, job_id: str) -> tuple[IssuedJob | None, Part[RoutedMember]]:
        """The job, and the part in which work on it counts."""
        stay: Stay | None = self
        while stay:
            job = stay.jobs.by_id.get(job_id)
            if job and stay.after < job.serial <= stay.through:
                return job, stay.part
            stay = stay.earlier
        return None, self.part
