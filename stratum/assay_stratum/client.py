"""The miner's side of a connection, without I/O: bytes go in, events and bytes come out.

`Conversation` knows what the pool's messages mean. This adds what a live miner does: it opens the
handshake, answers the pool's requests, and matches each submit with its answer.

Only `subscribe` and `authorize` are awaited, since pools ignore requests that they do not know.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from enum import Enum
from itertools import count, islice
from math import inf
from typing import Any, Protocol

from msgspec import Struct

from assay_kernels import Algorithm
from assay_stratum import messages
from assay_stratum.conversation import (
    AUTHORIZE,
    CONFIGURE,
    SUBMIT,
    SUBSCRIBE,
    Conversation,
    ConversationState,
    Handshake,
    agrees,
)
from assay_stratum.dialects import Dialect
from assay_stratum.errors import (
    Code,
    DialectError,
    LineTooLongError,
    LoginError,
    MalformedError,
    PoolError,
)
from assay_stratum.events import Answer, Event, Excuse, NameAnswer, Notice, Refused, Subscribed
from assay_stratum.firmware import Division
from assay_stratum.framing import LONGEST_POOL_LINE, LineBuffer
from assay_stratum.greetings import is_v2_answer
from assay_stratum.job import Work
from assay_stratum.messages import AGENT, Message, Submit, plain_id
from assay_stratum.outbox import STOPPED, Outbox, Timer

EXTRANONCE_SUBSCRIBE = "mining.extranonce.subscribe"
# Unreadable lines and jobs, with no good job between them, after which the pool is given up.
MOST_NONSENSE = 10


@dataclass(frozen=True, slots=True)
class Login:
    user: str
    password: str = field(default="x", repr=False)


class Extra(Enum):
    """A step of the handshake that some pool needs and another hangs up on."""

    EARLY_CONFIGURE = "mining.configure before mining.subscribe"
    """Braiins grants version rolling only then, whereas an old ckpool hangs up."""
    CONFIGURE = "mining.configure at any time"
    EXTRANONCE_SUBSCRIBE = "mining.extranonce.subscribe"
    REQUIRED_ROLLING = "V2's flag that version rolling is required"


class ClientState(Struct):
    terms: ConversationState
    next_id: int
    unfinished_line: bytes
    dialect: str


class AnyClient(Protocol):
    """The miner's side of a connection, in either version of stratum."""

    can_ping: bool

    @property
    def work(self) -> Work | None: ...

    @property
    def subscribed(self) -> bool: ...

    @property
    def is_understood(self) -> bool:
        """Whether the pool has agreed to anything."""

    @property
    def open_submits(self) -> int: ...

    @property
    def unanswered_submits(self) -> int:
        """Those of the open ones whose answer is due."""

    @property
    def awaits_answer(self) -> bool: ...

    @property
    def unanswered_extra(self) -> Extra | None:
        """The step that the pool most likely disliked, if it hangs up now."""

    def save(self) -> ClientState | None:
        """None unless another program could go on from here. Open requests are left behind."""

    def log_in(self, login: Login) -> None:
        """May be called before the pool has answered anything."""

    def ping(self) -> None: ...

    def add_name(self, login: Login) -> None: ...

    def submit(self, submit: Submit, tag: object = None, *, doubtful: bool = False) -> None: ...

    def abandon_submits(self, keep: int = 0) -> None: ...

    def receive(self, data: bytes) -> None: ...


