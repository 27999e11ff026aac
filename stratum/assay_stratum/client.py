"""The miner's side of a conversation, without I/O: bytes go in, events and bytes come out.

The handshake is `subscribe` and, once that is answered, `configure` and `authorize`, because
ckpool hangs up on an unknown method that comes first. Only `subscribe` and `authorize` are
awaited. Whatever the pool pushes early is kept, and no work is reported before both succeed.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from assay_kernels import Algorithm
from assay_stratum import fields, messages
from assay_stratum.errors import Code, LineTooLongError, MalformedError, PoolError
from assay_stratum.framing import LONGEST_POOL_LINE, LineBuffer
from assay_stratum.job import Job, Work
from assay_stratum.messages import Message, Submit
from assay_stratum.text import printable

AGENT = "assay/0.1"
CONFIGURE = "mining.configure"
EXTRANONCE_SUBSCRIBE = "mining.extranonce.subscribe"
# Unreadable lines and jobs, with no good job between them, after which the pool is given up.
MOST_NONSENSE = 10
# Hiding every `x` or `123` in a pool's text would garble it and protect nothing.
SHORTEST_SECRET = 4


@dataclass(frozen=True, slots=True)
class Login:
    user: str
    password: str = field(default="x", repr=False)


@dataclass(frozen=True, slots=True)
class Subscribed:
    extranonce1: bytes
    extranonce2_size: int


@dataclass(frozen=True, slots=True)
class Answer:
    """What became of a submit. `accepted` is None if the connection ended before the reply."""

    tag: Any
    accepted: bool | None
    code: int | None = None
    text: str = ""


@dataclass(frozen=True, slots=True)
class Redirect:
    host: str | None
    port: int | None
    wait: float


@dataclass(frozen=True, slots=True)
class Notice:
    """A message for the operator: the pool's own, or that a line of its made no sense."""

    text: str
    nonsense: bool = False


Event = Work | Subscribed | Answer | Redirect | Notice
"""`Work` comes again with the same `job` object when only its terms have changed."""


