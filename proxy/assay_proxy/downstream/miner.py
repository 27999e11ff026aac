"""One miner, in any dialect: it joins its session to the router and the share queue."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from socket import socket

from msgspec.structs import replace

from assay_proxy.downstream.admission import Admission, Disconnects, faded
from assay_proxy.downstream.connection import Connection, Pause
from assay_proxy.downstream.recording import TranscriptWriter
from assay_proxy.downstream.stays import Stay
from assay_proxy.jobs.extranonce import ExtranonceSlot
from assay_proxy.jobs.job import IssuedJob
from assay_proxy.jobs.store import JobStore
from assay_proxy.routing.routes import RoutedMember, Routes
from assay_proxy.routing.split import Part
from assay_proxy.session.session import Close, Event, LoggedIn, LoginRefused, Rules, Session
from assay_proxy.shares.accounts import Accounts
from assay_proxy.shares.diagnosis.logins import Mismatch
from assay_proxy.shares.queue import ShareQueue
from assay_proxy.shares.verdicts import Assignment, Sender
from assay_proxy.shares.workers import Workers
from assay_proxy.upstream.record import Upstream
from assay_proxy.world import World
from assay_stratum import server_events as wire
from assay_stratum.server import ServerCodec
from assay_validator import Terms

# A rejected share counts as one error. A working miner never sends a bad request.
BAD_REQUEST_ERRORS = 25
# The rest between reads for a connection whose errors are above the first limit.
SLOWED_SECONDS = 0.02
# How often a miner that has gone looks whether its last shares have been judged.
LEAVING_SECONDS = 0.01


@dataclass(frozen=True, slots=True)
class MinerContext:
    """What the miners of one port have in common."""

    world: World
    rules: Rules
    lines: ServerCodec
    """V1's codec, in which every transcript is written too."""
    routes: Routes
    queue: ShareQueue
    workers: Workers
    accounts: Accounts
    admission: Admission
    disconnects: Disconnects
    connected: dict["Miner", None]
    ledger_entry: Callable[[str, str, float, str, Upstream | None], bytes]
    """Takes a worker, an outcome, a difficulty, the worker's route and the job's upstream."""
    on_refused_login: Callable[[str, str, str], None]
    """Takes the worker's name, its agent and the reason."""
    on_mismatch: Callable[[Mismatch, str], None]
    """Takes what went wrong before a login, and the miner's IP address."""
    on_gone: Callable[[Sender], None]


