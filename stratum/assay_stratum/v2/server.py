"""The server's side of V2: a channel's messages as the requests and responses of any dialect."""

import re
import struct
from collections.abc import Callable
from dataclasses import replace

from assay_kernels import Algorithm
from assay_stratum import server_events as wire
from assay_stratum.dialects.requests import read_authorize
from assay_stratum.difficulty import target_of
from assay_stratum.errors import Code
from assay_stratum.job import WIDEST_VERSION_MASK, Job, swap_words
from assay_stratum.known_firmware import v2_firmware
from assay_stratum.messages import Submit
from assay_stratum.v2 import messages
from assay_stratum.v2.messages import OpenExtendedChannel, OpenStandardChannel, encode

SUBMIT = struct.Struct("<6I")
"""A share's channel, sequence number, job, nonce, ntime and version. An extranonce may follow."""
# No message is ever sent to a group, but each channel must name one.
GROUP_ID = 0

_SUCCESS_HEADER = encode(messages.SubmitSuccess(0, 0, 0, 0))[:6]
_split_identity = re.compile("[,;]").split
_ERROR_CODES = {
    Code.STALE: "stale-share",
    Code.DUPLICATE: "duplicate-share",
    Code.LOW_DIFFICULTY: "difficulty-too-low",
    Code.UNAUTHORIZED: "unknown-user",
}

Opening = OpenStandardChannel | OpenExtendedChannel


class ShareCodec:
    """Implements `Codec`. A share is a `SubmitExtended`'s payload, and its id is its acceptance."""

    def read(self, line: bytes) -> wire.SubmitRequest:
        """In V1's words, for diagnosis and recordings. A verdict needs only `row_of`."""
        _, sequence_number, job_id, nonce, ntime, version = SUBMIT.unpack_from(line)
        extranonce, bits = line[SUBMIT.size + 1 :].hex(), version & WIDEST_VERSION_MASK
        numbers = (f"{ntime:08x}", f"{nonce:08x}", f"{bits:08x}" if bits else None)
        return wire.SubmitRequest(sequence_number, Submit("", f"{job_id:x}", extranonce, *numbers))

    def acceptances(self, encoded_ids: list[bytes]) -> list[bytes]:
        return encoded_ids.copy()

    def rejection(self, encoded_id: bytes, code: Code, text: str) -> bytes:
        channel_id, sequence_number = struct.unpack_from("<II", encoded_id, len(_SUCCESS_HEADER))
        return encode(messages.SubmitError(channel_id, sequence_number, error_code(code, text)))

    def notify(self, job: Job, dialect: str, target: int) -> wire.NewJob:
        return wire.NewJob(job)

    def notifier(self, job: Job) -> Callable[[bytes, bytes], wire.NewJob]:
        return lambda coinb1, coinb2: wire.NewJob(replace(job, coinb1=coinb1, coinb2=coinb2))


def row_of(share: bytes, extranonce1: bytes) -> bytes:
    """A `SubmitExtended`'s payload as `Template` takes it."""
    # Backwards, the nonce, ntime and version are as a row has them.
    return extranonce1 + share[25:] + share[23:11:-1]


def read_opening(opening: Opening, agent: str, difficulty: float | None) -> wire.Join:
    """`difficulty` is what suits its nominal hashrate."""
    # V2 has no password, so what would be one may follow the name.
    worker, *options = _split_identity(opening.user_identity, 1)
    login = read_authorize(opening.request_id, worker, "".join(options))
    least = opening.min_extranonce_size if type(opening) is OpenExtendedChannel else None
    firmware = v2_firmware(agent, least)
    return wire.Join(login, agent, firmware, WIDEST_VERSION_MASK, difficulty, least is None)


def acceptance_parts(difficulty: float) -> tuple[bytes, bytes]:
    """What stands before and after a share's first eight bytes, to make its acceptance."""
    return _SUCCESS_HEADER, struct.pack("<IQ", 1, min(round(difficulty), 2**64 - 1))


def error_code(code: Code, text: str) -> str:
    """It begins with the word that SRI uses, for programs, and goes on for people."""
    return f"{_ERROR_CODES.get(code, 'invalid-share')}: {text}"


