"""The miner's side of a V2 connection, over one extended channel. It reports what V1's does."""

import struct
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from assay_kernels import Algorithm
from assay_stratum import greetings
from assay_stratum.address import PoolAddress
from assay_stratum.client import Login
from assay_stratum.difficulty import EASIEST_TARGET, expected_hashes
from assay_stratum.errors import (
    DialectError,
    LoginError,
    MalformedError,
    PoolError,
    RefusedFlagError,
)
from assay_stratum.events import Answer, Event, Excuse, NameAnswer, Redirect, Refused, Subscribed
from assay_stratum.framing import LONGEST_POOL_LINE
from assay_stratum.job import Work
from assay_stratum.messages import AGENT, NO_REASON, Submit
from assay_stratum.text import printable
from assay_stratum.v2 import messages, noise
from assay_stratum.v2.acknowledgements import Acknowledgements
from assay_stratum.v2.certificates import KeyPair
from assay_stratum.v2.frames import FrameReader, FrameWriter
from assay_stratum.v2.messages import Message
from assay_stratum.v2.pool_jobs import PoolJobs

# A pool may keep this many shares unanswered for any time, to fill a batch.
LARGEST_BATCH = 100
# They are asked for in turn. The first leaves a proxy room for many miners and for a salt.
EXTRANONCE_SIZES = (8, 6, 4, 2)
LONGEST_EXTRANONCE = 32
# The hashrate is measured over at least this many shares and seconds, and the pool is told
# if it has changed by this factor.
RATE_SHARES, RATE_SECONDS, RATE_CHANGE = 30, 1.0, 2.0

_LARGEST_F32 = 3e38


class _Share(NamedTuple):
    tag: Any
    job_id: str
    is_doubtful: bool


