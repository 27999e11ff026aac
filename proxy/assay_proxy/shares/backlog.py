"""The shares that wait to be judged, and whose turn it is when not all can be at once."""

from collections import deque

from assay_proxy.shares.verdicts import Assignment, Sender
from assay_validator.shares import Rejection

# A sender goes one place further back for each so many errors. A handshake makes a few.
ERRORS_IN_A_RANK = 100

_Share = tuple[Assignment, bytes, bytes, bytes, Rejection | None, float]


class Columns:
    """A share is one index into each."""

    __slots__ = ("assignments", "first_at", "lines", "rejections", "request_ids", "rows")

    def __init__(self) -> None:
        self.assignments: list[Assignment] = []
        self.lines: list[bytes] = []
        self.request_ids: list[bytes] = []
        self.rows: list[bytes] = []
        self.rejections: dict[int, Rejection] = {}
        self.first_at = 0.0


class Backlog:
    """Each sender's shares keep their order. Senders take turns, those with few errors first."""

    def __init__(self) -> None:
        self.by_sender: dict[Sender, deque[_Share]] = {}
        """The one that has waited longest for a turn is first."""

    def add(self, shares: Columns) -> None:
        columns = zip(
            shares.assignments, shares.lines, shares.request_ids, shares.rows, strict=True
        )
        for index, share in enumerate(columns):
            waiting = self.by_sender.setdefault(share[0].sender, deque())
            waiting.append((*share, shares.rejections.get(index), shares.first_at))

    def take(self, most: int) -> Columns:
        senders = sorted(self.by_sender, key=_rank)[:most]
        taken: list[_Share] = []
        # The shorter queues come first, so that the longer get what those leave of their parts.
        senders.sort(key=lambda sender: len(self.by_sender[sender]))
        for served, sender in enumerate(senders):
            waiting = self.by_sender.pop(sender)
            part = (most - len(taken)) // (len(senders) - served)
            taken += [waiting.popleft() for _ in range(min(part, len(waiting)))]
            if waiting:
                self.by_sender[sender] = waiting
        return _in_columns(taken)

    def take_those_of_the_faulty(self) -> Columns:
        faulty = list(filter(_rank, self.by_sender))
        return _in_columns([share for it in faulty for share in self.by_sender.pop(it)])


def _rank(sender: Sender) -> float:
    return sender.errors // ERRORS_IN_A_RANK


def _in_columns(shares: list[_Share]) -> Columns:
    columns = Columns()
    columns.first_at = min((share[-1] for share in shares), default=0.0)
    for index, (assignment, line, request_id, row, rejection, _) in enumerate(shares):
        columns.assignments.append(assignment)
        columns.lines.append(line)
        columns.request_ids.append(request_id)
        columns.rows.append(row)
        if rejection:
            columns.rejections[index] = rejection
    return columns
