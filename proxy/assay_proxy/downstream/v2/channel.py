"""A V2 channel, which is a miner that shares its socket with others."""

import asyncio
import math
import re
import struct
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from assay_proxy.downstream.connection import Pause
from assay_proxy.downstream.miner import Miner, MinerContext
from assay_proxy.downstream.recording import TranscriptWriter
from assay_proxy.downstream.v2.recording import ChannelRecorder
from assay_proxy.jobs.job import IssuedJob
from assay_proxy.session.vardiff import power_of_two
from assay_proxy.shares.verdicts import Assignment
from assay_stratum import server_events as wire
from assay_stratum.difficulty import EASIEST_TARGET
from assay_stratum.job import WIDEST_VERSION_MASK
from assay_stratum.server import read_authorize
from assay_stratum.v2 import messages
from assay_stratum.v2.frames import HEADER_SIZE
from assay_stratum.v2.server import SUBMIT, ChannelWriter, Opening, acceptance_parts, error_code
from assay_validator.form import check_rolling, read_whole_version

_unpack_rolled = struct.Struct("<II").unpack_from
_split_identity = re.compile("[,;]").split


class Outlet(NamedTuple):
    """What a channel needs of its connection."""

    send: Callable[[bytes], None]
    """Takes plain frames."""
    pause_for: Callable[["Channel", bool], None]
    end: Callable[["Channel", str | None], None]


class _Usual(NamedTuple):
    """What the next share is likely to have in common with the last."""

    assignment: Assignment
    job: IssuedJob
    header: bytes
    job_id: bytes
    extranonce1: bytes
    before_acceptance: bytes
    after_acceptance: bytes