def check_setup(setup: messages.SetupConnection, *, can_roll: bool) -> messages.Message:
    unsupported = messages.REQUIRES_WORK_SELECTION
    if not can_roll:
        unsupported |= messages.REQUIRES_VERSION_ROLLING
    if setup.protocol != messages.MINING_PROTOCOL:
        return messages.SetupConnectionError(0, "unsupported-protocol")
    if not setup.min_version <= messages.VERSION <= setup.max_version:
        return messages.SetupConnectionError(0, "protocol-version-mismatch")
    if setup.flags & unsupported:
        return messages.SetupConnectionError(unsupported, "unsupported-feature-flags")
    flags = 0 if can_roll else messages.REQUIRES_FIXED_VERSION
    return messages.SetupConnectionSuccess(messages.VERSION, flags)


class ChannelWriter:
    """Turns one session's responses into plain frames."""

    def __init__(self, algorithm: Algorithm, channel_id: int, opening: Opening) -> None:
        self.channel_id = channel_id
        self.is_standard = type(opening) is OpenStandardChannel
        self.is_open = False
        """The channel's success carries its target, and so waits for the first difficulty."""
        self._algorithm = algorithm
        self._request_id = opening.request_id
        self._extranonce1 = b""
        self._extranonce2_size = 0
        self._may_roll = False
        self._tip = (b"", 0)

    def write(self, response: wire.Response) -> bytes:
        """V2 has no form for some of them."""
        match response:
            case wire.NewJob(job):
                return self._job(job)
            case wire.SetDifficulty(difficulty):
                return self._target(target_of(difficulty, self._algorithm.multiplier))
            case wire.Joined(_, extranonce1, size, mask):
                self._extranonce1, self._extranonce2_size = extranonce1, size
                self._may_roll = bool(mask)
            case wire.SetExtranonce(extranonce1, size):
                self._extranonce1, self._extranonce2_size = extranonce1, size
            case wire.SetVersionMask(mask):
                self._may_roll = bool(mask)
            case wire.Refusal(_, Code.UNAUTHORIZED, text):
                return self.ending(error_code(Code.UNAUTHORIZED, text))
            case wire.Refusal(_, _, text):
                # Nothing else about an opening is refused.
                return self.ending(f"min-extranonce-size-too-large: {text}")
        return b""

    def ending(self, reason: str) -> bytes:
        if self.is_open:
            return encode(messages.CloseChannel(self.channel_id, reason))
        return encode(messages.OpenChannelError(self._request_id, reason))

    @property
    def _whole_extranonce(self) -> bytes:
        """Of a standard channel, whose miner varies only the header."""
        return self._extranonce1 + bytes(self._extranonce2_size)

    def _target(self, target: int) -> bytes:
        if self.is_open:
            return encode(messages.SetTarget(self.channel_id, target))
        self.is_open = True
        opening = (self._request_id, self.channel_id, target)
        if self.is_standard:
            prefix = self._whole_extranonce[:32]
            return encode(messages.OpenStandardChannelSuccess(*opening, prefix, GROUP_ID))
        extranonce = (self._extranonce2_size, self._extranonce1)
        return encode(messages.OpenExtendedChannelSuccess(*opening, *extranonce, GROUP_ID))

    def _job(self, job: Job) -> bytes:
        job_id, tip = int(job.id, 16), (job.prevhash, job.nbits)
        is_future, self._tip = job.clean or tip != self._tip, tip
        start = (self.channel_id, job_id, None if is_future else job.ntime, job.version)
        if self.is_standard:
            leaf = self._algorithm.coinbase_hash(job.coinb1 + self._whole_extranonce + job.coinb2)
            root = self._algorithm.layout.merkle_root(leaf, job.branches)
            frames = encode(messages.NewJob(*start, root))
        else:
            rest = (self._may_roll, job.branches, job.coinb1, job.coinb2)
            frames = encode(messages.NewExtendedJob(*start, *rest))
        if is_future:
            header = (swap_words(job.prevhash), job.ntime, job.nbits)
            frames += encode(messages.SetNewPrevHash(self.channel_id, job_id, *header))
        return frames
