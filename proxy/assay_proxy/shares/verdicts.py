"""A batch of judged shares, as its consumers see it."""

from operator import attrgetter
from socket import socket
from typing import Protocol

from msgspec import Struct

from assay_proxy.jobs.job import IssuedJob
from assay_proxy.routing.member import Member
from assay_proxy.routing.split import SplitPart
from assay_proxy.session.session import Session
from assay_proxy.shares.workers import Worker
from assay_stratum.server_events import Codec, Response, SubmitRequest
from assay_validator import Share, Terms, Verdict
from assay_validator.batch import Batch

_sender_of = attrgetter("sender")


class Replies(Protocol):
    """Where the answers to one miner's shares go."""

    def answer(self, reply: bytes) -> socket | None:
        """Called for each share in turn. If it returns a socket, send the reply on that."""

    def write(self, data: bytes) -> None:
        """Send on that socket, and keep what it does not take."""

    def write_buffered(self, data: bytes) -> None:
        """For what that socket did not take."""

    def flush(self) -> None: ...


class Sender(Protocol):
    """A miner, as seen by whatever acts on its shares."""

    @property
    def session(self) -> Session: ...

    @property
    def accepted(self) -> int:
        """How many of its shares have been answered as accepted."""

    @property
    def errors(self) -> float:
        """Those that it has lately been charged."""

    def assignment_for(self, job_name: str, sent_as: str) -> "Assignment": ...

    def count_rejection(self) -> None: ...

    def hold_back(self) -> None:
        """Send no more shares until `go_on`."""

    def go_on(self) -> None: ...

    def tell(self, response: Response) -> None: ...


class Assignment(Struct, frozen=True, eq=False):
    """What a run of one miner's shares have in common. It is worked out once for them all."""

    sender: Sender
    replies: Replies
    worker: Worker
    part: SplitPart[Member] | None
    """None if the miner's route was removed in an upgrade, and it has yet to join another."""
    job_name: str
    job: IssuedJob | None
    terms: Terms
    """These have the job's price."""
    told: Terms
    """These have the difficulty that the miner works to."""
    ledger_entry: bytes
    """That of an accepted share."""

    @property
    def route(self) -> str:
        return self.part.home if self.part else self.worker.route


class VerdictBatch:
    """A share is one index into each column. Most consumers need look at few of them."""

    __slots__ = (
        "_codec",
        "_judged",
        "_lines",
        "_verdicts",
        "assignments",
        "rejections",
        "senders",
        "uncredited",
        "values",
    )

    def __init__(
        self, assignments: list[Assignment], lines: list[bytes], judged: Batch, codec: Codec
    ) -> None:
        self.assignments = assignments
        self.senders = list(map(_sender_of, assignments))
        self.values = judged.values
        self.rejections = judged.rejections
        self.uncredited = judged.uncredited
        self._lines = lines
        self._judged = judged
        self._codec = codec
        self._verdicts: dict[int, Verdict] = {}

    def row(self, index: int) -> bytes:
        return self._judged.rows[index]

    def verdict(self, index: int) -> Verdict:
        """One share in full, as its miner saw it. This costs more than judging it did."""
        if index not in self._verdicts:
            request, assignment = self._codec.read(self._lines[index]), self.assignments[index]
            assert isinstance(request, SubmitRequest)
            share = Share(request.submit, assignment.job, assignment.told)
            self._verdicts[index] = self._judged.verdict(index, share)
        return self._verdicts[index]