class Client:
    """One connection's state. `report` and `send` are called from within its methods."""

    def __init__(
        self,
        algorithm: Algorithm,
        send: Callable[[bytes], object],
        report: Callable[[Event], object],
        *,
        version_mask: int = 0,
        avoid: Collection[str] = (),
    ) -> None:
        self._algorithm, self._send, self._report = algorithm, send, report
        self._wanted_mask, self._avoid = version_mask, avoid
        self._lines = LineBuffer(LONGEST_POOL_LINE)
        self._ids = count(1)
        self._requests: dict[int, str] = {}
        self._submits: dict[int, Any] = {}
        self._login: Login | None = None
        self._extranonce: tuple[bytes, int] | None = None
        self._authorized = False
        self._difficulty: float | None = None
        self._mask = 0
        self._job: Job | None = None
        self._job_difficulty: float | None = None
        self._latest_submit = 0
        self._nonsense = 0
        self.work: Work | None = None
        self._request("mining.subscribe", [AGENT])

    @property
    def unanswered_methods(self) -> set[str]:
        return set(self._requests.values())

    @property
    def unanswered_submits(self) -> int:
        return len(self._submits)

    @property
    def awaits_answer(self) -> bool:
        """Whether the latest submit is open. If only earlier ones are, the pool skipped them."""
        return self._latest_submit in self._submits

    @property
    def subscribed(self) -> bool:
        return self._extranonce is not None

    def log_in(self, login: Login) -> None:
        """May be called before the pool has answered anything."""
        self._login = login
        if self._extranonce:
            self._request("mining.authorize", [login.user, login.password])

    def submit(self, submit: Submit, tag: object = None) -> None:
        request_id = self._latest_submit = next(self._ids)
        self._submits[request_id] = tag
        self._send(messages.request(request_id, "mining.submit", submit.params()))

    def ping(self) -> None:
        """Any answer, an error too, shows that the pool is alive."""
        self._send(messages.request(next(self._ids), "mining.ping", []))

    def abandon_submits(self, keep: int = 0) -> None:
        """Stop waiting for all but the newest `keep` submits."""
        for request_id in list(self._submits)[: max(len(self._submits) - keep, 0)]:
            self._report(Answer(self._submits.pop(request_id), None, text="no answer"))

    def receive(self, data: bytes) -> None:
        """Raises `PoolError` when the connection is of no more use."""
        try:
            lines = self._lines.feed(data)
        except LineTooLongError as error:
            self._hear_lines(error.lines)
            raise PoolError(f"the pool's {error}") from None
        self._hear_lines(lines)

    def _hear_lines(self, lines: list[bytes]) -> None:
        for line in filter(bytes.strip, lines):
            try:
                message = messages.decode(line)
                if message.method is None:
                    self._hear_reply(message)
                else:
                    self._hear_request(message)
            except MalformedError as error:
                self._nonsense += 1
                if self._nonsense >= MOST_NONSENSE:
                    raise PoolError(f"the pool sends nonsense: {error}") from None
                self._report(Notice(str(error), nonsense=True))

    def _request(self, method: str, params: list[Any]) -> None:
        if method not in self._avoid:
            request_id = next(self._ids)
            self._requests[request_id] = method
            self._send(messages.request(request_id, method, params))

    def _hear_reply(self, reply: Message) -> None:
        if type(reply.id) is not int:
            return
        agreed = reply.result is True and not reply.error
        if reply.id in self._submits:
            tag = self._submits.pop(reply.id)
            self._report(
                Answer(tag, True) if agreed else Answer(tag, False, *reply.refusal(self._secret))
            )
            return
        method = self._requests.pop(reply.id, None)
        if method == "mining.subscribe":
            self._subscribed(reply)
        elif method == "mining.authorize":
            if not agreed:
                raise PoolError(f"the pool refused the login: {reply.refusal(self._secret)[1]}")
            self._authorized = True
            self._request(EXTRANONCE_SUBSCRIBE, [])
            self._offer_job()
        elif method == CONFIGURE and isinstance(reply.result, dict):  # noqa: SIM102
            if reply.result.get("version-rolling") is True:
                self._set_mask(reply.result.get("version-rolling.mask"))

    def _subscribed(self, reply: Message) -> None:
        if not isinstance(reply.result, list) or len(reply.result) < 3:
            raise PoolError(f"the pool refused the subscription: {reply.refusal()[1]}")
        try:
            self._extranonce = fields.extranonce(*reply.result[1:3])
        except MalformedError as error:
            raise PoolError(f"the pool's {error}") from None
        if self._wanted_mask:
            wish = {
                "version-rolling.mask": f"{self._wanted_mask:08x}",
                "version-rolling.min-bit-count": 2,
            }
            self._request(CONFIGURE, [["version-rolling"], wish])
        if self._login:
            self.log_in(self._login)
        self._report(Subscribed(*self._extranonce))

    def _hear_request(self, message: Message) -> None:
        first, second, third = [*message.arguments, None, None, None][:3]
        match message.method:
            case "mining.notify":
                self._job = Job.from_params(message.arguments, self._algorithm)
                self._job_difficulty, self._nonsense = self._difficulty, 0
                self._offer_job()
            case "mining.set_difficulty":
                self._difficulty = fields.positive_number("difficulty", first)
                # A pool that sends its first job first does not mean difficulty 1 by it.
                if self._job and self._job_difficulty is None:
                    self._job_difficulty = self._difficulty
                    self._amend(difficulty=self._difficulty)
            case "mining.set_extranonce" if self._extranonce:
                self._extranonce = fields.extranonce(first, second)
            case "mining.set_version_mask":
                self._set_mask(first)
            case "client.reconnect":
                self._report(_redirect(first, second, third))
            case "client.show_message":
                self._report(Notice(printable(first, secret=self._secret)))
            case "client.get_version":
                self._send(messages.reply(message.id, AGENT))
            case "mining.ping":
                self._send(messages.reply(message.id, "pong"))
            case _ if message.id is not None:
                self._send(messages.refusal(message.id, Code.OTHER, "unknown method"))

    def _set_mask(self, text: object) -> None:
        self._mask = fields.hex_number("version mask", text) & self._wanted_mask
        self._amend(version_mask=self._mask)

    def _offer_job(self) -> None:
        if not (self._job and self._extranonce and self._authorized):
            return
        job = self._job
        if self.work is None or job.prevhash != self.work.job.prevhash:
            job = replace(job, clean=True)
        self.work = Work(job, *self._extranonce, self._job_difficulty or 1, self._mask)
        self._report(self.work)

    def _amend(self, **terms: Any) -> None:
        if self.work and (amended := replace(self.work, **terms)) != self.work:
            self.work = amended
            self._report(amended)

    @property
    def _secret(self) -> str:
        """A pool may quote the password back."""
        password = self._login.password if self._login else ""
        return password if len(password) >= SHORTEST_SECRET else ""


def _redirect(host: object, port: object, wait: object) -> Redirect:
    if host and not isinstance(host, str):
        raise MalformedError("the host to reconnect to must be a string")
    number = int(fields.positive_number("port", port)) if port else None
    if number is not None and not 0 < number < 2**16:
        raise MalformedError("port must be from 1 to 65535")
    seconds = fields.positive_number("wait", wait) if wait and wait != "0" else 0
    return Redirect(str(host) if host else None, number, seconds)
