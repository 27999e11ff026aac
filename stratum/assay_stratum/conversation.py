"""What a miner knows of one connection to a pool. It is told both sides' messages and sends none.

A live client and the replay of a log run through the same rules:

- Work is reported once the subscription and the login have both succeeded. What the pool pushes
  before that is kept.
- A new extranonce holds from the next job, and a new version mask at once.
- Pools disagree about a new difficulty. ckpool and DATUM apply it from the next job, whereas
  public-pool, miningcore and yiimp apply it to the job in hand. So the job in hand takes up a
  lower value and not a higher one, and no share is withheld that either kind would pay for.
  Once the pool rejects a share after raising its difficulty, the job takes up the higher one.

Matching submits with their answers is left to the caller.
"""

from collections import deque
from dataclasses import replace
from enum import Flag, auto
from typing import Any

from msgspec import Struct

from assay_kernels import Algorithm
from assay_stratum import fields
from assay_stratum.dialects import Dialect, dialect_of
from assay_stratum.difficulty import difficulty_for
from assay_stratum.errors import MalformedError
from assay_stratum.events import (
    Amended,
    DifficultyChange,
    Event,
    Excuse,
    Notice,
    Redirect,
    Refused,
    Subscribed,
)
from assay_stratum.job import Job, Work
from assay_stratum.messages import NO_REASON, Message, plain_id
from assay_stratum.text import printable

SUBSCRIBE = "mining.subscribe"
AUTHORIZE = "mining.authorize"
CONFIGURE = "mining.configure"
SUBMIT = "mining.submit"
# Requests that are remembered until their reply comes. Pools leave some unanswered for ever.
MOST_OPEN_REQUESTS = 16
# Hiding every `x` or `123` in a pool's text would garble it and protect nothing.
SHORTEST_SECRET = 4
# Where ten jobs come in a second, a share on any of these latest ones is not late.
FLEETING_JOBS_CURRENT = 20


class Handshake(Flag):
    """Which steps have succeeded. Miners take them in either order."""

    OPENED = 0
    SUBSCRIBED = auto()
    AUTHORIZED = auto()
    COMPLETE = SUBSCRIBED | AUTHORIZED


class ConversationState(Struct):
    """All that is needed to go on with a conversation whose handshake is complete."""

    work: Work
    difficulty: float | None
    extranonce: tuple[bytes, int]
    """These two hold from the next job."""


