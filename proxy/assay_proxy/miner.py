"""One connected miner: the shares that it sends and the work that it is given."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from assay_proxy import requests
from assay_proxy.connection import Connection, Pause
from assay_proxy.difficulty import DifficultyPolicy
from assay_proxy.extranonce import Seat
from assay_proxy.jobs import IssuedJob
from assay_proxy.judging import MinerShare
from assay_proxy.terms import MinerTerms
from assay_proxy.workers import Worker
from assay_stratum import Submit, messages
from assay_stratum.client import Login
from assay_stratum.errors import Code, LineTooLongError, MalformedError
from assay_stratum.framing import LineBuffer
from assay_stratum.messages import UNDECODABLE, decode_submit, notification

if TYPE_CHECKING:
    from assay_proxy.diagnosis.live import Suspect
    from assay_proxy.lane import Lane
    from assay_proxy.port import Port

_NEWLINE = ord("\n")


class Miner(Connection):
    __slots__ = (
        "_held",
        "_lines",
        "_quiet",
        "_unframed_limit",
        "agent",
        "difficulty",
        "follows_extranonce",
        "lane",
        "login",
        "passed",
        "seat",
        "submitted_work",
        "suspects",
        "terms",
        "version_mask",
        "wanted_mask",
        "worker",
        "workers",
    )

    def __init__(self, port: Port, address: str) -> None:
        super().__init__(port, address)
        self._lines = LineBuffer(port.limits.line_bytes)
        self._unframed_limit = 0
        self._held: list[bytes] | None = None
        self._quiet = self.submitted_work = 0.0
        self.agent = ""
        self.follows_extranonce = False
        self.wanted_mask = self.version_mask = 0
        self.difficulty = DifficultyPolicy()
        self.lane: Lane | None = None
        self.seat: Seat | None = None
        self.terms: MinerTerms | None = None
        self.login: Login | None = None
        """On an unsplit port only, until it has been passed upstream."""
        self.worker: Worker | None = None
        """The first name authorized. It is credited with shares under any name that was not."""
        self.workers: dict[str, Worker] = {}
        self.passed = 0
        """Shares accepted in good standing; 0 while diagnosis wants to see each."""
        self.suspects: dict[Worker, Suspect] = {}

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.port.miners.add(self)

    def connection_lost(self, error: Exception | None) -> None:
        super().connection_lost(error)
        self.port.release(self)
        for worker in self.workers.values():
            self.port.workers.leave(worker, time.time())

    def data_received(self, data: bytes) -> None:
        # Nearly every read is one whole submit, which needs no framing.
        if len(data) <= self._unframed_limit and data[-1] == _NEWLINE:
            try:
                request = decode_submit(data)
            except UNDECODABLE:
                pass
            else:
                self.submit(request.id, request.params)
                return
        self._frame(data)

    def _frame(self, data: bytes) -> None:
        if self.tap is not None:
            self.tap.heard(data)
        try:
            lines = self._lines.feed(data)
        except LineTooLongError as error:
            self._read(error.lines)
            self.send(messages.refusal(None, Code.OTHER, str(error)))
            self.dismiss("long-line")
        else:
            self._read(lines)
        may_skip = self._lines.is_empty and self.tap is None
        self._unframed_limit = self.port.limits.line_bytes if may_skip else 0

    def retry(self) -> None:
        """Read again the lines that had to wait for an upstream."""
        lines, self._held = self._held, None
        self.resume(Pause.UNSEATED)
        self._read(lines or ())

    def _read(self, lines: Iterable[bytes]) -> None:
        unread = iter(lines)
        for line in unread:
            try:
                request = decode_submit(line)
            except UNDECODABLE:
                if not self._respond(line, unread):
                    return
            else:
                self.submit(request.id, request.params)

    def _respond(self, line: bytes, unread: Iterator[bytes]) -> bool:
        """False if no more lines are to be read for now."""
        if self.is_closing:
            return False
        if not line.strip():
            return True
        request_id = None
        try:
            message = messages.decode(line)
            request_id = message.id
            requests.respond(self, message)
        except MalformedError as error:
            self.refuse(request_id, Code.OTHER, str(error))
        except requests.NoUpstreamYet:
            self._held = [line, *unread]
            self.pause(Pause.UNSEATED)
            self.port.waiting[self] = None
            return False
        if self.terms is not None:
            self._quiet = 0.0
        return True

    def refuse(self, request_id: object, code: Code, text: str) -> None:
        self.send(messages.refusal(request_id, code, text))
        self.charge(requests.BAD_REQUEST_ERRORS)

    def submit(self, request_id: object, submit: Submit) -> None:
        terms, lane, worker = self.terms, self.lane, self.worker
        if terms is None or lane is None or worker is None:
            self.refuse(request_id, *requests.why_not_mining(self))
            return
        if submit.worker != worker.name:
            worker = self.workers.get(submit.worker, worker)
        job = lane.book.by_id.get(submit.job_id)
        if job is not None and job.serial < terms.since:
            terms = terms.of(job)
        self.submitted_work += terms.difficulty
        self.unanswered = share = MinerShare(submit, job, terms, self, worker, request_id)
        self.port.queue.add(share)

    def begin(self) -> None:
        """Give the first job, if the handshake is complete."""
        if self.terms or not (self.lane and self.seat and self.worker):
            return
        if self.login:
            self.lane.log_in(self.login)
            self.login = None
        if self.lane.has_work and (job := self.lane.book.unseen(self.seat)):
            self.assign(job, clean=True)

    def assign(self, job: IssuedJob, clean: bool) -> None:
        terms, seat, lane = self.terms, self.seat, self.lane
        if seat is None or lane is None or self.worker is None:
            return
        seat.last_job = job.serial
        difficulty = self.difficulty.under(job.ceiling, self.port.settings)
        mask = self.wanted_mask & lane.version_mask
        if (
            terms
            and terms.seat is seat
            and terms.difficulty == difficulty
            and terms.version_mask == self.version_mask == mask
        ):
            self.send(job.notify(clean))
            return
        news = b""
        if mask != self.version_mask:
            self.version_mask = mask
            news += notification("mining.set_version_mask", f"{mask:08x}")
        if terms is None or terms.difficulty != difficulty:
            self.worker.difficulty = difficulty
            self.difficulty.restart()
            plain = (
                int(difficulty) if difficulty.is_integer() and difficulty < 2**53 else difficulty
            )
            news += notification("mining.set_difficulty", plain)
        self.terms = MinerTerms(job, seat, difficulty, mask, terms)
        self.send(news + job.notify(clean or terms is None))

    def offer_mask(self, offered: int) -> None:
        """A pool's new mask holds at once, for the jobs that the miner already has too."""
        mask = self.wanted_mask & offered
        if self.terms and mask != self.version_mask:
            self.version_mask = mask
            self.send(notification("mining.set_version_mask", f"{mask:08x}"))
            # Bits that were taken away are refused by each job's own mask.
            for terms in self.terms.history():
                terms.version_mask |= mask

    def move(self, seat: Seat | None) -> None:
        """Change to a new seat, or with None, connect anew to get one."""
        self.seat = seat
        if seat:
            params = seat.extranonce1.hex(), seat.extranonce2_size
            self.send(notification("mining.set_extranonce", *params))
        else:
            self.send(notification("client.reconnect"))
            self.dismiss("reseated")

    def show_message(self, text: str) -> None:
        self.send(notification("client.show_message", text))

    def tick(self, elapsed: float) -> None:
        super().tick(elapsed)
        work, self.submitted_work = self.submitted_work, 0.0
        self._quiet = 0.0 if work else self._quiet + elapsed
        terms, lane, seat, port = self.terms, self.lane, self.seat, self.port
        if terms is None:
            if self._quiet > port.limits.handshake_seconds:
                self.dismiss("handshake-timeout")
        elif self._quiet > port.limits.idle_seconds:
            self.dismiss("idle")
        elif lane and seat and lane.has_work and (current := lane.book.current):
            if terms.earlier:
                terms.age(elapsed)
            self.difficulty.review(terms.difficulty, work, elapsed, current.ceiling, port.settings)
            wanted = self.difficulty.under(current.ceiling, port.settings)
            # With no salt to make new work of, the change waits for the upstream's next job.
            if wanted != terms.difficulty and (job := lane.book.unseen(seat)):
                self.assign(job, clean=False)