class Channel(Miner):
    """It has no socket, so it replaces each of `Connection`'s methods that would use one."""

    __slots__ = (
        "_cause",
        "_opening",
        "_outlet",
        "_recorder",
        "_requests",
        "_tail",
        "_usual",
        "_writer",
        "key",
    )

    speaks_v2 = True

    def __init__(
        self,
        context: MinerContext,
        address: str,
        outlet: Outlet,
        number: int,
        opening: Opening,
        transcript: TranscriptWriter | None,
    ) -> None:
        super().__init__(context, address, None, transcript)
        self.key = number.to_bytes(4, "little")
        self._outlet = outlet
        self._opening = opening
        self._writer = ChannelWriter(context.rules.chain.algorithm, number, opening)
        self._recorder = transcript and ChannelRecorder(transcript, context.lines)
        self._requests: deque[wire.Request] | None = None
        """What the opening amounts to, as far as it has had to wait for an upstream."""
        self._tail = b""
        """What makes a standard channel's share an extended one."""
        self._usual: _Usual | None = None
        self._cause: str | None = "closed"

    @property
    def has_written_all(self) -> bool:
        return True

    def open(self, agent: str) -> None:
        context, opening = self._context, self._opening
        context.connected[self] = None
        # V2 has no password, so what would be one may follow the name.
        worker, *options = _split_identity(opening.user_identity, 1)
        self._requests = deque(
            [
                wire.Configure(
                    1,
                    ["version-rolling"],
                    WIDEST_VERSION_MASK,
                    follows_extranonce=self._writer.is_standard,
                ),
                wire.Subscribe(2, agent),
                wire.Suggest(None, self._difficulty_for(opening.nominal_hashrate)),
                read_authorize(3, worker, "".join(options)),
            ]
        )
        self._respect(opening.max_target)
        self.resume_handshake()

    def resume_handshake(self) -> None:
        while self._requests and not self.is_closing and self._is_ready_for(self._requests[0]):
            request = self._requests.popleft()
            if type(request) is wire.Authorize and (reason := self._why_too_narrow()):
                self._context.on_refused_login(request.worker, self.session.agent, reason)
                self._refuse(f"min-extranonce-size-too-large: {reason}")
                return
            if self._recorder:
                self._recorder.heard(request)
            self._handle(request)
        if self._requests is not None and not self._requests:
            self._requests = None

    def update(self, update: messages.UpdateChannel) -> None:
        """Its hashrate is left to variable difficulty, which measures it."""
        self._respect(update.max_target)
        self._charge(1)

    def take_usual_share(self, header: bytes, payload: bytes) -> bool:
        """False if the frame must be read in full."""
        if (usual := self._usual) is None:
            return False
        assignment, job, usual_header, job_id, extranonce1, before, after = usual
        if header != usual_header or payload[8:12] != job_id:
            return False
        ntime, version = _unpack_rolled(payload, 16)
        payload += self._tail
        if check_rolling(job, ntime, version) or payload[24] != len(payload) - 25:
            return False
        self._asked += 1
        # Backwards, the nonce, ntime and version are as a row has them.
        row = extranonce1 + payload[25:] + payload[23:11:-1]
        self._context.queue.add(assignment, payload, before + payload[:8] + after, row)
        return True

    def take_share(self, share: messages.SubmitStandard | messages.SubmitExtended) -> bool:
        """False if this is no channel for such a share."""
        is_standard, stay = type(share) is messages.SubmitStandard, self._stay
        is_open = self.session.is_mining and not self.is_closing
        if not (stay and is_open and is_standard == self._writer.is_standard):
            return False
        it = self._assignment_for(stay, f"{share.job_id:x}", "")
        extranonce1, frame = bytes.fromhex(it.terms.extranonce1_hex), messages.encode(share)
        if is_standard:
            size = it.job.template.extranonce_size - len(extranonce1) if it.job else 0
            self._tail = bytes([size]) + bytes(size)
        payload = frame[HEADER_SIZE:] + self._tail
        extranonce2 = payload[SUBMIT.size + 1 :]
        row, rejection = read_whole_version(
            it.job, extranonce1, extranonce2, share.version, share.ntime, share.nonce
        )
        before, after = acceptance_parts(it.terms.difficulty)
        if it.job and row and not self._recorder:
            job_id = payload[8:12]
            self._usual = _Usual(
                it, it.job, frame[:HEADER_SIZE], job_id, extranonce1, before, after
            )
        if self._recorder:
            self._recorder.heard_share(it.worker.name, payload, it.job)
        if rejection:
            self._context.queue.reject_next(rejection)
        self._asked += 1
        self._context.queue.add(it, payload, before + payload[:8] + after, row)
        return True

    def close_as_asked(self) -> None:
        if not self.is_closing:
            self._cause = None
            self.close()

    def close(self) -> None:
        if not self.is_closing:
            super().close()

    def dismiss(self, cause: str) -> None:
        if not self.is_closing:
            self._cause = cause
            self.send(self._writer.ending(cause))
            super().dismiss(cause)

    def freeze(self) -> None:
        """Its keys are not handed over, so it must connect anew."""
        self.dismiss("upgrade")

    def tick(self, elapsed: float) -> None:
        if not self.is_closing:
            super().tick(elapsed)

    def pause(self, reason: int) -> None:
        self._pauses |= reason
        if reason == Pause.CLOSING:
            self._usual = None
        else:
            self._outlet.pause_for(self, not self.is_closing)

    def resume(self, reason: int) -> None:
        self._pauses &= ~reason
        if not self._pauses:
            self._outlet.pause_for(self, False)

    def write_buffered(self, data: bytes) -> None:
        if self._recorder:
            self._recorder.said_frames(data)
        self._outlet.send(data)

    def _write(self, data: bytes) -> None:
        if not self.is_closing or self in self._context.connected:
            self.write_buffered(data)

    def _hang_up(self) -> None:
        del self._context.connected[self]
        self._outlet.end(self, self._cause)
        # The router may be in the middle of something for this miner.
        asyncio.get_running_loop().call_soon(self._leave)
        if self._transcript:
            self._transcript.close()

    def _encode(self, response: wire.Response) -> bytes:
        if self._recorder:
            self._recorder.said(response)
        if type(response) is wire.Refusal:
            self._refuse(error_code(response.code, response.text))
        return self._writer.write(response)

    def _forget_assignment(self) -> None:
        super()._forget_assignment()
        self._usual = None

    def _refuse(self, reason: str) -> None:
        self.send(self._writer.ending(reason))
        self.close_as_asked()

    def _why_too_narrow(self) -> str | None:
        slot, opening = self.session.slot, self._opening
        wanted = opening.min_extranonce_size if type(opening) is messages.OpenExtendedChannel else 0
        if slot and wanted > slot.extranonce2_size:
            size = slot.extranonce2_size
            return f"it wants {wanted} bytes of extranonce, and extranonce2_size is {size}"
        return None

    def _respect(self, max_target: int) -> None:
        difficulty = math.nextafter(self._context.rules.chain.difficulty(max_target), math.inf)
        self.session.difficulty.require(difficulty if max_target < EASIEST_TARGET else 0)

    def _difficulty_for(self, hashrate: float) -> float | None:
        rules = self._context.rules
        work = hashrate * rules.config.port.share_interval / rules.chain.hashes(1)
        return power_of_two(work) if 0 < work < math.inf else None