class Conversation:
    """`version_mask` limits what the pool can grant.

    To replay a log that may lack the login, start with `handshake=Handshake.AUTHORIZED`.
    """

    METHODS = frozenset(
        {
            "mining.notify",
            "mining.set_difficulty",
            "mining.set_extranonce",
            "mining.set_target",
            "mining.set_version_mask",
            "set_extranonce",
            "client.reconnect",
            "client.show_message",
        }
    )
    """Those of a pool's that `hear_pool` understands."""

    def __init__(
        self,
        algorithm: Algorithm,
        *,
        version_mask: int = 0xFFFFFFFF,
        handshake: Handshake = Handshake.OPENED,
        granted_mask: int = 0,
        dialect: Dialect | None = None,
    ) -> None:
        self.dialect = dialect or dialect_of(algorithm)
        self.handshake = handshake
        self.work: Work | None = None
        """The job in hand, as it was last reported."""
        self.difficulty: float | None = None
        """The latest that the pool has announced, which the next job will have."""
        self.change: DifficultyChange | None = None
        """The latest, until the second job after it, by when every pool has applied it."""
        self.version_mask = granted_mask
        self.secret = ""
        """The password, which is hidden wherever the pool quotes it."""
        self.algorithm = algorithm
        self._wanted_mask = version_mask
        self._requests: deque[tuple[object, str]] = deque(maxlen=MOST_OPEN_REQUESTS)
        self._extranonce = self.dialect.first_extranonce
        self._job: Job | None = None
        self._job_params: list[Any] | None = None
        self._current_ids: deque[str] = deque(
            maxlen=FLEETING_JOBS_CURRENT if self.dialect.has_fleeting_jobs else 1
        )
        self._job_difficulty: float | None = None
        self._has_changed_since_job = False
        self._terms_have_tightened = False
        """Since the job in hand came: a higher difficulty, or a mask that lacks some bit."""
        self._eased_from = 0.0
        """The difficulty that the job in hand came with, if a lower one has followed it."""

    @property
    def unanswered_methods(self) -> set[str]:
        return {method for _, method in self._requests}

    def awaits_reply(self, request_id: object) -> bool:
        return self._request_with(request_id) is not None

    def save(self) -> ConversationState | None:
        return (
            ConversationState(self.work, self.difficulty, self._extranonce) if self.work else None
        )

    def resume(self, saved: ConversationState, password: str) -> Work:
        """Returns the job in hand, which voids nothing this time."""
        self.handshake = Handshake.COMPLETE
        self.secret = password if len(password) >= SHORTEST_SECRET else ""
        self.difficulty = saved.difficulty
        self.version_mask = saved.work.version_mask
        self._extranonce = saved.extranonce
        self._job = replace(saved.work.job, clean=False)
        self._current_ids.append(self._job.id)
        self._job_difficulty = saved.work.difficulty
        self.work = replace(saved.work, job=self._job)
        return self.work

    def hear_miner(self, message: Message) -> None:
        if message.method not in (None, SUBMIT) and message.id is not None:
            self._requests.append((plain_id(message.id), str(message.method)))
        match message.params:
            case [_, str(password), *_] if message.method == AUTHORIZE:
                self.secret = password if len(password) >= SHORTEST_SECRET else ""

    def hear_pool(self, message: Message) -> list[Event]:
        """Takes any message but the answer to a submit. `MalformedError` changes no terms."""
        message = self.dialect.from_pool(message, self.algorithm)
        if message.method is None:
            return self._hear_reply(message)
        first, second, third = [*message.arguments, None, None, None][:3]
        match message.method:
            case "mining.notify":
                return self._take_job(message.arguments)
            case "mining.set_difficulty":
                return self._set_difficulty(fields.positive_number("difficulty", first))
            case "mining.set_extranonce":
                self._extranonce = self.dialect.read_extranonce(first, second)
                # NiceHash may send this in place of its answer to the subscription.
                if (request := self._request_with(message.id)) and request[1] == SUBSCRIBE:
                    self._requests.remove(request)
                    return self._subscribe()
            case "mining.set_version_mask":
                return self._set_mask(first)
            case "client.reconnect":
                return [_redirect(first, second, third)]
            case "client.show_message":
                return [Notice(printable(first, secret=self.secret))]
        return []

    def skip_subscription(self) -> Subscribed:
        """For a dialect that has none."""
        self.handshake |= Handshake.SUBSCRIBED
        return Subscribed(*self._extranonce)

    def excuse_for_rejecting(self, job_id: str) -> Excuse | None:
        """Why a pool that pays might reject a good share for that job just now."""
        if self.work is None or job_id not in self._current_ids:
            return Excuse.LATE
        return Excuse.NEW_TERMS if self._terms_have_tightened or self._eased_from else None

    def raise_job_difficulty(self) -> list[Event]:
        """For a pool that turns out to hold the job in hand to the higher of its difficulties."""
        self._job_difficulty = max(self.difficulty or 0, self._eased_from) or None
        return self._amend(difficulty=self._job_difficulty or 1)

    def _hear_reply(self, reply: Message) -> list[Event]:
        method = self._request_answered_by(reply)
        reason = reply.refusal(self.secret)[1]
        if method is None:
            # Pools explain a ban or a shutdown in an error that answers nothing.
            return [Notice(reason)] if reply.error and reason != NO_REASON else []
        is_subscribe = method == SUBSCRIBE
        if not (self.dialect.is_subscribed_by(reply.result) if is_subscribe else agrees(reply)):
            return [Refused(method, reason)]
        if is_subscribe:
            self._extranonce = self.dialect.read_subscribe_result(reply.result)
            self.dialect = self.dialect.chosen_by(reply.result)
            return self._subscribe()
        if method == AUTHORIZE:
            return self._advance(Handshake.AUTHORIZED)
        match reply.result:
            case {"version-rolling": True} if method == CONFIGURE:
                return self._set_mask(reply.result.get("version-rolling.mask"))
            case {"version-rolling": str(text)} if method == CONFIGURE:
                # BIP 310 lets a pool give its reason in place of `false`.
                return [Refused(method, printable(text, secret=self.secret))]
        return []

    def _subscribe(self) -> list[Event]:
        return [Subscribed(*self._extranonce), *self._advance(Handshake.SUBSCRIBED)]

    def _request_with(self, request_id: object) -> tuple[object, str] | None:
        wanted = plain_id(request_id)
        return next((it for it in self._requests if it[0] == wanted), None)

    def _request_answered_by(self, reply: Message) -> str | None:
        if request := self._request_with(reply.id):
            self._requests.remove(request)
            return request[1]
        # A log may lack the miner's side, but these two replies are known by their form.
        match reply.result:
            case [_, str(), *_] if (
                Handshake.SUBSCRIBED not in self.handshake
                and self.dialect.is_subscribed_by(reply.result)
            ):
                return SUBSCRIBE
            case {"version-rolling": _}:
                return CONFIGURE
        return None

    def _advance(self, step: Handshake) -> list[Event]:
        if step in self.handshake:
            return []
        self.handshake |= step
        return self._offer_job()

    def _take_job(self, params: list[Any]) -> list[Event]:
        if self.dialect.is_polled and params == self._job_params:
            return []
        job, target = self.dialect.read_job(params, self.algorithm), self.dialect.target_in(params)
        self._job_params = params
        if target:
            self._note_difficulty(difficulty_for(target, self.algorithm.multiplier))
        if self._terms_have_tightened:
            self._current_ids.clear()
        self._current_ids.append(job.id)
        self._job = job
        self._job_difficulty = self.difficulty
        self._terms_have_tightened = False
        self._eased_from = 0.0
        self.change = self.change if self._has_changed_since_job else None
        self._has_changed_since_job = False
        return self._offer_job()

    def _note_difficulty(self, difficulty: float) -> None:
        if self.difficulty and difficulty != self.difficulty:
            self.change = DifficultyChange(self.difficulty, difficulty)
            self._has_changed_since_job = True
        self.difficulty = difficulty

    def _set_difficulty(self, difficulty: float) -> list[Event]:
        self._note_difficulty(difficulty)
        # A pool that sends its first job before any difficulty does not mean difficulty 1 by it.
        if self._job_difficulty is not None and difficulty >= self._job_difficulty:
            self._terms_have_tightened |= difficulty > self._job_difficulty
            return []
        self._eased_from = max(self._eased_from, self._job_difficulty or 0) if self.work else 0.0
        self._job_difficulty = difficulty
        return self._amend(difficulty=difficulty)

    def _set_mask(self, text: object) -> list[Event]:
        mask = fields.hex_number("version mask", text) & self._wanted_mask
        self._terms_have_tightened |= bool(self.version_mask & ~mask)
        self.version_mask = mask
        return self._amend(version_mask=mask)

    def _offer_job(self) -> list[Event]:
        job = self._job
        if job is None or self.handshake is not Handshake.COMPLETE:
            return []
        if not job.clean and (self.work is None or job.prevhash != self.work.job.prevhash):
            job = replace(job, clean=True)
        self.work = Work(job, *self._extranonce, self._job_difficulty or 1, self.version_mask)
        return [self.work]

    def _amend(self, **terms: Any) -> list[Event]:
        if self.work is None or (amended := replace(self.work, **terms)) == self.work:
            return []
        self.work = amended
        return [Amended(amended)]


def agrees(reply: Message) -> bool:
    # p2pool says yes with a null result, and ckpool says no with a result that is a string.
    refuses = reply.result is False or isinstance(reply.result, str)
    return not (refuses or reply.error or reply.reject_reason)


def _redirect(host: object, port: object, wait: object) -> Redirect:
    if host and not isinstance(host, str):
        raise MalformedError("the host to reconnect to must be a string")
    number = int(fields.positive_number("port", port)) if port else None
    if number is not None and not 0 < number < 2**16:
        raise MalformedError("port must be from 1 to 65535")
    seconds = fields.positive_number("wait", wait) if wait and wait != "0" else 0
    return Redirect(str(host) if host else None, number, seconds)
