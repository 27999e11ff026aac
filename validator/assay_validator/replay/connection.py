"""Follows one connection of a recording, and pairs each share with its answer.

The miner's messages are read by the proxy's own codec, and the pool's by the state machine that the
proxy and the miner follow a live pool with. Who sent a message shows in its method.
"""

from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

from msgspec import structs

from assay_kernels import Algorithm
from assay_stratum import MalformedError, Submit
from assay_stratum.conversation import AUTHORIZE, SUBMIT, SUBSCRIBE, Conversation
from assay_stratum.dialects import dialects_of
from assay_stratum.dialects.long_nonce import NONCE_SIZE
from assay_stratum.events import Refused, Subscribed
from assay_stratum.messages import Message
from assay_stratum.server import ServerCodec
from assay_stratum.server_events import Authorize, Join, SubmitRequest, Subscribe
from assay_stratum.text import printable
from assay_validator.diagnosis import Cause, History, repeats, symptoms
from assay_validator.diagnosis.pool_words import meaning_of
from assay_validator.diagnosis.symptoms import LONGEST_JOB_ID, Symptom
from assay_validator.reading.heard import Heard
from assay_validator.replay.exchange import Exchange, Given, Reply
from assay_validator.replay.subscription import Memory, Subscription, Validity

# Shares that may await an answer on one connection. The oldest is taken to have had none.
MOST_UNANSWERED = 256
MOST_LOGINS = 64


@dataclass(slots=True)
class _Unanswered:
    heard: Heard
    exchange: Exchange
    validity: Validity | None
    was_logged_again: bool = False


