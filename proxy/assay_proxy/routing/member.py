"""A miner, as routing sees it."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from assay_proxy.jobs.slots import Slot
from assay_proxy.jobs.spaces import SearchSpace
from assay_proxy.jobs.store import JobStore
from assay_proxy.routing.split import SplitPart
from assay_proxy.session.session import Session

# The first miner of a batch waits for the others' jobs to be made, and larger ones save no more.
BATCH_SIZE = 128


class MinerOutput(Protocol):
    def gather(self) -> None:
        """Hold what is sent until `flush`."""

    def flush(self) -> None: ...


class Member(Protocol):
    space: SearchSpace

    @property
    def output(self) -> MinerOutput: ...

    @property
    def session(self) -> Session: ...

    @property
    def address(self) -> str: ...

    @property
    def part(self) -> "SplitPart[Member] | None":
        """None until it has a route."""

    @property
    def accepted(self) -> int:
        """How many of its shares have been."""

    @property
    def is_closing(self) -> bool: ...

    def work_in(self, part: "SplitPart[Member]") -> None: ...

    def sit(self, jobs: JobStore, slot: Slot, extranonce2_size: int) -> None: ...

    def resume_handshake(self) -> None:
        """What the miner was waiting for may be there now."""

    def give_job(self, clean: bool) -> bool:
        """False if it has not logged in, or if there is no job that would be new to it."""

    def offer_mask(self, version_mask: int) -> None: ...

    def ask_back(self) -> None:
        """Have it connect anew, since it cannot be told another extranonce."""

    def dismiss(self, cause: str) -> None: ...


def in_batches(members: Sequence[Member]) -> Iterator[Member]:
    """Each in turn, but what they are sent is written only at the end of their batch.

    Each write pushes the interpreter out of the processor's caches, so writes are kept together.
    """
    for start in range(0, len(members), BATCH_SIZE):
        batch = members[start : start + BATCH_SIZE]
        outputs = [it.output for it in batch]
        for output in outputs:
            output.gather()
        try:
            yield from batch
        finally:
            for output in outputs:
                output.flush()