class Client:
    """One connection's state. `report` and `send` are called from within its methods."""

    can_ping = False
    unanswered_extra = None

    def __init__(
        self,
        algorithm: Algorithm,
        send: Callable[[bytes], object],
        report: Callable[[Event], object],
        *,
        address: PoolAddress,
        version_mask: int,
        requires_rolling: bool = False,
        hashrate: float,
        clock: Callable[[], float] = time.time,
        ephemeral: KeyPair | None = None,
    ) -> None:
        """It opens the handshake. `hashrate` is a guess, for the pool's first target.

        Blitzpool allows version rolling only to a client that `requires_rolling`.
        """
        self._flags = messages.REQUIRES_VERSION_ROLLING if requires_rolling else 0
        self._algorithm = algorithm
        self._send_bytes = send
        self._report = report
        self._address = address
        self._version_mask = version_mask
        self._hashrate = hashrate
        self._clock = clock
        self._ephemeral = ephemeral or KeyPair()
        self._answer = b""
        self._frames: tuple[FrameReader, FrameWriter] | None = None
        self._login: Login | None = None
        self._is_set_up = False
        self._sizes = list(EXTRANONCE_SIZES)
        self._channel_id = 0
        self._group_id = 0
        self._jobs: PoolJobs | None = None
        self._shares: Acknowledgements[_Share] = Acknowledgements()
        self._measured_since = 0.0
        self._measured_work = 0.0
        self._measured_count = 0
        send(self._ephemeral.encoded)

    @property
    def work(self) -> Work | None:
        return self._jobs.work if self._jobs else None

    @property
    def subscribed(self) -> bool:
        return self._jobs is not None

    @property
    def is_understood(self) -> bool:
        return self._is_set_up

    @property
    def open_submits(self) -> int:
        return len(self._shares)

    @property
    def unanswered_submits(self) -> int:
        """Those whose answer is due, which the last few never are."""
        return max(len(self._shares) - LARGEST_BATCH, 0)

    @property
    def awaits_answer(self) -> bool:
        return self.unanswered_submits > 0

    def save(self) -> None:
        """A connection's keys stay in this program."""

    def ping(self) -> None:
        """V2 has no message for it."""

    def log_in(self, login: Login) -> None:
        self._login = login
        if self._is_set_up:
            self._open_channel()

    def add_name(self, login: Login) -> None:
        self._report(NameAnswer(login.user, "a Stratum V2 channel has one name"))

    def submit(self, submit: Submit, tag: object = None, *, doubtful: bool = False) -> None:
        work = self._jobs.by_id.get(submit.job_id) if self._jobs else None
        if work is None:
            self._report(Answer(tag, False, text="stale: the job is gone", excuse=Excuse.LATE))
            return
        version = work.job.version
        try:
            if submit.version_bits is not None:
                version = version & ~work.version_mask | int(submit.version_bits, 16)
            fields = (int(submit.job_id), int(submit.nonce, 16), int(submit.ntime, 16), version)
            share = messages.SubmitExtended(0, 0, *fields, bytes.fromhex(submit.extranonce2))
            messages.encode(share)
        except (ValueError, struct.error):
            self._report(Answer(tag, False, text="malformed: V2 has no form for this share"))
            return
        share.channel_id = self._channel_id
        share.sequence_number = self._shares.add(_Share(tag, submit.job_id, doubtful))
        self._send(share)
        self._measure(work.difficulty)

    def abandon_submits(self, keep: int = 0) -> None:
        self._settle(*self._shares.abandon(keep))

    def receive(self, data: bytes) -> None:
        """Raises `PoolError` when the connection is of no more use."""
        try:
            if self._frames is None:
                data = self._shake_hands(data)
            for header, payload in self._frames[0].feed(data) if self._frames else ():
                self._hear(messages.decode(header, payload))
        except MalformedError as error:
            raise PoolError(f"the pool's {error}") from None

    def _shake_hands(self, data: bytes) -> bytes:
        """Returns what follows the pool's answer."""
        address, self._answer = self._address, self._answer + data
        if greetings.is_v1(self._answer):
            raise DialectError.v1_pool("it answers in Stratum V1")
        if len(self._answer) < greetings.ANSWER_SIZE:
            return b""
        assert address.authority
        keys = noise.conclude(self._answer, self._ephemeral, address.authority, self._clock())
        self._frames = FrameReader(keys.receiving, LONGEST_POOL_LINE), FrameWriter(keys.sending)
        versions = (messages.MINING_PROTOCOL, messages.VERSION, messages.VERSION)
        self._send(
            messages.SetupConnection(
                *versions, self._flags, address.host, address.port, AGENT, "", "", ""
            )
        )
        return self._answer[greetings.ANSWER_SIZE :]

    def _send(self, message: Message) -> None:
        assert self._frames
        self._send_bytes(self._frames[1].seal(messages.encode(message)))

    def _open_channel(self) -> None:
        if self._login:
            terms = (self._login.user, self._hashrate, EASIEST_TARGET, self._sizes.pop(0))
            self._send(messages.OpenExtendedChannel(len(self._sizes), *terms))

    def _hear(self, message: Message | None) -> None:
        match message:
            case messages.SetupConnectionSuccess() if not self._is_set_up:
                self._is_set_up = True
                if message.flags & messages.REQUIRES_FIXED_VERSION:
                    self._version_mask = 0
                self._open_channel()
            case messages.SetupConnectionError():
                kind = RefusedFlagError if self._flags else PoolError
                raise kind(f"the pool refused the connection: {printable(message.error_code)}")
            case messages.Reconnect(host, port):
                self._report(Redirect(host or None, port or None, 0))
            case _ if self._jobs:
                self._hear_on_channel(message, self._jobs)
            case messages.OpenChannelError(_, reason) if "extranonce" in reason and self._sizes:
                self._open_channel()
            case messages.OpenChannelError(_, reason):
                raise LoginError(printable(reason or NO_REASON))
            case messages.OpenExtendedChannelSuccess():
                if not 0 < message.extranonce_size <= LONGEST_EXTRANONCE:
                    raise MalformedError(f"extranonce_size is not 1 to {LONGEST_EXTRANONCE}")
                self._channel_id = message.channel_id
                self._group_id = message.group_channel_id
                self._jobs = PoolJobs(self._algorithm, message, self._version_mask)
                self._report(Subscribed(message.extranonce_prefix, message.extranonce_size))

    def _hear_on_channel(self, message: Message | None, jobs: PoolJobs) -> None:
        if getattr(message, "channel_id", self._channel_id) not in (
            self._channel_id,
            self._group_id,
        ):
            return
        match message:
            case messages.SubmitSuccess(_, last, count):
                self._settle(*self._shares.accept(last, count))
            case messages.SubmitError():
                self._hear_refusal(message, jobs)
            case messages.NewExtendedJob() if work := jobs.add(message):
                self._report(work)
            case messages.SetNewPrevHash():
                self._report(jobs.move_to(message))
            case messages.SetTarget(_, target):
                jobs.set_target(target)
            case messages.SetExtranoncePrefix(_, prefix):
                jobs.set_prefix(prefix)
            case messages.SetGroupChannel(group_id, members) if self._channel_id in members:
                self._group_id = group_id
            case messages.UpdateChannelError(_, reason):
                self._report(Refused("UpdateChannel", printable(reason)))
            case messages.CloseChannel(_, reason):
                raise PoolError(f"the pool closed the channel: {printable(reason or NO_REASON)}")

    def _hear_refusal(self, refusal: messages.SubmitError, jobs: PoolJobs) -> None:
        share, accepted = self._shares.refuse(refusal.sequence_number)
        if share:
            excuse = (
                Excuse.DOUBTFUL if share.is_doubtful else jobs.excuse_for_rejecting(share.job_id)
            )
            text = printable(refusal.error_code or NO_REASON)
            self._report(Answer(share.tag, False, None, text, excuse, jobs.change))
            if excuse is Excuse.NEW_TERMS:
                self._report(jobs.raise_job_difficulty())
        self._settle(accepted, [])

    def _settle(self, accepted: list[_Share], unanswered: list[_Share]) -> None:
        for share in accepted:
            self._report(Answer(share.tag, True))
        for share in unanswered:
            self._report(Answer(share.tag, None, text="no answer"))

    def _measure(self, difficulty: float) -> None:
        now = self._clock()
        if not self._measured_count:
            self._measured_since = now
            self._measured_work = 0.0
        self._measured_count += 1
        self._measured_work += difficulty
        seconds = now - self._measured_since
        if self._measured_count < RATE_SHARES or seconds < RATE_SECONDS:
            return
        self._measured_count = 0
        rate = expected_hashes(self._measured_work, self._algorithm.multiplier) / seconds
        if not 1 / RATE_CHANGE < rate / self._hashrate < RATE_CHANGE:
            self._hashrate = min(rate, _LARGEST_F32)
            self._send(messages.UpdateChannel(self._channel_id, self._hashrate, EASIEST_TARGET))