class RecordedConnection:
    def __init__(
        self,
        given: Given,
        form: Algorithm,
        codec: ServerCodec,
        memory: Memory,
        report: Callable[[Exchange], object],
    ) -> None:
        """`form` is one of the algorithms whose messages look like these, and `codec` is its."""
        self.unreadable = ""
        """What was wrong with the pool's latest message that could not be read."""
        self._given = given
        self._form = form
        self._codec = codec
        self._dialects = dialects_of(form)
        self._memory = memory
        self._report = report
        self._current = Subscription(given, form, memory, is_whole=False, version_mask=0)
        self._opening: Subscription | None = None
        """It takes over only once the pool agrees, since a Bitaxe also subscribes as a probe."""
        self._has_asked_to_subscribe = False
        self._earlier_logins: set[str] = set()
        self._worker = ""
        self._agent = ""
        self._needs_whole_difficulty = False
        self._truncated: float | None = None
        """A difficulty that this miner's firmware takes for 0, and that no share has followed."""
        self._has_heard_miner = False
        self._miner: Hashable = None
        self._host: Hashable = None
        self._unanswered: deque[_Unanswered] = deque()
        self._maybe_resent: Heard | None = None
        self._last_reply: Message | None = None
        self._pools_request: object = None

    def hear(self, heard: Heard) -> None:
        for dialect in self._dialects if heard.message.method is None else ():
            # In some dialects a job looks like a reply.
            heard = heard._replace(message=dialect.from_pool(heard.message, self._form))
        method = heard.message.method
        if method is None:
            self._hear_reply(heard)
        elif method in Conversation.METHODS:
            self._hear_pool(heard)
        elif method.startswith("client.") or method == "mining.ping":
            self._pools_request = heard.message.id
        else:
            self._hear_miner(heard)

    def end(self) -> None:
        while self._unanswered:
            self._settle(self._unanswered.popleft(), None)
        if self._truncated:
            self._report_symptom(symptoms.silenced_by(self._truncated, self._agent))

    def _hear_miner(self, heard: Heard) -> None:
        message = heard.message
        self._has_heard_miner = True
        self._miner = heard.sender
        self._host = heard.host
        if any(message.method in dialect.submit_methods for dialect in self._dialects):
            self._truncated = None
            self._hear_submit(heard)
            return
        try:
            request = self._codec.request_in(message)
        except MalformedError:
            request = None
        if isinstance(request, Subscribe):
            self._open()
            self._has_asked_to_subscribe = True
            self._agent = request.agent
            self._needs_whole_difficulty = request.firmware.stops_below_one
        elif isinstance(request, Join):
            self._open_by_login()
            request = request.login
            message = Message(message.id, AUTHORIZE, [request.worker, request.password])
        subscription = self._opening or self._current
        subscription.conversation.hear_miner(message)
        if isinstance(request, Authorize):
            self._worker = request.worker
            self._current.conversation.secret = subscription.conversation.secret
            if len(subscription.logins) < MOST_LOGINS:
                subscription.logins.add(request.worker)

    def _open(self) -> None:
        # A mask may be agreed before the subscribe.
        mask = (self._opening or self._current).conversation.version_mask
        self._opening = Subscription(
            self._given, self._form, self._memory, is_whole=True, version_mask=mask
        )
        self._opening.history = History(extranonces=self._current.history.extranonces)

    def _open_by_login(self) -> None:
        self._open()
        assert self._opening is not None
        self._has_asked_to_subscribe = True
        self._act_on(self._opening.conversation.skip_subscription(), self._opening)

    def _hear_pool(self, heard: Heard) -> None:
        message, opening = heard.message, self._opening
        # What a pool pushes before its reply to the subscribe may belong to either subscription.
        listeners = [opening or self._current]
        if opening and message.method:
            listeners.append(self._current)
        for subscription in listeners:
            difficulty = subscription.conversation.difficulty
            try:
                events = subscription.hear_pool(message, heard.seconds)
            except MalformedError as error:
                self.unreadable = str(error)
                return
            for event in events:
                self._act_on(event, subscription)
            if subscription is self._current and subscription.conversation.difficulty != difficulty:
                announced = subscription.conversation.difficulty or 1
                if self._needs_whole_difficulty and announced < 1:
                    self._truncated = announced

    def _act_on(self, event: object, subscription: Subscription) -> None:
        match event:
            case Subscribed() if subscription is self._opening:
                if len(self._earlier_logins) < MOST_LOGINS:
                    self._earlier_logins |= self._current.logins
                self._current = subscription
                self._opening = None
            case Refused(method, text) if method == AUTHORIZE:
                self._report_symptom(symptoms.refused_login(text, self._agent))
            case Refused(method, text) if method == SUBSCRIBE:
                self._report_symptom(symptoms.refused_subscription(text))

    def _report_symptom(self, symptom: Symptom) -> None:
        self._report(replace(self._new_exchange(self._worker), symptom=symptom, is_share=False))

    def _new_exchange(self, worker: str) -> Exchange:
        subscription = self._current
        if subscription.history.agent != self._agent:
            subscription.history = replace(subscription.history, agent=self._agent)
        return Exchange(worker, self._host, subscription.history)

    def _hear_submit(self, heard: Heard) -> None:
        if heard.sender is None:
            for waiting in self._unanswered:
                if waiting.heard.message == heard.message:
                    # Only a second answer would show that it was also sent twice.
                    waiting.was_logged_again = True
                    return
        self._unanswered.append(self._read_submit(heard))
        if len(self._unanswered) > MOST_UNANSWERED:
            self._settle(self._unanswered.popleft(), None)

    def _read_submit(self, heard: Heard) -> _Unanswered:
        try:
            request = self._codec.request_in(heard.message)
        except MalformedError as error:
            exchange = self._new_exchange(self._worker)
            exchange.symptom = symptoms.malformed(str(error), self._agent)
            return _Unanswered(heard, exchange, None)
        assert isinstance(request, SubmitRequest)
        submit, subscription = request.submit, self._current
        if heard.message.method != SUBMIT:
            submit = structs.replace(submit, worker=self._worker)
        exchange = self._new_exchange(submit.worker)
        exchange.submit = submit
        self._worker = submit.worker
        if submit.worker in self._earlier_logins and submit.worker not in subscription.logins:
            # The log mixes connections, and the terms at hand are another one's.
            return _Unanswered(heard, exchange, None)
        exchange.version_mask = self._version_mask()
        exchange.repeat = subscription.repeats.hear(submit, self._agent)
        if exchange.repeat and any(each.exchange.submit == submit for each in self._unanswered):
            exchange.repeat = exchange.repeat._replace(symptom=repeats.resent(self._agent))
        if (job := subscription.job(submit.job_id)) is None:
            exchange.symptom = self._unknown_job(submit)
            return _Unanswered(heard, exchange, None)
        exchange.terms = subscription.terms_of(job)
        if exchange.terms.extranonce1 is None and job.work.job.header and _has_whole_nonce(submit):
            exchange.terms = exchange.terms._replace(extranonce1=b"")
        exchange.is_stale = job.validity.voided_by is not None
        return _Unanswered(heard, exchange, job.validity)

    def _version_mask(self) -> int | None:
        agreed = self._current.conversation.version_mask or self._given.version_mask
        has_seen_all = self._current.is_whole and self._has_asked_to_subscribe
        return 0 if agreed is None and has_seen_all else agreed

    def _unknown_job(self, submit: Submit) -> Symptom | None:
        submitted = printable(submit.job_id, LONGEST_JOB_ID)
        for job in self._current.history.jobs:
            if symptoms.is_alteration(submit.job_id, job.id):
                given = printable(job.id, LONGEST_JOB_ID)
                return symptoms.altered_job_id(submitted, given, self._agent)
        return symptoms.foreign_job(submitted, self._agent) if self._current.is_whole else None

    def _hear_reply(self, heard: Heard) -> None:
        reply = heard.message
        if heard.sender is not None and heard.sender == self._miner:
            return
        if self._opening is None and reply != self._last_reply and self._subscribes(reply.result):
            self._open()
        if isinstance(reply.result, list | dict) or not self._hear_answer(heard):
            self._hear_pool(heard)
        self._last_reply = reply

    def _subscribes(self, result: object) -> bool:
        match result:
            case [_, str(), int(), *_]:
                return True
            case [_, str()]:
                return not self._form.layout.has_coinbase
        return False

    def _hear_answer(self, heard: Heard) -> bool:
        """False if the reply is to some other request than a submit."""
        message, conversation = heard.message, (self._opening or self._current).conversation
        accepted = message.result is True and not message.error
        reply = Reply(True) if accepted else Reply(False, *message.refusal(conversation.secret))
        meaning = None if accepted else meaning_of(reply.code, reply.text)
        resent = self._maybe_resent
        if resent and resent.message.id == message.id and meaning is Cause.DUPLICATE:
            self._maybe_resent = None
            if message != self._last_reply:
                self._settle(self._read_submit(resent), reply)
                return True
        # Ids are not unique: some miners give every submit the same one.
        for waiting in self._unanswered:
            if _is_same_id(waiting.heard.message.id, message.id):
                self._unanswered.remove(waiting)
                self._settle(waiting, reply)
                return True
        if conversation.awaits_reply(message.id):
            return False
        is_miners = message.id is not None and message.id == self._pools_request
        says_no = message.error or message.result is False
        if says_no and not is_miners:
            self._hear_lone_refusal(heard, reply, meaning)
        return True

    def _hear_lone_refusal(self, heard: Heard, reply: Reply, meaning: Cause | None) -> None:
        """The recording lacks the request, so only the words tell what was refused."""
        if heard.message == self._last_reply and self._has_heard_miner:
            return
        if meaning is Cause.LOGIN:
            self._report_symptom(symptoms.refused_login(reply.text, self._agent))
        elif meaning is None:
            self._report_symptom(symptoms.pools_complaint(reply.text))
        else:
            self._report(replace(self._new_exchange(self._worker), reply=reply))

    def _settle(self, waiting: _Unanswered, reply: Reply | None) -> None:
        exchange = waiting.exchange
        exchange.reply = reply
        exchange.change = self._current.conversation.change
        if waiting.validity:
            exchange.lateness = waiting.validity.lateness(waiting.heard.seconds)
        if waiting.was_logged_again:
            self._maybe_resent = waiting.heard
        self._report(exchange)


def _has_whole_nonce(submit: Submit) -> bool:
    """If so, it can be hashed without knowing the prefix."""
    return len(submit.nonce) == 2 * NONCE_SIZE


def _is_same_id(asked: object, answered: object) -> bool:
    """Some pools quote the number."""
    return asked == answered or (type(asked) is int and str(asked) == answered)
