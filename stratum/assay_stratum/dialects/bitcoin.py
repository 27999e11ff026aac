"""Stratum as Bitcoin and its descendants speak it. Every other dialect says how it differs."""

import os
from binascii import hexlify
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from math import inf
from types import MappingProxyType
from typing import Any, NamedTuple

from assay_kernels import Algorithm
from assay_kernels.layouts import BITCOIN, DIGEST_SIZE, HEADER_SIZE
from assay_stratum import fields
from assay_stratum import server_events as wire
from assay_stratum.dialects.requests import (
    LONGEST_AGENT,
    first_two,
    read_authorize,
    read_configure,
    read_suggestion,
)
from assay_stratum.difficulty import difficulty_of
from assay_stratum.errors import MalformedError
from assay_stratum.fields import hex_bytes, hex_number
from assay_stratum.firmware import Firmware
from assay_stratum.job import LONGEST_COINBASE, MOST_BRANCHES, Job, Work, field_hex, swap_words
from assay_stratum.known_firmware import firmware_of
from assay_stratum.messages import (
    AGENT,
    Message,
    Submit,
    encode,
    notification,
    refusal,
    reply,
    request,
)
from assay_stratum.outbox import Pace
from assay_stratum.text import printable

_NOTIFY_FIELDS = ("job_id", "prevhash", "coinb1", "coinb2", "branches", "version", "nbits", "ntime")

_SUBSCRIBED = (
    b'{"id":%b,"result":[[["mining.set_difficulty","%b"],["mining.notify","%b"]],"%b",%d],'
    b'"error":null}\n'
)

Extranonce = tuple[bytes, int]
"""Extranonce1, and the size of extranonce2."""

Reader = Callable[[Message], wire.Request]
Writer = Callable[[Any], bytes]


class Choices(NamedTuple):
    """What a miner has chosen, and is to submit."""

    extranonce2: bytes
    ntime: int
    nonce: int
    version_bits: str | None = None
    proof: bytes = b""


