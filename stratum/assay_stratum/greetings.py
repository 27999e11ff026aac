"""Tells from a peer's first bytes that it speaks the other version of stratum."""

import re

GREETING_SIZE = 64
ANSWER_SIZE = 234

# A handshake is random bytes, so its first alone would be a brace once in 256 times.
_opens_json = re.compile(rb'\s*\{\s*"(id|method|params|result|error|jsonrpc)"').match


def is_v1(data: bytes) -> bool:
    return _opens_json(data) is not None


def is_v2_greeting(data: bytes) -> bool:
    return len(data) == GREETING_SIZE and _is_noise(data)


def is_v2_answer(data: bytes) -> bool:
    return len(data) == ANSWER_SIZE and _is_noise(data)


def _is_noise(data: bytes) -> bool:
    return not (data.isascii() or is_v1(data))