class Client:
    """One connection's state. `report` and `send` are called from within its methods."""

    can_ping = True

    def __init__(
        self,
        algorithm: Algorithm,
        send: Callable[[bytes], object],
        report: Callable[[Event], object],
        *,
        version_mask: int = 0,
        avoid: Collection[Extra] = (),
        saved: ClientState | None = None,
        dialect: Dialect | None = None,
        agent: str | None = None,
        is_busy: Callable[[], bool] = lambda: False,
        timer: Timer = STOPPED,
    ) -> None:
        """It opens the handshake, unless it is to go on from `saved` once it has the login.

        While it `is_busy`, it may skip a job whose successor has already come.
        """
        self._is_busy = is_busy
        self._conversation = Conversation(algorithm, version_mask=version_mask, dialect=dialect)
        self._send = send
        self._timer = timer
        self._outbox = Outbox(send, self._dialect.pace, timer)
        self._report = report
        self._avoid = avoid
        self._mask_to_ask_for = 0 if Extra.CONFIGURE in avoid else version_mask
        self._lines = LineBuffer(LONGEST_POOL_LINE)
        self._ids = count(1)
        self._login: Login | None = None
        self._submits: dict[int, tuple[Any, str, bool]] = {}
        """The tag, the job's id and whether the share is doubtful, by the request's id."""
        self._names: dict[int, str] = {}
        """The further names that the pool has yet to answer, by the request's id."""
        self._latest_submit = 0
        self._nonsense = 0
        self._is_pushed_to = False
        self._saved = saved
        if saved:
            return
        if not self._dialect.subscribes:
            report(self._conversation.skip_subscription())
            return
        if Extra.EARLY_CONFIGURE not in avoid:
            self._configure()
        self._request(
            SUBSCRIBE, self._dialect.subscription(agent or self._dialect.agent_for(algorithm))
        )

    @property
    def work(self) -> Work | None:
        return self._conversation.work

    @property
    def subscribed(self) -> bool:
        return Handshake.SUBSCRIBED in self._conversation.handshake

    @property
    def is_understood(self) -> bool:
        first_step = Handshake.SUBSCRIBED if self._dialect.subscribes else Handshake.AUTHORIZED
        return first_step in self._conversation.handshake

    @property
    def unanswered_extra(self) -> Extra | None:
        methods = self._conversation.unanswered_methods
        if EXTRANONCE_SUBSCRIBE in methods:
            return Extra.EXTRANONCE_SUBSCRIBE
        if CONFIGURE in methods:
            return Extra.CONFIGURE if self.subscribed else Extra.EARLY_CONFIGURE
        return None

    @property
    def unanswered_submits(self) -> int:
        return len(self._submits)

    @property
    def open_submits(self) -> int:
        return len(self._submits)

    @property
    def awaits_answer(self) -> bool:
        """Whether the latest submit is open. If only earlier ones are, the pool skipped them."""
        return self._latest_submit in self._submits

    def save(self) -> ClientState | None:
        if (terms := self._conversation.save()) is None:
            return None
        return ClientState(terms, next(self._ids), self._lines.unfinished, self._dialect.name)

    def log_in(self, login: Login) -> None:
        self._login = login
        if saved := self._saved:
            self._saved = None
            self._ids = count(saved.next_id)
            self._mask_to_ask_for = 0
            self._lines.feed(saved.unfinished_line)
            self._report(self._conversation.resume(saved.terms, login.password))
            self._ping_later()
        elif self.subscribed:
            self._request(AUTHORIZE, [login.user, login.password])

    def add_name(self, login: Login) -> None:
        """A `NameAnswer` follows, unless the pool ignores the request."""
        request_id = next(self._ids)
        self._names[request_id] = login.user
        params = [login.user, login.password]
        self._put(request_id, AUTHORIZE, params, login.user)

    def submit(self, submit: Submit, tag: object = None, *, doubtful: bool = False) -> None:
        """If the pool rejects a share that is `doubtful`, that is not held against it."""
        self._latest_submit = next(self._ids)
        self._submits[self._latest_submit] = (tag, submit.job_id, doubtful)
        self._put(self._latest_submit, SUBMIT, self._dialect.submit_params(submit), submit.worker)

    def ping(self) -> None:
        """Any answer, an error too, shows that the pool is alive."""
        self._request(self._dialect.ping, [])

    def abandon_submits(self, keep: int = 0) -> None:
        """Stop waiting for all but the newest `keep` submits."""
        abandoned = list(islice(self._submits, max(len(self._submits) - keep, 0)))
        self._outbox.withdraw(set(abandoned))
        for request_id in abandoned:
            self._report(Answer(self._submits.pop(request_id)[0], None, text="no answer"))

    def receive(self, data: bytes) -> None:
        """Raises `PoolError` when the connection is of no more use."""
        if not self.subscribed and is_v2_answer(data):
            raise DialectError.v2_pool()
        try:
            lines = self._lines.feed(data)
        except LineTooLongError as error:
            self._hear_lines(error.lines)
            raise PoolError(f"the pool's {error}") from None
        self._hear_lines(lines)

    @property
    def _dialect(self) -> Dialect:
        return self._conversation.dialect

    def _put(self, request_id: int, method: str, params: list[Any], user: str) -> None:
        self._outbox.put(request_id, self._dialect.request_line(request_id, method, params, user))

    def _ping_later(self) -> None:
        if self._dialect.ping_seconds < inf:
            self._timer.call_later(self._dialect.ping_seconds, self._ping_again)

    def _ping_again(self) -> None:
        if not self._is_pushed_to:
            self.ping()
            self._ping_later()

    def _request(self, method: str, params: list[Any]) -> None:
        request = Message(next(self._ids), method, params)
        self._conversation.hear_miner(request)
        self._put(request.id, method, params, self._login.user if self._login else "")

    def _configure(self) -> None:
        if self._mask_to_ask_for:
            wish = {
                "version-rolling.mask": f"{self._mask_to_ask_for:08x}",
                "version-rolling.min-bit-count": 2,
            }
            self._mask_to_ask_for = 0
            self._request(CONFIGURE, [["version-rolling"], wish])

    def _hear_lines(self, lines: list[bytes]) -> None:
        if len(lines) > 1 and self._dialect.has_fleeting_jobs and self._is_busy():
            lines = _without_superseded_jobs(lines)
        for line in filter(bytes.strip, lines):
            try:
                self._hear(messages.decode(line))
            except MalformedError as error:
                if not self.subscribed and SUBSCRIBE not in self._conversation.unanswered_methods:
                    raise PoolError(f"the pool's {error}") from None
                self._nonsense += 1
                if self._nonsense >= MOST_NONSENSE:
                    raise PoolError(f"the pool sends nonsense: {error}") from None
                self._report(Notice(str(error), nonsense=True))

    def _hear(self, message: Message) -> None:
        message.id = plain_id(message.id) if message.method is None else message.id
        is_reply = message.method is None and type(message.id) is int
        if is_reply:
            self._outbox.note_answer(message.id)
        if is_reply and message.id in self._submits:
            self._hear_answer(message)
            return
        if is_reply and message.id in self._names:
            _, text = message.refusal(self._conversation.secret)
            refusal = None if agrees(message) else text
            self._report(NameAnswer(self._names.pop(message.id), refusal))
            return
        before, work = self._conversation.handshake, self.work
        events = self._conversation.hear_pool(message)
        self._answer_request(message)
        if self._dialect.is_polled and work and work is not self.work and not message.id:
            self._is_pushed_to = True
        after = self._conversation.handshake
        logged_in = after is not before and Handshake.AUTHORIZED in after & ~before
        if logged_in:
            self._follow_login()
        for event in events:
            self._act_on(event)
            self._report(event)

    def _follow_login(self) -> None:
        has_prefix = self._dialect.firmware.division is not Division.OWN_NONCES
        if self._dialect.is_polled:
            self.ping()
        elif has_prefix and Extra.EXTRANONCE_SUBSCRIBE not in self._avoid:
            self._request(EXTRANONCE_SUBSCRIBE, [])
        self._ping_later()

    def _act_on(self, event: Event) -> None:
        match event:
            case Work():
                self._nonsense = 0
            case Subscribed():
                self._configure()
                if self._login:
                    self.log_in(self._login)
            case Refused(method, text) if method == SUBSCRIBE:
                raise PoolError(f"the pool refused the subscription: {text}")
            case Refused(method, text) if method == AUTHORIZE:
                raise LoginError(text)

    def _answer_request(self, message: Message) -> None:
        match message.method:
            case "client.get_version":
                self._send(messages.reply(message.id, AGENT))
            case "mining.ping":
                self._send(messages.reply(message.id, "pong"))
            case str(method) if message.id and method not in Conversation.METHODS:
                self._send(messages.refusal(message.id, Code.OTHER, "unknown method"))

    def _hear_answer(self, reply: Message) -> None:
        tag, job_id, doubtful = self._submits.pop(reply.id)
        if reply.result is True and not reply.error:
            self._report(Answer(tag, True))
            return
        conversation = self._conversation
        excuse = Excuse.DOUBTFUL if doubtful else conversation.excuse_for_rejecting(job_id)
        code, text = reply.refusal(conversation.secret)
        self._report(Answer(tag, False, code, text, excuse, conversation.change))
        if excuse is Excuse.NEW_TERMS:
            for event in conversation.raise_job_difficulty():
                self._report(event)


def _without_superseded_jobs(lines: list[bytes]) -> list[bytes]:
    jobs = [place for place, line in enumerate(lines) if b'"mining.notify"' in line]
    superseded = set(jobs[:-1])
    return [line for place, line in enumerate(lines) if place not in superseded]