class Miner(Connection, ABC):
    """Implements routing's `RoutedMember` and the shares' `Sender`. A dialect adds the reading."""

    speaks_v2 = False

    __slots__ = (
        "_assignment",
        "_context",
        "_counted",
        "_errors",
        "_login",
        "_rejected",
        "_stay",
        "_ticked",
        "_work",
        "address",
        "part",
        "session",
    )

    def __init__(
        self,
        context: MinerContext,
        address: str,
        plain_socket: socket | None = None,
        transcript: TranscriptWriter | None = None,
    ) -> None:
        super().__init__(plain_socket, transcript)
        self.address = address
        self.session = Session()
        self.part: Part[RoutedMember] | None = None
        self._stay: Stay | None = None
        self._context = context
        self._login: LoggedIn | None = None
        """The first one, until the router has had it."""
        self._errors = context.admission.errors_of(address)
        self._rejected = 0
        self._assignment: Assignment | None = None
        """That of the latest share, which the next is likely to have too."""
        self._ticked = 0
        """How many shares had come by the last tick."""
        self._counted = 0
        self._work = 0.0
        """The difficulties of the shares after `_ticked`, up to `_counted`, added up."""

    @property
    def jobs(self) -> JobStore | None:
        return self._stay.jobs if self._stay else None

    @property
    def accepted(self) -> int:
        return self._answered - self._rejected

    # What a dialect adds.

    @abstractmethod
    def resume_handshake(self) -> None: ...

    @abstractmethod
    def freeze(self) -> None:
        """Come to rest for an upgrade, or leave."""

    @abstractmethod
    def _encode(self, response: wire.Response) -> bytes: ...

    # What a dialect's reading leads to.

    def _is_ready_for(self, request: wire.Request) -> bool:
        """If not, `resume_handshake` is called when there may be an upstream."""
        routes = self._context.routes
        if type(request) is wire.Subscribe:
            return self._has_slot_for(request, self.session.worker)
        if type(request) is wire.Authorize and request.subscription:
            return self._has_slot_for(request.subscription, request.worker)
        if type(request) is wire.Configure and request.version_mask is not None:
            return routes.version_mask_for(self) is not None
        if type(request) is wire.Authorize and not self._context.rules.can_check_logins:
            routes.await_work(self)
            return False
        return True

    def _has_slot_for(self, request: wire.Subscribe, worker: str | None) -> bool:
        if self.session.slot is not None:
            return True
        self.session.introduce(request)
        return self._context.routes.place(self, worker)

    def _handle(self, request: wire.Request) -> None:
        """For any but the share of a miner that is mining."""
        session, rules, routes = self.session, self._context.rules, self._context.routes
        asks_for_mask = type(request) is wire.Configure and request.version_mask is not None
        offered_mask = (asks_for_mask and routes.version_mask_for(self)) or 0
        if type(request) is wire.GetWork and session.is_mining and self._stay:
            events = [session.current_work(request, self._stay.jobs, rules)]
        else:
            events = session.receive(request, rules, offered_mask)
        is_bad = bool(events) and type(events[-1]) is wire.Refusal
        # On a port with routes, the login may yet show that the miner is in the wrong group.
        may_start = not rules.config.port.route
        if self._stay and may_start:
            events += session.start(self._stay.jobs, rules)
        self._emit(events)
        self._charge(BAD_REQUEST_ERRORS if is_bad else 1)
        if (login := self._login) and session.slot:
            self._login = None
            routes.log_in(self, login.worker, login.password)
        if self._stay and not may_start:
            self._emit(session.start(self._stay.jobs, rules))

    def _assignment_for(self, stay: Stay, job_id: str, sent_as: str) -> Assignment:
        job, part = stay.find(job_id)
        if job and self.session.payee:
            job = job.paying(self.session.payee)
        worker, assignment = self.session.credited_worker(sent_as), self._assignment
        if assignment and assignment.job is job and assignment.worker.name == worker:
            return assignment
        return self._assign_shares(worker, job, part)

    def _assign_shares(
        self, worker: str, job: IssuedJob | None, part: Part[RoutedMember]
    ) -> Assignment:
        context = self._context
        self._forget_assignment()
        if not (job and (terms := self.session.terms_for(job))):
            job = None
            difficulty = self.session.terms.changes[0].difficulty
            terms = Terms(context.rules.chain.algorithm, b"", difficulty)
        upstream = job.destination.upstream if job else None
        entry = context.ledger_entry(worker, "accepted", terms.difficulty, part.home, upstream)
        totals = context.workers.by_name[worker]
        self._assignment = Assignment(self, totals, part, job, terms, entry)
        return self._assignment

    def _forget_assignment(self) -> None:
        self._count_work()
        self._assignment = None

    def _count_work(self) -> None:
        if self._assignment:
            self._work += (self._asked - self._counted) * self._assignment.terms.difficulty
            self._counted = self._asked

    # What comes from the router.

    def reserve(self, slot: ExtranonceSlot) -> None:
        self.session.take_slot(slot)

    def leave_slot(self) -> None:
        self.session.leave_slot()

    def work_in(self, part: Part[RoutedMember]) -> None:
        stay, self.part = self._stay, part
        if stay and stay.part.target == part.target:
            self._forget_assignment()
            self._stay = replace(stay, part=part)

    def join(self, jobs: JobStore, slot: ExtranonceSlot) -> None:
        assert self.part
        earlier = self._stay.ended(self.session.last_job) if self._stay else None
        self.session.take_slot(slot)
        self._stay = Stay(jobs, self.part, self.session.last_job, earlier=earlier)

    def assign(self, job: IssuedJob, clean: bool) -> None:
        assert self._stay
        mask = self._stay.jobs.version_mask
        self._emit(self.session.assign(job, clean, mask, self._context.rules))

    def offer_mask(self, version_mask: int) -> None:
        self._forget_assignment()
        self._emit(self.session.offer_mask(version_mask))

    def move(self, slot: ExtranonceSlot | None) -> None:
        self._emit(self.session.move(slot))

    def dismiss(self, cause: str) -> None:
        if not self.is_closing:
            self._context.disconnects.count(cause, self.address)
            self.close()

    # What comes from the share queue.

    def count_rejection(self) -> None:
        self._rejected += 1
        self._charge(1)

    def hold_back(self) -> None:
        self.pause(Pause.OVERLOADED)

    def go_on(self) -> None:
        self.resume(Pause.OVERLOADED)

    def show_message(self, text: str) -> None:
        self._emit([wire.ShowMessage(text)])

    # The rest.

    def tick(self, elapsed: float) -> None:
        session, rules = self.session, self._context.rules
        if self._errors:
            self._errors = faded(self._errors, elapsed)
        if assignment := self._assignment:
            self._count_work()
            # Its terms change when an overlap ends, and it must not keep an old job in memory.
            if session.terms.overlap or (assignment.job and assignment.job.stale):
                self._forget_assignment()
        shares, work = self._asked - self._ticked, self._work
        self._ticked = self._asked
        self._work = 0.0
        if events := session.tick(elapsed, shares, work, self.jobs, rules):
            self._emit(events)

    def _emit(self, events: Sequence[Event]) -> None:
        data, cause = b"", None
        for event in events:
            if type(event) is wire.Notify:
                data += event.line
            elif type(event) is LoggedIn:
                self._log_in(event)
            elif type(event) is LoginRefused:
                self._context.on_refused_login(event.worker, self.session.agent, event.reason)
            elif type(event) is Close:
                cause = event.cause
            else:
                data += self._encode(event)
                if type(event) is not wire.Reply and type(event) is not wire.NewJob:
                    self._note(event)
        if data:
            self.send(data)
        if cause:
            self.dismiss(cause)

    def _log_in(self, event: LoggedIn) -> None:
        self._list_worker(event.worker)
        if event.worker == self.session.worker:
            self._login = event
        if self._transcript:
            self._transcript.logged_in(event.worker)
        if self._assignment:
            self._forget_assignment()

    def _list_worker(self, name: str) -> None:
        config = self._context.rules.config
        worker = self._context.workers.join(
            name, config.limits.workers, self._context.world.clock.monotonic()
        )
        worker.describe(self.session.agent)
        worker.locate(self.address, config.route_for(name))
        if config.is_pool:
            self._context.accounts.join(self, name)

    def _note(self, response: wire.Response) -> None:
        """Keep what is derived from the session in step with what the miner is told."""
        session, workers = self.session, self._context.workers.by_name
        if type(response) is wire.SetDifficulty and session.worker is not None:
            workers[session.worker].describe(session.agent, response.difficulty)
        elif type(response) is wire.SubscribeReply and session.worker is not None:
            for name in session.workers:
                workers[name].describe(session.agent)
        if self._assignment:
            self._forget_assignment()

    def _charge(self, errors: float) -> None:
        self._errors += errors
        limits = self._context.rules.config.limits
        if self._errors > limits.errors_to_close:
            if not self.is_closing:
                self.dismiss("errors")
                self._context.admission.strike(self.address)
        elif self._errors > limits.errors_to_slow and not self._pauses & Pause.SLOWED:
            self.pause(Pause.SLOWED)
            asyncio.get_running_loop().call_later(SLOWED_SECONDS, self.resume, Pause.SLOWED)

    def _leave(self) -> None:
        """The miner keeps its place until its last shares have been judged and forwarded."""
        if self._answered != self._asked:
            asyncio.get_running_loop().call_later(LEAVING_SECONDS, self._leave)
            return
        context = self._context
        self._forget_assignment()
        context.routes.release(self)
        context.accounts.leave(self)
        context.on_gone(self)
        for name in self.session.workers:
            context.workers.leave(name, self._context.world.clock.monotonic())
