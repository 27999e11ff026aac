"""A V1 miner, which has a socket to itself and speaks in lines."""

import asyncio
from collections.abc import Iterable
from socket import socket

from assay_proxy.downstream.connection import Pause
from assay_proxy.downstream.miner import Miner, MinerContext
from assay_proxy.downstream.recording import TranscriptWriter
from assay_proxy.downstream.stays import Stay
from assay_proxy.session.session import Close, LoggedIn, Session
from assay_proxy.shares.diagnosis.logins import Mismatch
from assay_stratum import server_events as wire
from assay_stratum.errors import Code, LineTooLongError
from assay_stratum.framing import LineBuffer
from assay_stratum.greetings import is_v2_greeting
from assay_stratum.server import read_submit


class V1Miner(Miner):
    __slots__ = ("_held", "_lines", "_pattern", "_unframed_pattern")

    def __init__(
        self,
        context: MinerContext,
        address: str,
        plain_socket: socket | None = None,
        transcript: TranscriptWriter | None = None,
    ) -> None:
        super().__init__(context, address, plain_socket, transcript)
        self._lines: LineBuffer | None = None
        """It is there only while a line is unfinished."""
        self._held: list[bytes] | None = None
        """The lines that wait for an upstream."""
        self._pattern = b""
        """What a share with the latest assignment looks like."""
        self._unframed_pattern = b""
        """The same, but empty while a read might not start with a line, or must be recorded."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._context.connected[self] = None

    def connection_lost(self, error: Exception | None) -> None:
        super().connection_lost(error)
        self._held = None
        self._context.admission.leave(self.address, self._errors)
        del self._context.connected[self]
        self._leave()

    def data_received(self, data: bytes) -> None:
        # Nearly every read is one whole submit, and much like the one before.
        share = read_submit(data, self._unframed_pattern)
        if share is None:
            self._frame(data)
            return
        self._asked += 1
        self._context.queue.add(self._assignment, data, share[0], share[1])  # type: ignore[arg-type]

    def _frame(self, data: bytes) -> None:
        if self._transcript is not None:
            self._transcript.heard(data)
        longest = self._context.rules.config.limits.line_bytes
        if self.session.slot is None and self._lines is None and is_v2_greeting(data):
            self._context.on_mismatch(Mismatch.SPEAKS_V2, self.address)
            self._emit(
                [wire.Refusal(None, Code.OTHER, "this port speaks V1"), Close("bad-opening")]
            )
        elif self._lines is None and len(data) <= longest and data.endswith(b"\n"):
            self._read(data[:-1].split(b"\n"))
        else:
            self._read_pieces(self._lines or LineBuffer(longest), data)
        may_skip_framing = self._lines is None and self._transcript is None
        self._unframed_pattern = self._pattern if may_skip_framing else b""

    def _read_pieces(self, buffer: LineBuffer, data: bytes) -> None:
        try:
            lines = buffer.feed(data)
        except LineTooLongError as error:
            self._read(error.lines)
            self._emit([wire.Refusal(None, Code.OTHER, str(error)), Close("long-line")])
        else:
            self._lines = None if buffer.is_empty else buffer
            self._read(lines)

    def _read(self, lines: Iterable[bytes]) -> None:
        unread, queue = iter(lines), self._context.queue
        for line in unread:
            if self._assignment and (share := read_submit(line + b"\n", self._pattern)):
                self._asked += 1
                queue.add(self._assignment, line, share[0], share[1])
            elif self._pauses & Pause.CLOSING:
                return
            elif line.strip() and not self._respond(line):
                self._held = [line, *unread]
                self.pause(Pause.AWAITING_UPSTREAM)
                return

    def _respond(self, line: bytes) -> bool:
        """False if the request cannot be answered until there is an upstream."""
        request = self._context.lines.read(line)
        if type(request) is wire.SubmitRequest and self.session.is_mining:
            self._submit(line, request)
        elif self._is_ready_for(request):
            self._handle(request)
        else:
            return False
        return True

    def _submit(self, line: bytes, request: wire.SubmitRequest) -> None:
        context, submit, chain = self._context, request.submit, self._context.rules.chain
        if self._stay is None:
            # Its route was removed in an upgrade, and it has yet to join another.
            self._emit([wire.Refusal(request.id, Code.STALE, "job not found")])
            return
        last = self._assignment
        job_id = submit.job_id
        if job_id == submit.header_hash:
            job_id = self._stay.jobs.id_of_header(job_id, self.session.last_job) or job_id
        it = self._assignment_for(self._stay, job_id, submit.worker)
        if it.job and it is not last:
            longest = context.rules.config.limits.line_bytes
            self._pattern = chain.submit_pattern(submit.worker, it.job, it.terms, longest)
        row, rejection = chain.read_row(submit, it.job, it.terms)
        if rejection:
            context.queue.reject_next(rejection)
        self._asked += 1
        context.queue.add(it, line, context.lines.encode_id(request.id), row)

    def _forget_assignment(self) -> None:
        Miner._forget_assignment(self)
        self._pattern = b""
        self._unframed_pattern = b""

    def _encode(self, response: wire.Response) -> bytes:
        return self._context.lines.write(response, self.session.dialect)

    def resume_handshake(self) -> None:
        lines, self._held = self._held, None
        self.resume(Pause.AWAITING_UPSTREAM)
        self._read(lines or ())

    def tick(self, elapsed: float) -> None:
        if self._pauses:
            if self._is_stuck(elapsed, self._context.rules.config.limits.write_buffer_bytes):
                self.dismiss("not-reading")
                self._transport.abort()
            if self.is_closing:
                return
        Miner.tick(self, elapsed)

    # What an upgrade needs.

    @property
    def stay(self) -> Stay | None:
        return self._stay

    @property
    def waiting_login(self) -> LoggedIn | None:
        return self._login

    @property
    def unread(self) -> bytes:
        held = b"".join(line + b"\n" for line in self._held or ())
        return held + (self._lines.unfinished if self._lines else b"")

    def freeze(self) -> None:
        """TLS cannot be handed over, so such a miner is asked to come back."""
        if self.is_encrypted:
            self._emit([wire.Reconnect(), Close("upgrade")])
        else:
            self.pause(Pause.UPGRADING)

    def thaw(self, session: Session, stay: Stay | None, login: LoggedIn | None) -> None:
        self._login = login
        self.session = session
        self._stay = stay
        for name in session.workers:
            self._list_worker(name)
        if session.is_mining and session.worker is not None:
            worker = self._context.workers.by_name[session.worker]
            worker.describe(session.agent, session.terms.changes[0].difficulty)
