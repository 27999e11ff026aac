"""The process behind POST /api/v1/validate.

Reading a batch is seconds of Python. In a thread it would hold the GIL against miners, so it has
a process of its own, which ends when the daemon closes its channel. A request comes as pieces of
its body and then None, and is answered with a status and a body.
"""

import asyncio
import os
from codecs import BOM_UTF8
from contextlib import suppress
from http import HTTPStatus
from io import BytesIO
from itertools import islice

import msgspec

from assay_kernels import DeviceError
from assay_proxy.channel import Channel
from assay_stratum.messages import UNDECODABLE
from assay_stratum.text import printable
from assay_validator.recorded import Checker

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
    with suppress(EOFError):
        asyncio.run(_answer_requests(device))


async def _answer_requests(device: str) -> None:
    channel = await Channel.to_parent()
    while True:
        pieces = []
        while (piece := await channel.receive()) is not None:
            pieces.append(piece)
        channel.send(judge(b"".join(pieces), device))
