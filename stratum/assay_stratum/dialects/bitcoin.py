"""Stratum as Bitcoin and its descendants speak it. Every other dialect says how it differs."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from math import inf
from types import MappingProxyType
from typing import Any, NamedTuple

from assay_kernels import Algorithm
from assay_kernels.layouts import DIGEST_SIZE, HEADER_SIZE
from assay_stratum import fields
from assay_stratum.errors import MalformedError
from assay_stratum.fields import hex_bytes, hex_number
from assay_stratum.job import LONGEST_COINBASE, MOST_BRANCHES, Job, Work, field_hex, swap_words
from assay_stratum.messages import AGENT, Message, Submit, notification, reply, request
from assay_stratum.server_events import Subscribe

# Bitmain's firmware casts the difficulty to an integer, and at 0 it submits nothing more.
_WHOLE_DIFFICULTY_AGENTS = ("bmminer", "antminer")
_NOTIFY_FIELDS = ("job_id", "prevhash", "coinb1", "coinb2", "branches", "version", "nbits", "ntime")

Extranonce = tuple[bytes, int]
"""Extranonce1, and the size of extranonce2."""


class Found(NamedTuple):
    """What a miner has chosen, and is to submit."""

    extranonce2: bytes
    ntime: int
    nonce: int
    version_bits: str | None = None
    proof: bytes = b""


class Dialect:
    name = ""
    """Empty if all miners are sent the same line for a job."""
    agents: tuple[str, ...] = ()
    """Parts of the user agents, in lower case, by which this dialect is chosen."""
    answers: Mapping[str, object] = MappingProxyType({})
    """Further methods of miners' that always have the same answer."""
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
    longest_prefix = 0
    """With no coinbase: the longest extranonce1 that a proxy may make by adding to a pool's."""
    wanted_jobs = 1
    """How many should stay open at once."""
    has_fleeting_jobs = False
    """Whether a job says nothing that the next does not, so that one may be skipped."""
    takes_earlier_time = False
    sets_target = False
    """Whether its pools give a target, and never a difficulty."""
    takes_every_block = True
    """Whether pools take a block that misses their own difficulty."""
    job_id_base = 16
    refusal_result: bool | None = None
    ping = "mining.ping"
    keepalive_seconds = inf
    """A pool is pinged if it has been sent nothing for this long."""
    most_open_submits = inf
    """Any more wait for the pool's answers."""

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
            tuple(hex_bytes("branch", branch, DIGEST_SIZE) for branch in branches),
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
            [branch.hex() for branch in job.branches],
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

    def submit_params(self, submit: Submit) -> list[str]:
        return submit.params()

    def submit_of(self, user: str, work: Work, found: Found, algorithm: Algorithm) -> Submit:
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

    def read_subscribe(self, request_id: object, agent: str) -> Subscribe:
        needs_whole_difficulty = agent.lower().startswith(_WHOLE_DIFFICULTY_AGENTS)
        return Subscribe(request_id, agent, needs_whole_difficulty, self.name)

    def subscribe_reply(self, request_id: object, extranonce: Extranonce) -> bytes:
        extranonce1 = extranonce[0].hex()
        subscriptions = (("mining.set_difficulty", extranonce1), ("mining.notify", extranonce1))
        return reply(request_id, (subscriptions, extranonce1, extranonce[1]))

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
def _difficulty_line(difficulty: float) -> bytes:
    is_whole = float(difficulty).is_integer() and difficulty < 2**53
    return notification("mining.set_difficulty", int(difficulty) if is_whole else difficulty)
