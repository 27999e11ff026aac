"""The server's side of Stratum V1: a miner's lines to requests, and responses to lines.

Each firmware's oddities end in its dialect. Code behind the codec sees one clean type for each
request.
"""

import re
import struct
from binascii import hexlify
from collections.abc import Callable
from typing import Literal

from msgspec import Raw, Struct, json

from assay_kernels import Algorithm
from assay_stratum import messages
from assay_stratum._submits import read_submit
from assay_stratum.dialects import dialects_of
from assay_stratum.dialects.bitcoin import Reader
from assay_stratum.errors import Code, MalformedError
from assay_stratum.firmware import Firmware
from assay_stratum.job import Job
from assay_stratum.known_firmware import firmware_of
from assay_stratum.messages import Message, Submit, notification
from assay_stratum.server_events import (
    BadRequest,
    Configure,
    FollowExtranonce,
    Ignored,
    Notify,
    Request,
    Response,
    Subscribe,
)
from assay_stratum.text import printable

__all__ = ["ServerCodec", "read_submit", "submit_pattern"]

HIDDEN = "***"

# A farm's rigs open with the very same lines, so these are read only once.
_GREETINGS = (Subscribe, Configure, FollowExtranonce)
_MOST_GREETINGS, _LONGEST_GREETING = 256, 256

_PATTERN = struct.Struct("=6I4B")
_acceptance = messages.ACCEPTED.__mod__
_LARGEST_WORD = 2**32 - 1
_needs_escapes = re.compile(rb'["\\\x00-\x1f]').search


class _PlainSubmit(Struct, gc=False, forbid_unknown_fields=True):
    id: int
    method: Literal["mining.submit"]
    params: list[str]
    jsonrpc: str = ""


_decode_plain_submit = json.Decoder(_PlainSubmit).decode


class ServerCodec:
    """Implements `Codec`, in all of a chain's dialects."""

    def __init__(self, algorithm: Algorithm) -> None:
        self._algorithm = algorithm
        dialects = dialects_of(algorithm)
        self._usual = dialects[0]
        self.usual_firmware = self._usual.firmware
        self._dialects = {it.name: it for it in dialects}
        self._writers = {it.name: it.writers(algorithm) for it in dialects}
        self._readers: dict[str | None, Reader] = {}
        for dialect in reversed(dialects):
            self._readers.update(dialect.readers(algorithm).items())
        self._greetings: dict[bytes, Request] = {}
        self._login_methods = {method for it in dialects for method in it.login_methods}

    def read(self, line: bytes) -> Request:
        if len(line) <= _LONGEST_GREETING and (known := self._greetings.get(line)):
            return known
        request_id = None
        try:
            message = messages.decode(line)
            request_id = message.id
            request = self.request_in(message)
        except MalformedError as error:
            return BadRequest(request_id, str(error))
        if type(request) in _GREETINGS and len(line) <= _LONGEST_GREETING:
            if len(self._greetings) >= _MOST_GREETINGS:
                self._greetings.clear()
            self._greetings[line] = request
        return request

    def read_plain_submit(self, line: bytes) -> tuple[bytes, Submit] | None:
        """A quicker `read` for the commonest line, with its id encoded. None for any other."""
        try:
            request = _decode_plain_submit(line)
            return b"%d" % request.id, self._usual.read_submit(request.params)
        except (MalformedError, *messages.UNDECODABLE):
            return None

    def request_in(self, message: Message) -> Request:
        """Raises `MalformedError`."""
        request_id, method = message.id, message.method
        if reader := self._readers.get(method):
            return reader(message)
        if method is None and message.params is not None:
            raise MalformedError("method is missing")
        # These are replies to our notifications, ESP-Miner's answer to a ping, and notifications
        # such as the capabilities that bfgminer announces before it subscribes.
        if method in (None, "pong") or request_id is None:
            return Ignored()
        raise MalformedError(f"unknown method {printable(method, 40)}")

    def write(self, response: Response, dialect: str) -> bytes:
        return self._writers[dialect][type(response)](response)

    def firmware_of(self, dialect: str, agent: str) -> Firmware:
        """Of a miner that is already being spoken to in that dialect."""
        known = firmware_of(agent, self.usual_firmware)
        return known if known.dialect == dialect else self._dialects[dialect].firmware

    def without_password(self, line: bytes) -> bytes:
        """A miner's line, with nothing left of it that might be a password."""
        try:
            message = messages.decode(line)
        except MalformedError:
            return f"(an unreadable line of {len(line)} bytes)".encode()
        match message.method, message.params:
            case method, [str(worker), *_] if method in self._login_methods:
                params = [worker, HIDDEN]
            case method, _ if method in self._readers and method not in self._login_methods:
                return line
            case _:
                params = [HIDDEN] if message.params else []
        rig = {"worker": message.worker} if isinstance(message.worker, str) else {}
        return messages.encode(
            {"id": message.id, "method": message.method, "params": params, **rig}
        )

    def acceptances(self, encoded_ids: list[bytes]) -> list[bytes]:
        return list(map(_acceptance, encoded_ids))

    def encode_id(self, request_id: object) -> bytes:
        """As `read_submit` gives it."""
        return messages.encode(request_id)

    def rejection(self, encoded_id: bytes, code: Code, text: str) -> bytes:
        return messages.refusal(Raw(encoded_id), code, text, self._usual.refusal_result)

    def notify(self, job: Job, dialect: str, target: int) -> Notify:
        return Notify(self._dialects[dialect].job_line(job, self._algorithm, target))

    def notifier(self, job: Job) -> Callable[[bytes, bytes], Notify]:
        """Gives the job with any coinb1 and coinb2, much faster than `notify` would."""
        job_id, prevhash, _, _, *rest = job.params(self._algorithm)
        line = notification("mining.notify", job_id, prevhash, "|", *rest)
        head, _, tail = line.rpartition(b"|")
        return lambda coinb1, coinb2: Notify(
            b"".join((head, hexlify(coinb1), b'","', hexlify(coinb2), tail))
        )


def submit_pattern(
    worker: str,
    job: Job,
    extranonce1: bytes,
    extranonce2_size: int,
    *,
    granted_bits: int,
    rollable_bits: int,
    times: range,
    longest_line: int,
) -> bytes:
    """What `read_submit` is to expect. It is empty if no submit could take that short cut."""
    name, job_id = worker.encode(), job.id.encode()
    if max(len(name), len(job_id)) > 255 or _needs_escapes(name + job_id):
        return b""
    numbers = _PATTERN.pack(
        min(longest_line, _LARGEST_WORD),
        job.version,
        granted_bits,
        rollable_bits,
        times[0],
        min(times[-1], _LARGEST_WORD),
        len(name),
        len(job_id),
        len(extranonce1),
        extranonce2_size,
    )
    return numbers + name + job_id + extranonce1
