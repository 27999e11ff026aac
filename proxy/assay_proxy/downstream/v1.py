"""A V1 miner's socket, which speaks in lines."""

import asyncio
from collections.abc import Iterable
from socket import socket

from assay_proxy.downstream.connection import Connection
from assay_proxy.downstream.miner import Miner, MinerContext
from assay_proxy.downstream.output import Output, Pause
from assay_proxy.downstream.recording import TranscriptWriter
from assay_proxy.shares.diagnosis.logins import Mismatch
from assay_proxy.shares.verdicts import Assignment
from assay_stratum import server_events as wire
from assay_stratum.errors import Code, LineTooLongError
from assay_stratum.framing import LineBuffer
from assay_stratum.greetings import GREETING_SIZE, is_v2_greeting
from assay_stratum.messages import Submit
from assay_stratum.server import read_submit
from assay_validator.form import read_row


class V1Connection(Connection):
    __slots__ = (
        "_held",
        "_lines",
        "_may_skip_framing",
        "_output",
        "_pattern",
        "_transcript",
        "_unframed_pattern",
        "_usual",
        "miner",
    )

    def __init__(
        self,
        context: MinerContext,
        address: str,
        plain_socket: socket | None = None,
        transcript: TranscriptWriter | None = None,
    ) -> None:
        super().__init__(context)
        self._output = Output(self, None if transcript else plain_socket)
        self.miner = Miner(context, address, self._output, transcript)
        self._transcript = transcript
        self._lines: LineBuffer | None = None
        """It is there only while a line is unfinished."""
        self._held: list[bytes] | None = None
        """The lines that wait for an upstream."""
        self._usual: Assignment | None = None
        """That of the latest share."""
        self._pattern = b""
        """What a share with that assignment looks like."""
        self._unframed_pattern = b""
        """The same, but empty while a read might not start with a line, or must be recorded."""
        self._may_skip_framing = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._context.connected[self.miner] = None

    def connection_lost(self, error: Exception | None) -> None:
        super().connection_lost(error)
        self._held = None
        self._context.admission.leave(self.miner.address, self.miner.errors)
        self.miner.depart()

    def eof_received(self) -> bool:
        self.miner.close()
        return self._transport.can_write_eof()

    def data_received(self, data: bytes) -> None:
        # Nearly every read is one whole submit, and much like the one before.
        share = read_submit(data, self._unframed_pattern)
        if share is not None:
            self._output.asked += 1
            self._context.queue.add(self._usual, data, share[0], share[1])  # type: ignore[arg-type]
        elif (
            self._may_skip_framing
            and data.find(b"\n") + 1 == len(data) <= self._context.rules.config.limits.line_bytes
            and (plain := self._context.lines.read_plain_submit(data))
        ):
            self._submit(data, plain[0], plain[1])
            self._unframed_pattern = self._pattern
        else:
            self._frame(data)

    def dismiss(self, cause: str) -> None:
        self.miner.dismiss(cause)

    def encode(self, response: wire.Response, dialect: str) -> bytes:
        return self._context.lines.write(response, dialect)

    def write(self, data: bytes) -> None:
        if self._transcript is not None:
            self._transcript.said(data)
        super().write(data)

    def resume_handshake(self) -> None:
        lines, self._held = self._held, None
        self.resume(Pause.AWAITING_UPSTREAM)
        self._read(lines or ())

    def forget_usual_share(self) -> None:
        self._usual = None
        self._pattern = self._unframed_pattern = b""

    # What an upgrade needs.

    def freeze(self) -> None:
        """TLS cannot be handed over, so such a miner is asked to come back."""
        if self._transport.get_extra_info("sslcontext"):
            self.miner.ask_back("upgrade")
        else:
            self.pause(Pause.UPGRADING)

    @property
    def descriptor(self) -> int | None:
        """Its socket's, if another program could go on with it from here."""
        if self.miner.is_closing or self._transport.is_closing() or self._unwritten:
            return None
        return int(self._transport.get_extra_info("socket").fileno())

    @property
    def unread(self) -> bytes:
        held = b"".join(line + b"\n" for line in self._held or ())
        return held + (self._lines.unfinished if self._lines else b"")

    # Reading.

    def _frame(self, data: bytes) -> None:
        if self._transcript is not None:
            self._transcript.heard(data)
        miner, longest = self.miner, self._context.rules.config.limits.line_bytes
        is_first = len(data) == GREETING_SIZE and miner.session.feed.extranonce is None
        if is_first and self._lines is None and is_v2_greeting(data):
            self._context.on_mismatch(Mismatch.SPEAKS_V2, miner.address)
            self._refuse("this port speaks V1", "bad-opening")
        elif self._lines is None and len(data) <= longest and data.endswith(b"\n"):
            self._read(data[:-1].split(b"\n"))
        else:
            self._read_pieces(self._lines or LineBuffer(longest), data)
        is_whole = self._lines is None and self._transcript is None
        self._may_skip_framing = is_whole and miner.session.is_mining
        self._unframed_pattern = self._pattern if is_whole else b""

    def _read_pieces(self, buffer: LineBuffer, data: bytes) -> None:
        try:
            lines = buffer.feed(data)
        except LineTooLongError as error:
            self._read(error.lines)
            self._refuse(str(error), "long-line")
        else:
            self._lines = None if buffer.is_empty else buffer
            self._read(lines)

    def _read(self, lines: Iterable[bytes]) -> None:
        unread, queue, has_requests = iter(lines), self._context.queue, False
        for line in unread:
            if self._usual and (share := read_submit(line + b"\n", self._pattern)):
                self._output.asked += 1
                queue.add(self._usual, line, share[0], share[1])
            elif self._pauses & Pause.CLOSING:
                break
            elif line.strip():
                request = self._context.lines.read(line)
                if type(request) is wire.SubmitRequest and self.miner.session.is_mining:
                    self._submit(line, self._context.lines.encode_id(request.id), request.submit)
                elif self.miner.receive(request):
                    has_requests = True
                else:
                    self._held = [line, *unread]
                    self.pause(Pause.AWAITING_UPSTREAM)
        if has_requests:
            self._output.flush()

    def _submit(self, line: bytes, request_id: bytes, submit: Submit) -> None:
        context = self._context
        it = self.miner.assignment_for(submit.job_id, submit.worker)
        if it.job and it is not self._usual:
            chain, longest = context.rules.chain, context.rules.config.limits.line_bytes
            self._usual = it
            self._pattern = chain.submit_pattern(submit.worker, it.job, it.terms, longest)
        row, rejection = read_row(submit, it.job, it.terms)
        if rejection:
            context.queue.reject_next(rejection)
        self._output.asked += 1
        context.queue.add(it, line, request_id, row)

    def _refuse(self, text: str, cause: str) -> None:
        self.miner.tell(wire.Refusal(None, Code.OTHER, text))
        self.miner.dismiss(cause)
