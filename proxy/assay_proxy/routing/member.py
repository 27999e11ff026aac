"""A miner, as routing sees it."""

from typing import Protocol

from assay_proxy.jobs.slots import Slot
from assay_proxy.jobs.spaces import SearchSpace
from assay_proxy.jobs.store import JobStore
from assay_proxy.routing.split import SplitPart
from assay_proxy.session.session import Session


class Member(Protocol):
    space: SearchSpace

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
