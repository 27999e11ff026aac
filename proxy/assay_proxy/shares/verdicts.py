"""A batch of judged shares, as its consumers see it."""

from dataclasses import dataclass
from socket import socket
from typing import Protocol

from assay_proxy.jobs.job import IssuedJob
from assay_proxy.jobs.store import JobStore
from assay_proxy.routing.routes import RoutedMember
from assay_proxy.routing.split import Part
from assay_proxy.session.session import Session
from assay_proxy.shares.workers import Worker
from assay_stratum.server_events import Codec, SubmitRequest
from assay_validator import Share, Terms, Verdict
from assay_validator.batch import Batch


class Sender(Protocol):
    """A miner, as seen by whatever acts on its shares."""

    @property
    def session(self) -> Session: ...

    @property
    def speaks_v2(self) -> bool: ...

    @property
    def jobs(self) -> JobStore | None: ...

    @property
    def accepted(self) -> int:
        """How many of its shares have been answered as accepted."""

    def answer(self, reply: bytes) -> socket | None:
        """Called for each share in turn. If it returns a socket, send the reply on that."""

    def write_buffered(self, data: bytes) -> None:
        """For what that socket did not take."""

    def count_rejection(self) -> None: ...

    def flush(self) -> None: ...

    def hold_back(self) -> None:
        """Send no more shares until `go_on`."""

    def go_on(self) -> None: ...

    def show_message(self, text: str) -> None: ...


@dataclass(frozen=True, slots=True, eq=False)
class Assignment:
    """What a run of one miner's shares have in common. It is worked out once for them all."""

    sender: Sender
    worker: Worker
    part: Part[RoutedMember]
    job: IssuedJob | None
    terms: Terms
    ledger_entry: bytes
    """That of an accepted share."""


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
        self.senders = [assignment.sender for assignment in assignments]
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
        """One share in full, which costs more than judging it did."""
        if index not in self._verdicts:
            request, assignment = self._codec.read(self._lines[index]), self.assignments[index]
            assert isinstance(request, SubmitRequest)
            share = Share(request.submit, assignment.job, assignment.terms)
            self._verdicts[index] = self._judged.verdict(index, share)
        return self._verdicts[index]
