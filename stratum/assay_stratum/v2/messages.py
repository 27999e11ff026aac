"""The messages of V2's mining protocol, with the fields in the order of the wire."""

from io import BytesIO
from typing import get_type_hints

from msgspec import Struct
from msgspec.structs import astuple

from assay_stratum.errors import MalformedError
from assay_stratum.v2.fields import (
    F32,
    U8,
    U16,
    U32,
    U64,
    AddedU32,
    Bool,
    Bytes32,
    Bytes64K,
    Encoding,
    Hash,
    Hashes,
    Ids,
    OptionalU32,
    Target,
    Text,
)

MINING_PROTOCOL = 0
VERSION = 2
# These are a client's flags, and the last is a server's.
REQUIRES_WORK_SELECTION = 1 << 1
REQUIRES_VERSION_ROLLING = 1 << 2
REQUIRES_FIXED_VERSION = 1 << 0

_FOR_A_CHANNEL = 0x8000


class Message(Struct, gc=False):
    pass


class SetupConnection(Message):
    protocol: U8
    min_version: U16
    max_version: U16
    flags: U32
    endpoint_host: Text
    endpoint_port: U16
    vendor: Text
    hardware_version: Text
    firmware: Text
    device_id: Text


class SetupConnectionSuccess(Message):
    used_version: U16
    flags: U32


class SetupConnectionError(Message):
    flags: U32
    error_code: Text


class Reconnect(Message):
    new_host: Text
    new_port: U16


class OpenStandardChannel(Message):
    request_id: U32
    user_identity: Text
    nominal_hashrate: F32
    max_target: Target


class OpenStandardChannelSuccess(Message):
    request_id: U32
    channel_id: U32
    target: Target
    extranonce_prefix: Bytes32
    group_channel_id: U32


class OpenChannelError(Message):
    request_id: U32
    error_code: Text


class OpenExtendedChannel(Message):
    request_id: U32
    user_identity: Text
    nominal_hashrate: F32
    max_target: Target
    min_extranonce_size: U16


class OpenExtendedChannelSuccess(Message):
    request_id: U32
    channel_id: U32
    target: Target
    extranonce_size: U16
    extranonce_prefix: Bytes32
    group_channel_id: AddedU32


class NewJob(Message):
    channel_id: U32
    job_id: U32
    min_ntime: OptionalU32
    version: U32
    merkle_root: Hash


class UpdateChannel(Message):
    channel_id: U32
    nominal_hashrate: F32
    max_target: Target


class UpdateChannelError(Message):
    channel_id: U32
    error_code: Text


class CloseChannel(Message):
    channel_id: U32
    reason_code: Text


class SetExtranoncePrefix(Message):
    channel_id: U32
    extranonce_prefix: Bytes32


class SubmitStandard(Message):
    channel_id: U32
    sequence_number: U32
    job_id: U32
    nonce: U32
    ntime: U32
    version: U32


class SubmitExtended(Message):
    channel_id: U32
    sequence_number: U32
    job_id: U32
    nonce: U32
    ntime: U32
    version: U32
    extranonce: Bytes32


class SubmitSuccess(Message):
    channel_id: U32
    last_sequence_number: U32
    accepted_count: U32
    shares_sum: U64


class SubmitError(Message):
    channel_id: U32
    sequence_number: U32
    error_code: Text


class NewExtendedJob(Message):
    channel_id: U32
    job_id: U32
    min_ntime: OptionalU32
    version: U32
    version_rolling_allowed: Bool
    merkle_path: Hashes
    coinbase_prefix: Bytes64K
    coinbase_suffix: Bytes64K


class SetNewPrevHash(Message):
    channel_id: U32
    job_id: U32
    prev_hash: Hash
    min_ntime: U32
    nbits: U32


class SetTarget(Message):
    channel_id: U32
    target: Target


class SetGroupChannel(Message):
    group_channel_id: U32
    channel_ids: Ids


TYPES: dict[int, type[Message]] = {
    0x00: SetupConnection,
    0x01: SetupConnectionSuccess,
    0x02: SetupConnectionError,
    0x04: Reconnect,
    0x10: OpenStandardChannel,
    0x11: OpenStandardChannelSuccess,
    0x12: OpenChannelError,
    0x13: OpenExtendedChannel,
    0x14: OpenExtendedChannelSuccess,
    0x15: NewJob,
    0x16: UpdateChannel,
    0x17: UpdateChannelError,
    0x18: CloseChannel,
    0x19: SetExtranoncePrefix,
    0x1A: SubmitStandard,
    0x1B: SubmitExtended,
    0x1C: SubmitSuccess,
    0x1D: SubmitError,
    0x1F: NewExtendedJob,
    0x20: SetNewPrevHash,
    0x21: SetTarget,
    0x25: SetGroupChannel,
}


def _encodings(kind: type[Message]) -> dict[str, Encoding]:
    hints = get_type_hints(kind, include_extras=True)
    return {name: hints[name].__metadata__[0] for name in kind.__struct_fields__}


def _opening(number: int, kind: type[Message]) -> bytes:
    extension = _FOR_A_CHANNEL if kind.__struct_fields__[0] == "channel_id" else 0
    return extension.to_bytes(2, "little") + bytes([number])


_ENCODINGS = {kind: _encodings(kind) for kind in TYPES.values()}
OPENINGS = {kind: _opening(number, kind) for number, kind in TYPES.items()}
"""A header, but for the length."""


def encode(message: Message) -> bytes:
    """As a plain frame."""
    encodings = _ENCODINGS[type(message)].values()
    fields = zip(encodings, astuple(message), strict=True)
    return frame(type(message), b"".join([encoding.write(value) for encoding, value in fields]))


def frame(kind: type[Message], payload: bytes) -> bytes:
    return OPENINGS[kind] + len(payload).to_bytes(3, "little") + payload


def decode(header: bytes, payload: bytes) -> Message | None:
    """None for an extension or a type that is not known. Raises `MalformedError`.

    The channel bit is not looked at, since the specification once had it wrong. What follows the
    last field belongs to extensions, and is passed over.
    """
    is_extension = int.from_bytes(header[:2], "little") & ~_FOR_A_CHANNEL
    if is_extension or (kind := TYPES.get(header[2])) is None:
        return None
    stream, values = BytesIO(payload), []
    for name, encoding in _ENCODINGS[kind].items():
        try:
            values.append(encoding.read(stream))
        except MalformedError as error:
            raise MalformedError(f"{name} of {kind.__name__} {error}") from None
    return kind(*values)
