"""A V2 connection after its handshake: it decrypts frames, and hands them to its channels."""

import asyncio
from collections.abc import Callable
from itertools import count
from socket import socket

from assay_proxy.downstream.admission import faded
from assay_proxy.downstream.connection import Connection
from assay_proxy.downstream.miner import BAD_REQUEST_ERRORS, MinerContext
from assay_proxy.downstream.output import NO_CARRIER, Output, Pause
from assay_proxy.downstream.recording import TranscriptFolder
from assay_proxy.downstream.v2.channel import Channel
from assay_proxy.shares.diagnosis.logins import Mismatch
from assay_stratum.dialects.requests import LONGEST_AGENT
from assay_stratum.errors import MalformedError
from assay_stratum.text import printable
from assay_stratum.v2 import messages
from assay_stratum.v2.frames import FrameReader, FrameWriter
from assay_stratum.v2.noise import SessionKeys
from assay_stratum.v2.server import Opening, check_setup

# Opening a channel counts as this many errors, which bounds how often it can be done.
OPENING_ERRORS = 5


class V2Connection(Connection):
    """Implements `SharedSocket` and `Sealer`."""

    __slots__ = (
        "_address",
        "_agent",
        "_channel_ids",
        "_channels",
        "_deadline",
        "_errors",
        "_errors_at",
        "_has_spoken",
        "_pausing",
        "_reader",
        "_transcripts",
        "_unused",
        "output",
        "seal",
    )

    def __init__(
        self,
        context: MinerContext,
        address: str,
        client: socket,
        keys: SessionKeys,
        transcripts: TranscriptFolder,
        unused: dict["V2Connection", None],
    ) -> None:
        """It is in `unused` while it has no channel."""
        super().__init__(context)
        self.output = Output(self, client)
        self._address = address
        self._transcripts = transcripts
        self._unused = unused
        self._reader = FrameReader(keys.receiving, context.rules.config.limits.line_bytes)
        self.seal = FrameWriter(keys.sending).seal
        self._channels: dict[bytes, Channel] = {}
        """By their ids as they stand in a message."""
        self._channel_ids = count(1)
        self._pausing: set[Channel] = set()
        self._agent: str | None = None
        """None until the connection is set up."""
        self._has_spoken = False
        self._errors = context.admission.errors_of(address)
        self._errors_at = context.world.clock.monotonic()
        self._deadline: asyncio.TimerHandle | None = None

    @property
    def is_closing(self) -> bool:
        return bool(self._pauses & Pause.CLOSING)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._await_a_channel()

    def connection_lost(self, error: Exception | None) -> None:
        if error and not self.is_closing:
            self._note_hang_up()
        super().connection_lost(error)
        self.output.carrier, self.output.direct = NO_CARRIER, None
        self._set_deadline(None)
        self._unused.pop(self, None)
        for channel in list(self._channels.values()):
            channel.miner.close()
        self._context.admission.leave(self._address, self._errors)

    def eof_received(self) -> bool:
        self._note_hang_up()
        self.close()
        return True

    def close(self) -> None:
        """Read no more, and hang up once every channel's shares have been answered."""
        if self.is_closing:
            return
        self.pause(Pause.CLOSING)
        self._set_deadline(None)
        for channel in list(self._channels.values()):
            channel.miner.close()
        if not self._channels:
            self.hang_up()

    def data_received(self, data: bytes) -> None:
        self._has_spoken = True
        channels = self._channels
        try:
            for header, payload in self._reader.feed(data):
                channel = channels.get(payload[:4])
                # Nearly every frame is a share, and much like the one before.
                if not (channel and channel.take_usual_share(header, payload)):
                    self._hear(messages.decode(header, payload), channel)
                    if self.is_closing:
                        return
        except MalformedError as error:
            self.dismiss("bad-frame", detail=str(error))

    def _hear(self, message: messages.Message | None, channel: Channel | None) -> None:
        match message:
            case messages.SetupConnection() if self._agent is None:
                self._set_up(message)
            case _ if self._agent is None:
                raise MalformedError("the first message is not SetupConnection")
            case messages.SubmitStandard() | messages.SubmitExtended():
                if not (channel and channel.take_share(message)):
                    ids = (message.channel_id, message.sequence_number)
                    self._refuse(messages.SubmitError(*ids, "invalid-channel-id"))
            case messages.OpenStandardChannel() | messages.OpenExtendedChannel():
                self._open(message)
            case messages.UpdateChannel() if channel:
                channel.update(message)
            case messages.UpdateChannel(channel_id):
                self._refuse(messages.UpdateChannelError(channel_id, "invalid-channel-id"))
            case messages.CloseChannel() if channel:
                channel.close_as_asked()
            case _:
                self._charge(1)

    def _set_up(self, setup: messages.SetupConnection) -> None:
        answer = check_setup(setup, can_roll=not self._context.routes.upstreams.forbid_rolling)
        self.send_frames(messages.encode(answer))
        if isinstance(answer, messages.SetupConnectionError):
            self.dismiss("bad-opening", detail=answer.error_code)
        parts = filter(None, (setup.vendor, setup.hardware_version, setup.firmware))
        self._agent = printable("/".join(parts)[:LONGEST_AGENT])

    def _open(self, opening: Opening) -> None:
        context = self._context
        if not self._admit_channel():
            self._refuse(messages.OpenChannelError(opening.request_id, "too-many-channels"))
            return
        transcript = self._transcripts.writer(context.lines)
        number = next(self._channel_ids)
        channel = Channel(context, self._address, self, number, opening, transcript)
        self._channels[channel.key] = channel
        self._unused.pop(self, None)
        self._set_deadline(None)
        channel.open(opening, self._agent or "")
        self._charge(OPENING_ERRORS)

    def _admit_channel(self) -> bool:
        """Each costs as much as a connection, and counts as one. The first is its socket."""
        admission, limits = self._context.admission, self._context.rules.config.limits
        if not self._channels:
            return True
        if len(self._channels) >= limits.channels or not admission.take_socket():
            return False
        if admission.enter(self._address):
            admission.give_back_socket()
            return False
        return True

    def end_channel(self, channel: Channel, cause: str | None) -> None:
        del self._channels[channel.key]
        self.pause_for(channel, False)
        self._context.admission.carry_over(self._address, channel.miner.errors)
        if self._channels:
            self._context.admission.leave(self._address)
            if cause == "errors":
                self.close()
        elif self.is_closing:
            self.hang_up()
        elif cause is None:
            self._await_a_channel()
        else:
            # Some firmware ignores CloseChannel, and would mine on for nothing.
            self.close()

    def _await_a_channel(self) -> None:
        self._unused[self] = None
        seconds = self._context.rules.config.limits.handshake_seconds
        self._set_deadline(lambda: self.dismiss("handshake-timeout"), seconds)

    def _set_deadline(self, action: Callable[[], None] | None, seconds: float = 0) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = action and asyncio.get_running_loop().call_later(seconds, action)

    def send_frames(self, frames: bytes) -> None:
        if (held := self._context.cork.held) is None:
            self.output.write(self.seal(frames))
        else:
            held[self] = held.get(self, b"") + frames

    def hang_up(self) -> None:
        if (held := self._context.cork.held) and self in held:
            self.output.write(self.seal(held.pop(self)))
        super().hang_up()

    def pause_for(self, channel: Channel, is_paused: bool) -> None:
        if is_paused:
            self._pausing.add(channel)
            self.pause(Pause.OVERLOADED)
        else:
            self._pausing.discard(channel)
            if not self._pausing:
                self.resume(Pause.OVERLOADED)

    def _note_hang_up(self) -> None:
        if not self._has_spoken:
            self._context.on_mismatch(Mismatch.DISTRUSTS, self._address)

    def _refuse(self, refusal: messages.Message) -> None:
        self.send_frames(messages.encode(refusal))
        self._charge(BAD_REQUEST_ERRORS)

    def _charge(self, errors: float) -> None:
        """For what is no one channel's doing. Each channel counts its own rejected shares."""
        now = self._context.world.clock.monotonic()
        self._errors = faded(self._errors, now - self._errors_at) + errors
        self._errors_at = now
        if self._errors > self._context.rules.config.limits.errors_to_close:
            self.dismiss("errors")
            self._context.admission.strike(self._address)

    def dismiss(self, cause: str, **details: str) -> None:
        if not self.is_closing:
            self._context.disconnects.count(cause, self._address, **details)
            self.close()
