"""What the validator is compared with. Run as a program, this serves a route that does nothing."""

import json
import sys
from array import array
from collections.abc import Iterable
from hashlib import sha256

import uvloop
from aiohttp import web


def hashlib_loop(lines: Iterable[bytes]) -> list[str]:
    """The least that a pool would write for sha256d. It checks no field and no target."""
    seen, answers = set(), []
    for line in lines:
        record = json.loads(line)
        _, prevhash, coinb1, coinb2, branches, version, nbits, *_ = record["notify"]
        _, _, extranonce2, ntime, nonce = record["submit"]
        root = _twice(bytes.fromhex(coinb1 + record["extranonce1"] + extranonce2 + coinb2))
        for branch in branches:
            root = _twice(root + bytes.fromhex(branch))
        words = array("I", bytes.fromhex(version + prevhash + ntime + nbits + nonce))
        words.byteswap()
        fields = words.tobytes()
        digest = _twice(fields[:36] + root + fields[36:])
        answers.append(json.dumps({"accepted": digest not in seen, "digest": digest.hex()}))
        seen.add(digest)
    return answers


def _twice(data: bytes) -> bytes:
    return sha256(sha256(data).digest()).digest()


async def _nothing(_: web.Request) -> web.Response:
    return web.Response(body=b'{"accepted":true}\n')


if __name__ == "__main__":
    app = web.Application()
    app.router.add_post("/api/v1/validate", _nothing)
    host, port = sys.argv[1].split(":")
    web.run_app(app, host=host, port=int(port), access_log=None, loop=uvloop.new_event_loop())