class Dialect:
    firmware = Firmware("bitcoin")
    """What its miners need, unless their agent shows otherwise. It has the dialect's name."""
    layout = BITCOIN
    """Of the fields in a submit."""
    login_methods: tuple[str, ...] = ("mining.authorize",)
    """Their second parameter is a password."""
    submit_methods: tuple[str, ...] = ("mining.submit",)
    answers: Mapping[str, object] = MappingProxyType(
        {
            "mining.get_transactions": (),
            "mining.multi_version": False,
            "mining.ping": "pong",
            "client.get_version": AGENT,
        }
    )
    """The methods of miners' that always have the same answer."""
    has_usual_submit = True
    """Whether `read_submit` in C knows its form."""
    is_spoken_to_pools = True
    """Whether Assay tries it on a pool that did not understand those before it."""
    subscribes = True
    """If not, the login is the whole handshake."""
    has_notices = True
    """Whether miners put up with `client.show_message` and `client.reconnect`."""
    first_extranonce: Extranonce = (b"", 0)
    """What holds until a pool says otherwise."""
    wanted_jobs = 1
    """How many should stay open at once."""
    has_fleeting_jobs = False
    """Whether a job says nothing that the next does not, so that one may be skipped."""
    job_gap = 0.0
    """The seconds that must lie between two jobs to one miner."""
    job_has_target = False
    """Whether a job's line may depend on the miner's difficulty."""
    forgives_wrong_job = False
    """Whether its pools take a share that is good for another job than the one that it names."""
    takes_earlier_time = False
    sets_target = False
    """Whether its pools give a target, and never a difficulty."""
    takes_every_block = True
    """Whether pools take a block that misses their own difficulty."""
    job_id_base = 16
    refusal_result: bool | None = None
    ping = "mining.ping"
    ping_seconds = inf
    """How often its pools must be pinged."""
    is_polled = False
    """Whether a ping asks for work. It is then needed only until the pool pushes a job."""
    pace = Pace()
    """What its pools can take of one connection."""

    @property
    def name(self) -> str:
        return self.firmware.dialect

    # Jobs and submits, in both directions.

    def read_job(self, params: Sequence[Any], algorithm: Algorithm) -> Job:
        job_id, prevhash, coinb1, coinb2, branches, version, nbits, ntime = fields.of_notify(
            params, _NOTIFY_FIELDS
        )
        if not isinstance(branches, list) or len(branches) > MOST_BRANCHES:
            raise MalformedError(f"branches must be a list of at most {MOST_BRANCHES} hashes")
        layout = algorithm.layout
        job = Job(
            job_id,
            hex_bytes("prevhash", prevhash, DIGEST_SIZE),
            hex_bytes("coinb1", coinb1),
            hex_bytes("coinb2", coinb2),
            _read_branches(*map(str, branches)),
            hex_number("version", version),
            hex_number("nbits", nbits),
            hex_number("ntime", ntime, layout.field_size, layout.field_order),
            clean=fields.flag(params, len(_NOTIFY_FIELDS)),
        )
        if len(job.coinb1) + len(job.coinb2) > LONGEST_COINBASE:
            raise MalformedError(f"coinb1 and coinb2 are longer than {LONGEST_COINBASE} bytes")
        return job

    def job_params(self, job: Job, algorithm: Algorithm, target: int) -> list[Any]:
        return [
            job.id,
            job.prevhash.hex(),
            job.coinb1.hex(),
            job.coinb2.hex(),
            [*_in_hex(job.branches)],
            job.version_hex(algorithm.layout),
            f"{job.nbits:08x}",
            field_hex(job.ntime, algorithm.layout),
            job.clean,
        ]

    def blank_header(self, job: Job, algorithm: Algorithm) -> bytes:
        header = bytearray(HEADER_SIZE)
        header[algorithm.layout.previous] = swap_words(job.prevhash)
        header[algorithm.layout.bits] = job.nbits.to_bytes(4, "little")
        return bytes(header)

    def read_submit(self, params: Sequence[Any]) -> Submit:
        return Submit.from_params(params)

    def row_of(
        self,
        submit: Submit,
        job: Job,
        extranonce1: bytes,
        extranonce2_size: int,
        version_mask: int = 0,
    ) -> bytes:
        """The share as `Template` takes it. Raises `MalformedError`."""
        size, order = self.layout.field_size, self.layout.field_order
        extranonce = extranonce1 + hex_bytes("extranonce2", submit.extranonce2, extranonce2_size)
        ntime = hex_number("ntime", submit.ntime, size, order).to_bytes(size, order)
        nonce = hex_number("nonce", submit.nonce, size, order).to_bytes(size, order)
        if not self.layout.version_size:
            return extranonce + ntime + nonce
        version = job.version
        if submit.version_bits is not None:
            version = version & ~version_mask | hex_number("version_bits", submit.version_bits)
        return extranonce + version.to_bytes(4) + ntime + nonce

    def other_name_of(self, job: Job) -> str | None:
        """By which a submit may name the job, in place of its id."""
        return None

    def submit_params(self, submit: Submit) -> list[str]:
        return submit.params()

    def submit_of(self, user: str, work: Work, found: Choices, algorithm: Algorithm) -> Submit:
        ntime, nonce = (field_hex(it, algorithm.layout) for it in (found.ntime, found.nonce))
        return Submit(user, work.job.id, found.extranonce2.hex(), ntime, nonce, found.version_bits)

    def extranonce2_size_of(self, submit: Submit, extranonce1: bytes) -> int:
        """For a record that does not say what the pool asked for, any size that one might."""
        return min(len(submit.extranonce2) // 2, fields.LONGEST_EXTRANONCE)

    def made_up_work(self, outline: Job, algorithm: Algorithm, difficulty: float) -> Work:
        """For a demonstration. `outline` has the id, prevhash, nbits and ntime to use."""
        job = replace(
            outline,
            coinb1=b"Assay demo block " + outline.id.encode(),
            coinb2=b"pays nobody",
            branches=tuple(os.urandom(DIGEST_SIZE) for _ in range(3)),
            version=0x20000000,
        )
        return Work(job, b"", 8, difficulty)

    # The pool's role.

    def readers(self, algorithm: Algorithm) -> dict[str, Reader]:
        """By the method of a miner's request. Each may raise `MalformedError`."""

        def read_target(message: Message) -> wire.Suggest:
            target = hex_number("target", first_two(message)[0], size=32)
            return wire.Suggest(message.id, difficulty_of(target, algorithm.multiplier))

        return {
            **dict.fromkeys(
                self.answers, lambda it: wire.Query(it.id, self.answers[it.method or ""])
            ),
            "mining.submit": lambda it: wire.SubmitRequest(it.id, self.read_submit(it.arguments)),
            "mining.subscribe": self.read_subscribe,
            "mining.authorize": lambda it: read_authorize(it.id, *first_two(it)),
            "mining.configure": read_configure,
            "mining.extranonce.subscribe": lambda it: wire.FollowExtranonce(it.id),
            "mining.suggest_difficulty": read_suggestion,
            "mining.suggest_target": read_target,
        }

    def writers(self, algorithm: Algorithm) -> dict[type, Writer]:
        """By the type of a response."""

        def notice(method: str, *params: object) -> bytes:
            return notification(method, *params) if self.has_notices else b""

        return {
            wire.Reply: lambda it: reply(it.id, it.result),
            wire.Refusal: lambda it: refusal(it.id, it.code, it.text, self.refusal_result),
            wire.SubscribeReply: lambda it: self.subscribe_reply(
                it.id, (it.extranonce1, it.extranonce2_size)
            ),
            wire.Joined: lambda it: reply(it.id, True),
            wire.ConfigureReply: _configure_reply,
            wire.SetDifficulty: lambda it: self.difficulty_line(it.difficulty, algorithm),
            wire.SetVersionMask: lambda it: notification(
                "mining.set_version_mask", f"{it.mask:08x}"
            ),
            wire.SetExtranonce: lambda it: self.extranonce_line(
                (it.extranonce1, it.extranonce2_size)
            ),
            wire.Notify: lambda it: it.line,
            wire.CurrentWork: lambda it: reply(
                it.id, self.job_params(it.job, algorithm, it.target)
            ),
            wire.Reconnect: lambda _: notice("client.reconnect"),
            wire.ShowMessage: lambda it: notice("client.show_message", it.text),
        }

    def read_subscribe(self, message: Message) -> wire.Subscribe:
        agent, protocol = first_two(message)
        given = agent[:LONGEST_AGENT] if isinstance(agent, str) else ""
        return wire.Subscribe(message.id, *_introduction(given, self.firmware_for(protocol)))

    def firmware_for(self, protocol: object) -> Firmware:
        """What a miner needs that has this after the agent in its subscription."""
        return self.firmware

    def subscribe_reply(self, request_id: object, extranonce: Extranonce) -> bytes:
        first = hexlify(extranonce[0])
        return _SUBSCRIBED % (encode(request_id), first, first, first, extranonce[1])

    def extranonce_line(self, extranonce: Extranonce) -> bytes:
        return notification("mining.set_extranonce", extranonce[0].hex(), extranonce[1])

    def difficulty_line(self, difficulty: float, algorithm: Algorithm) -> bytes:
        return _difficulty_line(difficulty)

    def job_line(self, job: Job, algorithm: Algorithm, target: int) -> bytes:
        return notification("mining.notify", *self.job_params(job, algorithm, target))

    # The miner's role.

    def agent_for(self, algorithm: Algorithm) -> str:
        return AGENT

    def subscription(self, agent: str) -> list[Any]:
        return [agent]

    def is_subscribed_by(self, result: object) -> bool:
        return isinstance(result, list) and len(result) >= 3

    def chosen_by(self, subscribe_result: object) -> "Dialect":
        """The one in which the pool goes on."""
        return self

    def read_subscribe_result(self, result: Any) -> Extranonce:
        return self.read_extranonce(*result[1:3])

    def read_extranonce(self, extranonce1: object, size: object = None) -> Extranonce:
        return fields.extranonce(extranonce1, size)

    def target_in(self, notify: Sequence[Any]) -> int | None:
        """The share's, if a job brings its own."""
        return None

    def from_pool(self, message: Message, algorithm: Algorithm) -> Message:
        """The same under the method that Bitcoin has for it."""
        return message

    def request_line(self, request_id: int, method: str, params: list[Any], user: str) -> bytes:
        """`method` is Bitcoin's."""
        return request(request_id, method, params)


@lru_cache(maxsize=256)
def _introduction(agent: str, usual: Firmware) -> tuple[str, Firmware]:
    """A farm's miners run a few kinds of firmware, and need not each keep a copy of the name."""
    return (shown := printable(agent)), firmware_of(shown, usual)


def _configure_reply(response: wire.ConfigureReply) -> bytes:
    request = response.request
    result: dict[str, object] = dict.fromkeys(request.extensions, False)
    if response.version_mask:
        result |= {"version-rolling": True, "version-rolling.mask": f"{response.version_mask:08x}"}
    if response.takes_minimum_difficulty:
        result["minimum-difficulty"] = True
    if request.follows_extranonce:
        result["subscribe-extranonce"] = True
    return reply(request.id, result)


@lru_cache(maxsize=16)
def _read_branches(*texts: str) -> tuple[bytes, ...]:
    """Thousands of connections to one pool may bring the same ones, and then share them."""
    return tuple(hex_bytes("branch", text, DIGEST_SIZE) for text in texts)


@lru_cache(maxsize=16)
def _in_hex(branches: tuple[bytes, ...]) -> tuple[str, ...]:
    return tuple(branch.hex() for branch in branches)


@lru_cache(maxsize=256)
def _difficulty_line(difficulty: float) -> bytes:
    is_whole = float(difficulty).is_integer() and difficulty < 2**53
    return notification("mining.set_difficulty", int(difficulty) if is_whole else difficulty)
