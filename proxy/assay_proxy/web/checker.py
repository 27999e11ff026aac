"""The process behind POST /api/v1/validate.

Reading a batch is seconds of Python. In a thread it would hold the GIL against miners, so it has
a process of its own, which ends when the daemon closes its input.
"""

import os
import struct
import sys
from codecs import BOM_UTF8
from http import HTTPStatus
from io import BytesIO
from itertools import islice

import msgspec

from assay_kernels import DeviceError
from assay_stratum.messages import UNDECODABLE
from assay_stratum.text import printable
from assay_validator.recorded import Checker

# Each message is one of these heads, and then a body of the size that it gives.
REQUEST_HEAD = struct.Struct("!I")
REPLY_HEAD = struct.Struct("!HI")  # The HTTP status comes first.

# In one request: about a second of the dearest algorithm.
MOST_SHARES = 10_000
# Where cores are scarce, miners come first.
NICENESS = 10

_FORM = "send JSON Lines or a JSON array of shares, in UTF-8 (with curl, use --data-binary)"


def judge(body: bytes, device: str) -> tuple[HTTPStatus, bytes]:
    """The verdicts, as an array if `body` is one and otherwise as lines; or why there are none."""
    body = body.removeprefix(BOM_UTF8).lstrip()
    is_array = body.startswith(b"[")
    try:
        records = msgspec.json.decode(body, type=list[msgspec.Raw]) if is_array else BytesIO(body)
    except UNDECODABLE as error:
        return HTTPStatus.BAD_REQUEST, f"{printable(error)}; {_FORM}".encode()
    lines = list(islice(filter(bytes.strip, map(bytes, records)), MOST_SHARES + 1))
    if len(lines) > MOST_SHARES:
        return HTTPStatus.REQUEST_ENTITY_TOO_LARGE, b"a request may hold %d shares" % MOST_SHARES
    try:
        results = list(Checker(device).check(lines))
    except DeviceError as error:
        return HTTPStatus.SERVICE_UNAVAILABLE, printable(error).encode()
    if results and all(result.unreadable for result in results):
        return HTTPStatus.BAD_REQUEST, f"record 1: {printable(results[0].detail)}; {_FORM}".encode()
    encoder = msgspec.json.Encoder()
    return HTTPStatus.OK, encoder.encode(results) if is_array else encoder.encode_lines(results)


def serve(device: str) -> None:
    os.nice(NICENESS)
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a GPU driver prints must not land among the replies.
    while head := requests.read(REQUEST_HEAD.size):
        status, reply = judge(requests.read(*REQUEST_HEAD.unpack(head)), device)
        replies.write(REPLY_HEAD.pack(status, len(reply)) + reply)
        replies.flush()
