"""A V2 channel, which carries one miner on a socket that it shares with others."""

import math
from typing import NamedTuple, Protocol

from assay_proxy.downstream.miner import Miner, MinerContext
from assay_proxy.downstream.output import Carrier, Output, Pause
from assay_proxy.downstream.recording import TranscriptWriter
from assay_proxy.downstream.v2.recording import ChannelRecorder
from assay_proxy.jobs.job import IssuedJob
from assay_proxy.session.vardiff import power_of_two
from assay_proxy.shares.verdicts import Assignment
from assay_stratum import server_events as wire
from assay_stratum.difficulty import EASIEST_TARGET
from assay_stratum.v2 import messages
from assay_stratum.v2.frames import HEADER_SIZE
from assay_stratum.v2.server import (
    SUBMIT,
    ChannelWriter,
    Opening,
    acceptance_parts,
    read_opening,
    row_of,
)
from assay_validator import Reason
from assay_validator.form import UNKNOWN_JOB, check_time, check_whole_version
from assay_validator.shares import Rejection


class SharedSocket(Protocol):
    """What a channel needs of its connection."""

    def send_frames(self, frames: bytes) -> None: ...

    def pause_for(self, channel: "Channel", is_paused: bool) -> None: ...

    def end_channel(self, channel: "Channel", cause: str | None) -> None:
        """`cause` is None if the miner itself closed it, or it was never opened."""


class _Usual(NamedTuple):
    """What the next share is likely to have in common with the last."""

    assignment: Assignment
    job: IssuedJob
    header: bytes
    job_id: bytes
    extranonce1: bytes
    before_acceptance: bytes
    after_acceptance: bytes


class Channel(Carrier):
    __slots__ = (
        "_cause",
        "_context",
        "_join",
        "_pauses",
        "_recorder",
        "_socket",
        "_tail",
        "_usual",
        "_writer",
        "key",
        "miner",
    )

    def __init__(
        self,
        context: MinerContext,
        address: str,
        socket: SharedSocket,
        number: int,
        opening: Opening,
        transcript: TranscriptWriter | None,
    ) -> None:
        self.key = number.to_bytes(4, "little")
        self.miner = Miner(context, address, Output(self), transcript)
        self._context = context
        self._socket = socket
        self._writer = ChannelWriter(context.rules.chain.algorithm, number, opening)
        self._recorder = transcript and ChannelRecorder(transcript, context.lines)
        self._join: wire.Join | None = None
        """Its opening, for as long as that must wait for an upstream."""
        self._pauses = 0
        self._tail = b""
        """What makes a standard channel's share an extended one."""
        self._usual: _Usual | None = None
        self._cause: str | None = "closed"

    def open(self, opening: Opening, agent: str) -> None:
        self._context.connected[self.miner] = None
        self._join = read_opening(opening, agent, self._difficulty_for(opening.nominal_hashrate))
        if self._recorder:
            self._recorder.heard_opening(self._join)
        self._respect(opening.max_target)
        self.resume_handshake()

    def update(self, update: messages.UpdateChannel) -> None:
        """Its hashrate is left to variable difficulty, which measures it."""
        self._respect(update.max_target)
        self.miner.charge(1)

    def take_usual_share(self, header: bytes, payload: bytes) -> bool:
        """False if the frame must be read in full."""
        if (usual := self._usual) is None:
            return False
        assignment, job, usual_header, job_id, extranonce1, before, after = usual
        if header != usual_header or payload[8:12] != job_id:
            return False
        payload += self._tail
        row = row_of(payload, extranonce1)
        if (
            payload[24] != len(payload) - 25
            or check_time(job, row)
            or check_whole_version(job, row)
        ):
            return False
        self.miner.output.asked += 1
        self._context.queue.add(assignment, payload, before + payload[:8] + after, row)
        return True

    def take_share(self, share: messages.SubmitStandard | messages.SubmitExtended) -> bool:
        """False if this is no channel for such a share."""
        is_standard, miner = type(share) is messages.SubmitStandard, self.miner
        if (
            miner.is_closing
            or not miner.session.is_mining
            or is_standard != self._writer.is_standard
        ):
            return False
        it = miner.assignment_for(f"{share.job_id:x}", "")
        job, extranonce1, frame = it.job, it.terms.extranonce1, messages.encode(share)
        if is_standard:
            size = job.template.extranonce_size - len(extranonce1) if job else 0
            self._tail = bytes([size]) + bytes(size)
        payload = frame[HEADER_SIZE:] + self._tail
        row, rejection = _read_row(payload, job, extranonce1)
        before, after = acceptance_parts(it.told.difficulty)
        if self._recorder:
            self._recorder.heard_share(it.worker.name, payload, job)
        elif job and row:
            header, job_id = frame[:HEADER_SIZE], payload[8:12]
            self._usual = _Usual(it, job, header, job_id, extranonce1, before, after)
        if rejection:
            self._context.queue.reject_next(rejection)
        miner.output.asked += 1
        self._context.queue.add(it, payload, before + payload[:8] + after, row)
        return True

    def close_as_asked(self) -> None:
        if not self.miner.is_closing:
            self._cause = None
            self.miner.close()

    # What makes it a carrier.

    def encode(self, response: wire.Response, dialect: str) -> bytes:
        if self._recorder:
            self._recorder.said(response)
        return self._writer.write(response)

    def farewell(self, cause: str) -> bytes:
        self._cause = cause
        return self._writer.ending(cause)

    def write(self, data: bytes) -> None:
        if self._recorder:
            self._recorder.said_frames(data)
        self._socket.send_frames(data)

    def pause(self, reason: int) -> None:
        self._pauses |= reason
        if reason == Pause.CLOSING:
            self._usual = None
        else:
            self._socket.pause_for(self, not self._pauses & Pause.CLOSING)

    def resume(self, reason: int) -> None:
        self._pauses &= ~reason
        if not self._pauses:
            self._socket.pause_for(self, False)

    def resume_handshake(self) -> None:
        miner = self.miner
        if self._join and not miner.is_closing and miner.receive(self._join):
            self._join = None
            miner.output.flush()
            if not miner.session.is_logged_in:
                self.close_as_asked()

    def forget_usual_share(self) -> None:
        self._usual = None

    def freeze(self) -> None:
        """Its keys are not handed over, so it must connect anew."""
        self.miner.dismiss("upgrade")

    def hang_up(self) -> None:
        self.miner.depart()
        self._socket.end_channel(self, self._cause)

    def _respect(self, max_target: int) -> None:
        difficulty = math.nextafter(self._context.rules.chain.difficulty(max_target), math.inf)
        self.miner.session.feed.policy.require(difficulty if max_target < EASIEST_TARGET else 0)

    def _difficulty_for(self, hashrate: float) -> float | None:
        rules = self._context.rules
        work = hashrate * rules.config.port.share_interval / rules.chain.hashes(1)
        return power_of_two(work) if 0 < work < math.inf else None


def _read_row(
    share: bytes, job: IssuedJob | None, extranonce1: bytes
) -> tuple[bytes, Rejection | None]:
    if job is None:
        return b"", UNKNOWN_JOB
    wanted, size = job.template.extranonce_size - len(extranonce1), len(share) - SUBMIT.size - 1
    if size != wanted:
        return b"", Rejection(
            Reason.MALFORMED, f"extranonce must be {wanted} bytes long, not {size}"
        )
    row = row_of(share, extranonce1)
    return row, check_time(job, row) or check_whole_version(job, row)
