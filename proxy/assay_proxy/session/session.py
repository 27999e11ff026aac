"""One miner's state. Requests, jobs and time go in; events come out.

A session does no I/O and refers to nothing outside itself, so msgspec can encode it at any step.

    NEW --subscribe--> SUBSCRIBED --authorize--> READY --first job--> MINING
    NEW --authorize--> AUTHORIZED --subscribe--> READY
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import final

from msgspec import Struct, field
from msgspec.structs import replace

from assay_proxy.blocks.addresses import Payee
from assay_proxy.config.live import PortConfig
from assay_proxy.jobs.extranonce import ExtranonceSlot
from assay_proxy.jobs.job import IssuedJob, id_of, serial_of
from assay_proxy.jobs.store import JobStore
from assay_proxy.session.access import why_refused, why_unrouted
from assay_proxy.session.difficulty import DifficultyPolicy, hint_floor
from assay_proxy.session.payees import AddressBook, PayeeError, payee_of
from assay_proxy.session.rate import WorkRate
from assay_proxy.session.terms import Change, TermsHistory
from assay_stratum import server_events as wire
from assay_stratum.errors import Code
from assay_validator import Terms
from assay_validator.chain import Chain

# Names on one connection; another proxy may log each of its miners in.
MOST_LOGINS = 1024
# A miner gets fresh work when it has searched about this part of its job. The margin is for the
# error in its estimated hashrate.
SEARCHED_ENOUGH = 0.5


class Handshake(IntEnum):
    NEW = auto()
    SUBSCRIBED = auto()
    AUTHORIZED = auto()
    READY = auto()
    MINING = auto()


_AFTER_SUBSCRIBE = {Handshake.NEW: Handshake.SUBSCRIBED, Handshake.AUTHORIZED: Handshake.READY}
_AFTER_AUTHORIZE = {Handshake.NEW: Handshake.AUTHORIZED, Handshake.SUBSCRIBED: Handshake.READY}
_WHY_NOT_MINING = {
    Handshake.NEW: (Code.NOT_SUBSCRIBED, "not subscribed"),
    Handshake.AUTHORIZED: (Code.NOT_SUBSCRIBED, "not subscribed"),
    Handshake.SUBSCRIBED: (Code.UNAUTHORIZED, "unauthorized worker"),
    Handshake.READY: (Code.STALE, "job not found"),
}
# Looking a member up on its class is slow, and these are tested for every job and tick.
_READY = Handshake.READY
_MINING = Handshake.MINING


@final
class LoggedIn(Struct, gc=False):
    """A name that is new to this connection has been authorized."""

    worker: str
    password: str


@final
class LoginRefused(Struct, gc=False):
    worker: str
    reason: str
    """For the operator. The miner may be told less, so that passwords cannot be tried apart."""


@final
class Close(Struct, gc=False):
    cause: str


Event = wire.Response | LoggedIn | LoginRefused | Close


@dataclass(frozen=True, slots=True)
class Rules:
    """What all the sessions of a port go by."""

    config: PortConfig
    chain: Chain
    addresses: AddressBook

    @property
    def can_check_logins(self) -> bool:
        return not self.config.pays_miners or self.addresses.of_parent() is not None


class Session(Struct, gc=False):
    handshake: Handshake = Handshake.NEW
    agent: str = ""
    worker: str | None = None
    """The first name authorized. It is credited with the shares under any name that was not."""
    other_workers: set[str] | None = None
    follows_extranonce: bool = False
    wanted_mask: int = 0
    version_mask: int = 0
    slot: ExtranonceSlot | None = None
    last_job: int = 0
    """The serial of the last job that this miner, or an earlier holder of its slot, was sent."""
    job_seconds: float = 0.0
    quiet_seconds: float = 0.0
    terms: TermsHistory = field(default_factory=TermsHistory)
    difficulty: DifficultyPolicy = field(default_factory=DifficultyPolicy)
    rate: WorkRate | None = None
    payee: Payee | None = None
    """On a port that pays its miners: whom this connection's blocks pay."""
    dialect: str = ""
    needs_own_connection: bool = False
    ignores_extranonce: bool = False
    is_owed_extranonce: bool = False
    """Whether it has yet to be told its slot, which then comes just before its next job."""

    @property
    def is_mining(self) -> bool:
        return self.handshake is _MINING

    @property
    def is_logged_in(self) -> bool:
        return self.handshake is _MINING or self.handshake is _READY

    @property
    def can_change_slot(self) -> bool:
        follows = self.follows_extranonce and not self.ignores_extranonce
        return follows or (self.is_owed_extranonce and not self.is_mining)

    @property
    def workers(self) -> list[str]:
        return [] if self.worker is None else [self.worker, *(self.other_workers or ())]

    @property
    def vacated_slot(self) -> ExtranonceSlot | None:
        """The slot as its next holder is to get it."""
        return self.slot and replace(self.slot, last_job=self.last_job)

    def introduce(self, request: wire.Subscribe) -> None:
        """Note what the router must know before it gives a slot."""
        self.needs_own_connection = request.needs_own_connection

    def receive(self, request: wire.Request, rules: Rules, offered_mask: int = 0) -> list[Event]:
        """A subscribe needs a slot first. Once the session is mining, submits go to `terms_for`."""
        if self.handshake is _MINING:
            self.quiet_seconds = 0.0
        match request:
            case wire.Subscribe():
                return [self._subscribe(request)]
            case wire.Authorize():
                return self._authorize(request, rules)
            case wire.Configure():
                return [self._configure(request, rules, offered_mask)]
            case wire.FollowExtranonce():
                self.follows_extranonce = True
                return [wire.Reply(request.id)]
            case wire.Suggest():
                if request.difficulty:
                    floor = hint_floor(rules.config.port, rules.chain)
                    self.difficulty.suggest(request.difficulty, floor)
                # bfgminer sends its hints as notifications, and has no use for an answer.
                return [] if request.id is None else [wire.Reply(request.id)]
            case wire.Query():
                return [wire.Reply(request.id, request.answer)]
            case wire.GetWork():
                return [wire.Refusal(request.id, Code.OTHER, "there is no work yet")]
            case wire.SubmitRequest():
                return [wire.Refusal(request.id, *_WHY_NOT_MINING[self.handshake])]
            case wire.BadRequest():
                return [wire.Refusal(request.id, Code.OTHER, request.text)]
            case wire.Ignored():
                return []

    def credited_worker(self, name: str) -> str:
        assert self.worker is not None
        return name if self.other_workers and name in self.other_workers else self.worker

    def terms_for(self, job: IssuedJob) -> Terms | None:
        """None for a job after the miner's latest, since its terms are not yet fixed."""
        return self.terms.terms_for(job) if job.serial <= self.last_job else None

    def was_given(self, job_id: str, chain: Chain) -> bool:
        """Whether that is the id of a job from this miner's time, even one that is forgotten."""
        serial = serial_of(job_id, chain)
        return serial is not None and self.terms.changes[-1].since <= serial <= self.last_job

    def take_slot(self, slot: ExtranonceSlot) -> None:
        self.slot = slot
        self.last_job = max(self.last_job, slot.last_job)

    def leave_slot(self) -> None:
        """The miner goes on with its job until it has another slot, and a job for that."""
        self.slot = None
        self.is_owed_extranonce = True
        self.job_seconds = 0.0

    def move(self, slot: ExtranonceSlot | None) -> list[Event]:
        """Change to a new slot, or with None, connect anew to get one."""
        if slot is None:
            self.slot = None
            return [wire.Reconnect(), Close("reseated")]
        self.take_slot(slot)
        if self.is_owed_extranonce:
            return []
        return [wire.SetExtranonce(slot.extranonce1, slot.extranonce2_size)]

    def start(self, jobs: JobStore, rules: Rules) -> Sequence[Event]:
        """Give the first job, if the handshake is complete and there is one."""
        if self.handshake is _READY and (job := jobs.unseen(self.last_job)):
            return self.assign(job, True, jobs.version_mask, rules)
        return ()

    def assign(
        self, job: IssuedJob, clean: bool, offered_mask: int, rules: Rules
    ) -> Sequence[Event]:
        """The job, after whatever must change for it."""
        slot, is_mining = self.slot, self.handshake is _MINING
        if slot is None or not (is_mining or self.handshake is _READY):
            return ()
        self.last_job = job.serial
        self.job_seconds = 0.0
        difficulty = self.difficulty.under(job.ceiling, rules.config.port)
        mask = self.wanted_mask & offered_mask
        latest = self.terms.changes[0] if is_mining else None
        if latest and job.origin != job.serial:
            # Repeated work is credited as it was at first, so a higher difficulty would underpay.
            difficulty = min(difficulty, self.terms.at(job.origin).difficulty)
        if (
            latest
            and latest.difficulty == difficulty
            and latest.extranonce1 == slot.extranonce1
            and latest.version_mask == self.version_mask == mask
        ):
            if self.dialect:
                return (job.notification_in(self.dialect, clean, difficulty),)
            return (job.notification(clean, self.payee),)
        events: list[Event] = []
        if self.is_owed_extranonce:
            self.is_owed_extranonce = False
            events.append(wire.SetExtranonce(slot.extranonce1, slot.extranonce2_size))
        if mask != self.version_mask:
            self.version_mask = mask
            events.append(wire.SetVersionMask(mask))
        if latest is None or latest.difficulty != difficulty:
            self.difficulty.restart()
            events.append(wire.SetDifficulty(difficulty))
        self.terms.add(Change(job.serial, slot.extranonce1, difficulty, mask))
        self.handshake = _MINING
        clean = clean or not is_mining
        if self.dialect:
            events.append(job.notification_in(self.dialect, clean, difficulty))
        else:
            events.append(job.notification(clean, self.payee))
        return events

    def current_work(self, request: wire.GetWork, jobs: JobStore, rules: Rules) -> Event:
        """The job in hand once more, for a dialect in which miners ask."""
        if (job := jobs.by_id.get(id_of(self.last_job, rules.chain))) is None:
            return wire.Refusal(request.id, Code.OTHER, "there is no work just now")
        target = rules.chain.target(self.terms.changes[0].difficulty)
        return wire.CurrentWork(request.id, job.job, target)

    def offer_mask(self, offered: int) -> list[Event]:
        """A pool's new mask holds at once, for the jobs that the miner already has too."""
        mask = self.wanted_mask & offered
        if self.handshake is not _MINING or mask == self.version_mask:
            return []
        self.version_mask = mask
        self.terms.grant(mask)
        return [wire.SetVersionMask(mask)]

    def tick(
        self, elapsed: float, shares: int, work: float, jobs: JobStore | None, rules: Rules
    ) -> Sequence[Event]:
        """`shares` and `work` count what was submitted in the last `elapsed` seconds."""
        limits = rules.config.limits
        self.quiet_seconds = 0.0 if shares else self.quiet_seconds + elapsed
        if self.handshake is not _MINING:
            is_late = self.quiet_seconds > limits.handshake_seconds
            return (Close("handshake-timeout"),) if is_late else ()
        if self.quiet_seconds > limits.idle_seconds:
            return (Close("idle"),)
        if self.slot is None:
            self.job_seconds += elapsed
            return (Close("no-upstream"),) if self.job_seconds > limits.handshake_seconds else ()
        if self.terms.overlap:
            self.terms.age(elapsed)
        if jobs is None or (current := jobs.current) is None:
            return ()
        job = None
        if self._wants_other_difficulty(elapsed, shares, work, current.ceiling, rules):
            # With no salt to make new work of, the change waits for the upstream's next job.
            job = jobs.unseen(self.last_job)
        if self._is_running_out(elapsed, work, rules.chain) and job is None:
            job = jobs.unsearched(self.last_job)
        return self.assign(job, False, jobs.version_mask, rules) if job else ()

    def _wants_other_difficulty(
        self, elapsed: float, shares: int, work: float, ceiling: float, rules: Rules
    ) -> bool:
        policy, port, current = self.difficulty, rules.config.port, self.terms.changes[0].difficulty
        policy.count(shares, work, elapsed)
        if port.difficulty or policy.is_pinned:
            return policy.under(ceiling, port) != current
        if policy.under(ceiling, port) != current:
            return True
        policy.vary(current, work, elapsed, port, rules.chain)
        return policy.under(ceiling, port) != current

    def _is_running_out(self, elapsed: float, work: float, chain: Chain) -> bool:
        # Version rolling is left out, since some firmware rolls only two bits whatever it may.
        if self.slot is None or not (work or self.rate):
            return False
        if self.rate is None:
            self.rate = WorkRate()
        self.rate.add(work, elapsed)
        self.job_seconds += elapsed
        searched_by_next_tick = chain.hashes(self.rate.per_second) * (self.job_seconds + elapsed)
        space = chain.nonces << 8 * self.slot.extranonce2_size
        return searched_by_next_tick >= SEARCHED_ENOUGH * space

    def _subscribe(self, request: wire.Subscribe) -> wire.SubscribeReply:
        assert self.slot is not None
        self.agent = request.agent
        self.dialect = request.dialect
        self.follows_extranonce |= request.follows_extranonce
        self.ignores_extranonce = request.ignores_extranonce
        self.is_owed_extranonce = request.awaits_extranonce and not self.is_mining
        if request.rounding is not self.difficulty.rounding:
            self.difficulty.round_as(request.rounding)
        if request.needs_whole_difficulty:
            self.difficulty.keep_whole()
        self.handshake = _AFTER_SUBSCRIBE.get(self.handshake, self.handshake)
        return wire.SubscribeReply(request.id, self.slot.extranonce1, self.slot.extranonce2_size)

    def _authorize(self, request: wire.Authorize, rules: Rules) -> list[Event]:
        name, port = request.worker, rules.config.port
        if reason := why_refused(request, port):
            text = "unknown worker or wrong password"
            return [LoginRefused(name, reason), wire.Refusal(request.id, Code.UNAUTHORIZED, text)]
        reason = why_unrouted(name, self.worker, rules.config) if port.route else None
        if request.subscription and not reason:
            reason = self._subscribe_by_login(request.subscription)
        if reason or (rules.config.pays_miners and (reason := self._take_payee(request, rules))):
            return [LoginRefused(name, reason), wire.Refusal(request.id, Code.UNAUTHORIZED, reason)]
        events: list[Event] = [LoggedIn(name, request.password), wire.Reply(request.id)]
        if self.worker is None:
            self.worker = name
        elif self.credited_worker(name) == name:
            del events[0]
        elif 1 + len(self.other_workers or ()) >= MOST_LOGINS:
            text = f"over {MOST_LOGINS} workers on one connection"
            return [wire.Refusal(request.id, Code.UNAUTHORIZED, text)]
        else:
            self.other_workers = self.other_workers or set()
            self.other_workers.add(name)
        if request.fixed_difficulty:
            self.difficulty.pin(request.fixed_difficulty, hint_floor(port, rules.chain))
        if request.minimum_difficulty:
            self.difficulty.keep_above(request.minimum_difficulty)
        self.handshake = _AFTER_AUTHORIZE.get(self.handshake, self.handshake)
        return events

    def _subscribe_by_login(self, request: wire.Subscribe) -> str | None:
        """Returns why it cannot."""
        assert self.slot is not None
        if self.slot.extranonce1:
            return "the pool gives a nonce prefix, which eth-proxy cannot take: use EthereumStratum"
        self._subscribe(request)
        return None

    def _take_payee(self, request: wire.Authorize, rules: Rules) -> str | None:
        """Returns why it cannot."""
        try:
            payee = payee_of(request, rules.config.port, rules.addresses)
        except PayeeError as error:
            return str(error)
        if self.payee not in (None, payee):
            return "a connection's blocks pay its first login: use the same addresses"
        self.payee = payee
        return None

    def _configure(
        self, request: wire.Configure, rules: Rules, offered_mask: int
    ) -> wire.ConfigureReply:
        granted = 0
        if request.version_mask is not None:
            granted = self.version_mask = request.version_mask & offered_mask
            self.wanted_mask = request.version_mask if granted else 0
            self.terms.grant(granted)
        if request.minimum_difficulty:
            self.difficulty.keep_above(request.minimum_difficulty)
        self.follows_extranonce |= request.follows_extranonce
        takes_minimum = bool(request.minimum_difficulty) and rules.config.port.difficulty is None
        return wire.ConfigureReply(request, granted, takes_minimum)
