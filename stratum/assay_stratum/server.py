"""The server's side of Stratum V1: a miner's lines to requests, and responses to lines.

Each firmware's oddities end here. Code behind the codec sees one clean type for each request.
"""

import re
import struct
from binascii import hexlify
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

from msgspec import Raw
from msgspec.structs import replace

from assay_kernels import Algorithm
from assay_stratum import fields, messages
from assay_stratum._submits import read_submit
from assay_stratum.dialects import Dialect, dialects_of
from assay_stratum.difficulty import difficulty_of
from assay_stratum.errors import Code, MalformedError
from assay_stratum.job import Job
from assay_stratum.messages import AGENT, Message, notification, reply
from assay_stratum.server_events import (
    Authorize,
    BadRequest,
    Configure,
    ConfigureReply,
    CurrentWork,
    FollowExtranonce,
    GetWork,
    Ignored,
    Notify,
    Query,
    Reconnect,
    Refusal,
    Reply,
    Request,
    Response,
    SetDifficulty,
    SetExtranonce,
    SetVersionMask,
    ShowMessage,
    SubmitRequest,
    Subscribe,
    SubscribeReply,
    Suggest,
)
from assay_stratum.text import printable

__all__ = ["ServerCodec", "read_authorize", "read_submit", "submit_pattern"]

# A payout address and a rig's name take about 110 characters.
LONGEST_WORKER_NAME = 256
LONGEST_AGENT = 100

_ANSWERS = {
    "mining.get_transactions": (),
    "mining.multi_version": False,
    "mining.ping": "pong",
    "client.get_version": AGENT,
}
_PATTERN = struct.Struct("=6I4B")
_LARGEST_WORD = 2**32 - 1
_split_password = re.compile("[,;]").split
_needs_escapes = re.compile(rb'["\\\x00-\x1f]').search


class ServerCodec:
    """Implements `Codec`. It has no state, so one serves every miner of a port."""

    def __init__(self, algorithm: Algorithm) -> None:
        self._algorithm = algorithm
        dialects = dialects_of(algorithm)
        self._usual = dialects[0]
        self._dialects = {"": self._usual} | {it.name: it for it in dialects}
        self._writers = {name: _writers_for(it, algorithm) for name, it in self._dialects.items()}
        # A farm's miners run a few kinds of firmware, and need not each keep a copy of the name.
        self._subscription_of = lru_cache(256)(partial(_read_subscribe, dialects))
        self._answers = {**_ANSWERS, **self._usual.answers}
        self._by_login = next((it for it in dialects if not it.subscribes), None)

    def read(self, line: bytes) -> Request:
        request_id = None
        try:
            message = messages.decode(line)
            request_id = message.id
            return self.request_in(message)
        except MalformedError as error:
            return BadRequest(request_id, str(error))

    def request_in(self, message: Message) -> Request:
        """Raises `MalformedError`."""
        request_id, method = message.id, message.method
        if method == "mining.submit":
            return SubmitRequest(request_id, self._usual.read_submit(message.arguments))
        if method == "mining.subscribe":
            agent = [*message.arguments, None][0]
            name = agent[:LONGEST_AGENT] if isinstance(agent, str) else ""
            return replace(self._subscription_of(name), id=request_id)
        if self._by_login and (request := _read_eth_proxy(message, self._by_login)):
            return request
        if reader := _READERS.get(method):
            arguments = [*message.arguments, None, None]
            return reader(request_id, arguments[0], arguments[1])
        if method == "mining.suggest_target":
            target = fields.hex_number("target", [*message.arguments, None][0], size=32)
            return Suggest(request_id, difficulty_of(target, self._algorithm.multiplier))
        if method in self._answers:
            return Query(request_id, self._answers[method])
        if method is None and message.params is not None:
            raise MalformedError("method is missing")
        # These are replies to our notifications, ESP-Miner's answer to a ping, and notifications
        # such as the capabilities that bfgminer announces before it subscribes.
        if method in (None, "pong") or request_id is None:
            return Ignored()
        raise MalformedError(f"unknown method {printable(method, 40)}")

    def write(self, response: Response, dialect: str = "") -> bytes:
        return self._writers[dialect][type(response)](response)

    def acceptances(self, encoded_ids: list[bytes]) -> list[bytes]:
        return [messages.ACCEPTED % request_id for request_id in encoded_ids]

    def encode_id(self, request_id: object) -> bytes:
        """As `read_submit` gives it."""
        return messages.encode(request_id)

    def rejection(self, encoded_id: bytes, code: Code, text: str) -> bytes:
        return messages.refusal(Raw(encoded_id), code, text, self._usual.refusal_result)

    def notify(self, job: Job, dialect: str = "", target: int = 0) -> Notify:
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
    ntime_roll: int,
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
        job.ntime,
        min(job.ntime + ntime_roll, _LARGEST_WORD),
        len(name),
        len(job_id),
        len(extranonce1),
        extranonce2_size,
    )
    return numbers + name + job_id + extranonce1


