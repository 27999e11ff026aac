"""Answers whatever a miner sends, other than a submit in its usual form."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from hmac import compare_digest
from typing import TYPE_CHECKING, Any

from assay_proxy.config.settings import PortSettings
from assay_stratum import MalformedError, Submit, difficulty_of, fields
from assay_stratum.client import AGENT, Login
from assay_stratum.errors import Code
from assay_stratum.messages import Message, reply
from assay_stratum.text import printable

if TYPE_CHECKING:
    from assay_proxy.miner import Miner

# A rejected share counts as one error. A working miner never sends a bad request.
BAD_REQUEST_ERRORS = 25
# A payout address and a rig's name take about 110 characters.
LONGEST_WORKER_NAME = 256
LONGEST_AGENT = 100
# Names on one connection; another proxy may log each of its miners in.
MOST_LOGINS = 1024

# A farm's miners run a few kinds of firmware, and need not each keep a copy of the name.
_shared_agent = lru_cache(maxsize=256)(printable)


class NoUpstreamYet(Exception):
    """The request is to be read again once there is an upstream to answer it from."""


class _RefusedError(Exception):
    def __init__(self, code: Code, text: str) -> None:
        super().__init__(text)
        self.code = code


def respond(miner: Miner, message: Message) -> None:
    if message.method == "mining.submit":
        miner.submit(message.id, Submit.from_params(message.arguments))
        return
    miner.charge(1)
    # Replies to our notifications, and ESP-Miner's answer to a ping.
    if message.method in (None, "pong"):
        if message.method is None and message.params is not None:
            raise MalformedError("method is missing")
        return
    handler = _HANDLERS.get(message.method or "")
    if handler is None:
        # bfgminer announces its capabilities before it subscribes, as a notification.
        if message.id is not None:
            miner.refuse(message.id, Code.OTHER, f"unknown method {printable(message.method, 40)}")
        return
    try:
        result = handler(miner, *[*message.arguments, None, None][:2])
    except _RefusedError as error:
        miner.refuse(message.id, error.code, str(error))
        return
    # bfgminer sends its hints as notifications, and has no use for an answer.
    if message.id is not None or handler not in (_suggest_difficulty, _suggest_target):
        miner.send(reply(message.id, result))
    miner.begin()


def why_not_mining(miner: Miner) -> tuple[Code, str]:
    if miner.seat is None:
        return Code.NOT_SUBSCRIBED, "not subscribed"
    if miner.worker is None:
        return Code.UNAUTHORIZED, "unauthorized worker"
    return Code.STALE, "job not found"


def _subscribe(miner: Miner, agent: object, _resume_id: object) -> object:
    seat = miner.seat or miner.port.seat(miner)
    if seat is None:
        raise NoUpstreamYet
    miner.agent = _shared_agent(agent[:LONGEST_AGENT]) if isinstance(agent, str) else ""
    for worker in miner.workers.values():
        worker.agent = miner.agent
    extranonce1 = seat.extranonce1.hex()
    subscriptions = [["mining.set_difficulty", extranonce1], ["mining.notify", extranonce1]]
    return [subscriptions, extranonce1, seat.extranonce2_size]


def _authorize(miner: Miner, name: object, password: object) -> bool:
    if not isinstance(name, str) or len(name) > LONGEST_WORKER_NAME:
        raise MalformedError(f"worker must be a string of at most {LONGEST_WORKER_NAME} characters")
    password = password if isinstance(password, str) else ""
    port = miner.port
    parts = [part.strip() for part in re.split("[,;]", password)]
    if not _may_mine(name, [password, *parts], port.settings):
        raise _RefusedError(Code.UNAUTHORIZED, "unknown worker or wrong password")
    if name not in miner.workers:
        if len(miner.workers) >= MOST_LOGINS:
            raise _RefusedError(Code.UNAUTHORIZED, f"over {MOST_LOGINS} workers on one connection")
        worker = miner.workers[name] = port.workers.join(name, port.limits.workers)
        worker.agent = miner.agent
        if miner.tap:
            miner.tap.logged_in(name)
    if miner.worker is None:
        miner.worker = miner.workers[name]
        miner.login = Login(name, password) if port.settings.unsplit else None
    for key, _, value in (part.lower().partition("=") for part in parts):
        with suppress(MalformedError):
            if key == "d":
                miner.difficulty.pin(fields.positive_number(key, value))
            elif key == "md":
                miner.difficulty.floor = fields.positive_number(key, value)
    return True


def _may_mine(name: str, passwords: list[str], port: PortSettings) -> bool:
    if port.allow_workers and not any(fnmatchcase(name, each) for each in port.allow_workers):
        return False
    if port.miner_password is None:
        return True
    secret = port.miner_password.reveal.encode()
    return any(compare_digest(password.encode(), secret) for password in passwords)


def _configure(miner: Miner, extensions: object, options: object) -> object:
    if not isinstance(extensions, list) or not all(isinstance(name, str) for name in extensions):
        raise MalformedError("extensions must be a list of names")
    if not isinstance(options := options or {}, dict):
        raise MalformedError("the extensions' options must be an object")
    result: dict[str, object] = dict.fromkeys(extensions, False)
    if "version-rolling" in result:
        wanted = options.get("version-rolling.mask", "ffffffff")
        if mask := _grant_mask(miner, fields.hex_number("version-rolling.mask", wanted)):
            result |= {"version-rolling": True, "version-rolling.mask": f"{mask:08x}"}
    if "minimum-difficulty" in result:
        with suppress(MalformedError):
            floor = fields.positive_number("value", options.get("minimum-difficulty.value"))
            miner.difficulty.floor = floor
            result["minimum-difficulty"] = miner.port.settings.difficulty is None
    if "subscribe-extranonce" in result:
        result["subscribe-extranonce"] = miner.follows_extranonce = True
    return result


def _grant_mask(miner: Miner, wanted: int) -> int:
    offered = miner.port.version_mask_for(miner)
    if offered is None:
        raise NoUpstreamYet
    miner.version_mask = wanted & offered
    miner.wanted_mask = wanted if miner.version_mask else 0
    if miner.terms:
        miner.terms.version_mask = miner.version_mask
    return miner.version_mask


def _follow_extranonce(miner: Miner, *_: object) -> bool:
    miner.follows_extranonce = True
    return True


def _suggest_difficulty(miner: Miner, difficulty: object, _: object) -> bool:
    # ESP-Miner sends 0 when its owner has set no preference.
    if difficulty != 0:
        miner.difficulty.suggest(fields.positive_number("difficulty", difficulty))
    return True


def _suggest_target(miner: Miner, target: object, _: object) -> bool:
    value = fields.hex_number("target", target, size=32)
    miner.difficulty.suggest(difficulty_of(value, miner.port.algorithm.multiplier))
    return True


_HANDLERS: dict[str, Callable[[Miner, Any, Any], object]] = {
    "mining.subscribe": _subscribe,
    "mining.authorize": _authorize,
    "mining.configure": _configure,
    "mining.extranonce.subscribe": _follow_extranonce,
    "mining.suggest_difficulty": _suggest_difficulty,
    "mining.suggest_target": _suggest_target,
    "mining.get_transactions": lambda *_: [],
    "mining.multi_version": lambda *_: False,
    "mining.ping": lambda *_: "pong",
    "client.get_version": lambda *_: AGENT,
}