def _read_subscribe(dialects: Sequence[Dialect], agent: str) -> Subscribe:
    name = printable(agent)
    known = (it for it in dialects if any(part in name.lower() for part in it.agents))
    return next(known, dialects[0]).read_subscribe(None, name)


def _read_eth_proxy(message: Message, dialect: Dialect) -> Request | None:
    match message.method:
        case "eth_submitWork":
            return SubmitRequest(message.id, dialect.read_submit(message.arguments))
        case "eth_getWork":
            return GetWork(message.id)
        case "eth_submitLogin":
            login, password = [*message.arguments, None, None][:2]
            if isinstance(login, str) and isinstance(message.worker, str) and "." not in login:
                login = f"{login}.{message.worker}" if message.worker else login
            request = read_authorize(message.id, login, password)
            request.subscription = dialect.read_subscribe(None, "")
            return request
    return None


def read_authorize(request_id: object, worker: object, password: object) -> Authorize:
    if not isinstance(worker, str) or len(worker) > LONGEST_WORKER_NAME:
        raise MalformedError(f"worker must be a string of at most {LONGEST_WORKER_NAME} characters")
    text = password if isinstance(password, str) else ""
    request = Authorize(request_id, worker, text, list(map(str.strip, _split_password(text))))
    for part in request.password_parts if "=" in text else ():
        key, _, value = part.lower().partition("=")
        if key == "d":
            request.fixed_difficulty = _number_or_none(value) or request.fixed_difficulty
        elif key == "md":
            request.minimum_difficulty = _number_or_none(value) or request.minimum_difficulty
    return request


def _read_configure(request_id: object, extensions: object, options: object) -> Configure:
    if not isinstance(extensions, list) or not all(isinstance(name, str) for name in extensions):
        raise MalformedError("extensions must be a list of names")
    if not isinstance(options := options or {}, dict):
        raise MalformedError("the extensions' options must be an object")
    request = Configure(request_id, extensions)
    if "version-rolling" in extensions:
        wanted = options.get("version-rolling.mask", "ffffffff")
        request.version_mask = fields.hex_number("version-rolling.mask", wanted)
    if "minimum-difficulty" in extensions:
        request.minimum_difficulty = _number_or_none(options.get("minimum-difficulty.value"))
    request.follows_extranonce = "subscribe-extranonce" in extensions
    return request


def _read_suggestion(request_id: object, difficulty: object, _: object) -> Suggest:
    # ESP-Miner sends 0 when its owner has set no preference.
    if difficulty == 0:
        return Suggest(request_id, None)
    return Suggest(request_id, fields.positive_number("difficulty", difficulty))


def _number_or_none(value: object) -> float | None:
    try:
        return fields.positive_number("difficulty", value)
    except MalformedError:
        return None


def _write_configure_reply(response: ConfigureReply) -> bytes:
    request = response.request
    result: dict[str, object] = dict.fromkeys(request.extensions, False)
    if response.version_mask:
        result |= {"version-rolling": True, "version-rolling.mask": f"{response.version_mask:08x}"}
    if response.takes_minimum_difficulty:
        result["minimum-difficulty"] = True
    if request.follows_extranonce:
        result["subscribe-extranonce"] = True
    return reply(request.id, result)


def _writers_for(dialect: Dialect, algorithm: Algorithm) -> dict[type, Callable[[Any], bytes]]:
    def notice(method: str, *params: object) -> bytes:
        return notification(method, *params) if dialect.has_notices else b""

    return {
        Reply: lambda it: reply(it.id, it.result),
        Refusal: lambda it: messages.refusal(it.id, it.code, it.text, dialect.refusal_result),
        SubscribeReply: lambda it: dialect.subscribe_reply(
            it.id, (it.extranonce1, it.extranonce2_size)
        ),
        ConfigureReply: _write_configure_reply,
        SetDifficulty: lambda it: dialect.difficulty_line(it.difficulty, algorithm),
        SetVersionMask: lambda it: notification("mining.set_version_mask", f"{it.mask:08x}"),
        SetExtranonce: lambda it: dialect.extranonce_line((it.extranonce1, it.extranonce2_size)),
        Notify: lambda it: it.line,
        CurrentWork: lambda it: reply(it.id, dialect.job_params(it.job, algorithm, it.target)),
        Reconnect: lambda _: notice("client.reconnect"),
        ShowMessage: lambda it: notice("client.show_message", it.text),
    }


_READERS: dict[str | None, Callable[[object, object, object], Request]] = {
    "mining.authorize": read_authorize,
    "mining.configure": _read_configure,
    "mining.extranonce.subscribe": lambda request_id, _, __: FollowExtranonce(request_id),
    "mining.suggest_difficulty": _read_suggestion,
}
