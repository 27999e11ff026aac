"""The miners that share one upstream connection, and move from pool to pool together."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from assay_proxy.blocks.template import BlockWork
from assay_proxy.config.live import PortConfig
from assay_proxy.jobs.extranonce import ExtranonceAllocator, ExtranonceLayout, ExtranonceSlot
from assay_proxy.jobs.job import IssuedJob, Serials
from assay_proxy.jobs.prefixes import Prefixes
from assay_proxy.jobs.store import JobStore
from assay_proxy.routing.failover import Failover
from assay_proxy.routing.upstreams import Connector, PortUpstreams, UpstreamList
from assay_proxy.session.session import Session
from assay_proxy.upstream.connection import Change, Lost, UpstreamConnection
from assay_proxy.upstream.record import Upstream
from assay_stratum.client import Login
from assay_stratum.events import Amended, Subscribed
from assay_stratum.job import Work
from assay_validator import Validator
from assay_validator.chain import Chain

# btcagent drops a pool that is silent for 60 s, and cgminer one that is for 90.
KEEPALIVE_SECONDS = 45
# For all of an upstream's connections together, where a chain wants more than `limits.jobs`.
MOST_EXTRA_JOBS = 64_000


class Member(Protocol):
    """A miner, as routing sees it."""

    @property
    def session(self) -> Session: ...

    @property
    def is_closing(self) -> bool: ...

    def join(self, jobs: JobStore, slot: ExtranonceSlot) -> None: ...

    def resume_handshake(self) -> None:
        """What the miner was waiting for may be there now."""

    def assign(self, job: IssuedJob, clean: bool) -> None: ...

    def offer_mask(self, version_mask: int) -> None: ...

    def move(self, slot: ExtranonceSlot | None) -> None: ...

    def dismiss(self, cause: str) -> None: ...


@dataclass(frozen=True, slots=True)
class GroupContext:
    """What the groups of one route have in common."""

    config: PortConfig
    chain: Chain
    validator: Validator
    upstreams: UpstreamList
    port_upstreams: PortUpstreams
    connector: Connector
    clock: Callable[[], float]
    serials: Serials
    prefixes: Prefixes


class UpstreamGroup:
    def __init__(
        self,
        context: GroupContext,
        on_change: Callable[["UpstreamGroup"], None],
        *,
        standby: bool = False,
    ) -> None:
        """`on_change` is called whenever the group may have gained or lost work, or room."""
        now = context.clock()
        self.jobs = JobStore(context.chain, context.validator, context.clock, context.serials)
        self.failovers = 0
        self.occupied_at = now
        self._context = context
        self._on_change = on_change
        self._members: dict[Member, None] = {}
        self._expected = 0
        self._failover = Failover(self._connect, now, standby=standby)
        self._allocator: ExtranonceAllocator | None = None
        self._served: Upstream | None = None
        self._working_at = now
        self._published_at = now
        self._is_closed = False

    @property
    def active(self) -> UpstreamConnection | None:
        return self._failover.active

    def admit(self, member: Member) -> bool:
        """False if there is no slot for it now."""
        if self.active is None or (slot := self._take_slot(member)) is None:
            return False
        self._seat(member, slot)
        return True

    @property
    def connections(self) -> list[UpstreamConnection]:
        return self._failover.connections

    @property
    def layout(self) -> ExtranonceLayout | None:
        return self._allocator.layout if self._allocator else None

    def expect(self, layout: ExtranonceLayout, miners: int) -> None:
        """So many will `rejoin`, with slots that an earlier version of Assay gave them."""
        self._allocator = self._new_allocator(layout)
        self._expected = miners

    def resume_connection(self, upstream: Upstream) -> UpstreamConnection:
        self._served = upstream
        return self._failover.resume(upstream, self._context.clock())

    def rejoin(self, member: Member, layout: ExtranonceLayout) -> None:
        self._expected -= 1
        slot = member.session.slot
        if slot and self._allocator and self._allocator.layout == layout:
            self._allocator.claim(slot)
            self._members[member] = None
        else:
            self._reseat(member)
        if self.active and (job := self.jobs.unseen(member.session.last_job)):
            member.assign(job, True)

    def has_room_for(self, slot: ExtranonceSlot) -> bool:
        return not self._members or bool(self._allocator and self._allocator.is_free(slot))

    def has_job_for(self, session: Session) -> bool:
        """Whether a miner that has room here could start at once, and repeat no one's work."""
        assert session.slot
        if not (self.active and self.jobs.current and self._allocator):
            return False
        slots_last = self._allocator.last_job_of(session.slot)
        is_unseen = self.jobs.has_unseen(max(session.last_job, slots_last))
        return is_unseen or self.jobs.can_resend(slots_last)

    def adopt(self, member: Member) -> None:
        """Take in a miner that keeps its slot, so that all it sees is a clean job."""
        slot, allocator = member.session.slot, self._allocator
        assert slot and self.has_room_for(slot)
        is_new_layout = allocator is None or allocator.layout != slot.layout
        if allocator is None or is_new_layout:
            allocator = self._allocator = self._new_allocator(slot.layout)
        self._members[member] = None
        slot = allocator.claim(slot)
        member.join(self.jobs, slot)
        if not self.active:
            return
        if is_new_layout:
            self._publish(clean=True)
            return
        self._give_job(member, slot)

    def remove(self, member: Member) -> None:
        if member in self._members:
            del self._members[member]
            if self._allocator and (slot := member.session.vacated_slot):
                self._allocator.vacate(slot)

    def review(self) -> None:
        """Work for the best upstream that there is now."""
        context, before = self._context, self.active
        if self._is_closed:
            return
        self._failover.review(self._order(), context.config.port.failback_delay, context.clock())
        active = self.active
        if active is before:
            return
        if active is None:
            self._on_change(self)
            return
        if self._served not in (None, active.upstream):
            self.failovers += 1
            active.upstream.log.warning("switched upstream")
        self._served = active.upstream
        self._publish(clean=True)

    def renew_crowded_work(self) -> None:
        """Move the miners on before their job's memory of duplicates is full."""
        current = self.jobs.current
        if current and current.seen.is_crowded and self.jobs.has_unused_salt():
            self._publish(clean=True)

    def renew_block_work(self, *, clean: bool) -> None:
        """The merged chains have changed. Earlier jobs stay good, whatever miners are told."""
        if self.active and isinstance(self.active.work, BlockWork) and not self._is_closed:
            self._publish(clean=clean)

    def tick(self) -> None:
        now, port = self._context.clock(), self._context.config.port
        if self._is_closed:
            return
        self.review()
        self._failover.restart_decayed(port.min_difficulty or 0, now)
        for connection in self._failover.take_unneeded(now):
            self.jobs.void(connection)
            self._context.connector.close(connection)
        if self._members:
            self.occupied_at = now
        if self.active:
            self._working_at = now
            if now - self._published_at > KEEPALIVE_SECONDS and self.jobs.has_unused_salt():
                self._publish(clean=False)
        elif now - self._working_at > port.grace:
            for member in list(self._members):
                member.dismiss("no-upstream")

    def close(self) -> None:
        self._is_closed = True
        for connection in self._failover.connections:
            self._context.connector.close(connection)

    def _order(self) -> list[Upstream]:
        return self._context.upstreams.in_order

    def _plan(self, work: Work) -> ExtranonceLayout:
        context = self._context
        if not context.chain.has_coinbase:
            return ExtranonceLayout.extending(work, context.chain.dialect.longest_prefix)
        return context.port_upstreams.layout_for(work, context.config.port.extranonce2_size)

    def _new_allocator(self, layout: ExtranonceLayout) -> ExtranonceAllocator:
        return ExtranonceAllocator(
            layout, None if self._context.chain.has_coinbase else self._context.prefixes
        )

    def _connect(self, upstream: Upstream) -> UpstreamConnection:
        return self._context.connector.open(upstream, self._hear)

    def _seat(self, member: Member, slot: ExtranonceSlot) -> None:
        member.join(self.jobs, slot)
        if member.session.is_logged_in:
            self._give_job(member, slot)

    def _give_job(self, member: Member, slot: ExtranonceSlot) -> None:
        """To a miner that has come from another group."""
        job = self.jobs.unseen(member.session.last_job)
        if job is None and self.jobs.can_resend(slot.last_job):
            job = self.jobs.resent(member.session.last_job)
        if job:
            member.assign(job, True)

    def _reseat(self, member: Member) -> None:
        member.move(self._take_slot(member) if member.session.can_change_slot else None)

    def _take_slot(self, member: Member) -> ExtranonceSlot | None:
        slot = self._allocator.take(self.jobs.has_unseen) if self._allocator else None
        if slot:
            self._members[member] = None
        return slot

    def _hear(self, connection: UpstreamConnection, change: Change) -> None:
        if self._is_closed:
            return
        is_active = connection is self.active
        match change:
            case Work():
                if change.job.clean:
                    self.jobs.void(connection)
                if is_active:
                    self._publish(clean=change.job.clean)
            case Amended(work):
                before = self.jobs.current
                is_easier = before is not None and work.difficulty < before.work.difficulty
                self.jobs.amend(connection, work)
                if is_active:
                    self._follow_amendment(work, is_easier=is_easier)
            case Lost():
                self.jobs.void(connection)
        if not is_active or connection.work is None:
            self.review()

    def _follow_amendment(self, work: Work, *, is_easier: bool) -> None:
        self.jobs.allow_rolling(self._context.port_upstreams.mask_for(work))
        for member in self._members:
            member.offer_mask(self.jobs.version_mask)
        # A job prompts slow firmware to take up new terms. With no salt it repeats work, which is
        # worth it only if miners would otherwise withhold shares. Chains with no coinbase have a
        # new job soon enough.
        if (is_easier and work.job.has_coinbase) or self.jobs.has_unused_salt():
            self._publish(clean=False)

    def _most_jobs(self, active: UpstreamConnection) -> int:
        affordable = MOST_EXTRA_JOBS // max(active.upstream.connections, 1)
        wanted = min(self._context.chain.dialect.wanted_jobs, affordable)
        return max(self._context.config.limits.jobs, wanted)

    def _publish(self, *, clean: bool) -> None:
        active = self.active
        assert active and active.work
        work, allocator = active.work, self._allocator
        must_move = not (allocator and allocator.layout.fits(work)) or (
            allocator.layout.slots > 1 and self.jobs.is_return_to_old_work(active, work)
        )
        is_empty = not (self._members or self._expected)
        is_new_layout = must_move or (is_empty and self.layout != self._plan(work))
        if allocator is None or is_new_layout:
            allocator = self._allocator = self._new_allocator(self._plan(work))
            clean = True
        self.jobs.allow_rolling(self._context.port_upstreams.mask_for(work))
        self.jobs.merge(self._context.port_upstreams.merged)
        self._published_at = self._context.clock()
        self._working_at = self._published_at
        if not is_new_layout and (job := self.jobs.renew(active, work)):
            for member in [it for it in self._members if it.session.last_job < job.serial]:
                member.assign(job, True)
            self._on_change(self)
            return
        job = self.jobs.issue(active, work, allocator.layout, self._most_jobs(active))
        for member in list(self._members):
            if must_move:
                del self._members[member]
                self._reseat(member)
            member.assign(job, clean)
        self._on_change(self)


class DedicatedGroup(UpstreamGroup):
    """One miner, which gets the pool's extranonce as it is, and may log in there itself."""

    login: Login | None = None

    def admit(self, member: Member) -> bool:
        # The pool may give no work until it has the miner's login, so the slot cannot wait for any.
        if slot := self._take_slot(member):
            self._seat(member, slot)
        return slot is not None

    def log_in(self, login: Login) -> None:
        self.login = login
        for connection in self._failover.connections:
            connection.log_in(login)

    def _order(self) -> list[Upstream]:
        # Most miners must reconnect to change pools, and then get a new group. They would do so for
        # ever if that began with the pool which the last one had to leave.
        delay, now = self._context.config.port.failback_delay, self._context.clock()

        def is_avoided(upstream: Upstream) -> bool:
            is_new = self._served is None
            return upstream.health.is_shunned(delay, now) or (is_new and upstream.gave_no_work)

        return sorted(super()._order(), key=is_avoided)

    def _plan(self, work: Work) -> ExtranonceLayout:
        return ExtranonceLayout.whole(work.extranonce1, work.extranonce2_size)

    def _reseat(self, member: Member) -> None:
        # A pool that gives its prefix after the login would do so again on a new connection.
        session = member.session
        if self._context.chain.has_coinbase or session.is_mining or session.needs_own_connection:
            super()._reseat(member)
        else:
            member.move(self._take_slot(member))

    def _connect(self, upstream: Upstream) -> UpstreamConnection:
        connection = super()._connect(upstream)
        if self.login:
            connection.log_in(self.login)
        return connection

    def _hear(self, connection: UpstreamConnection, change: Change) -> None:
        if isinstance(change, Subscribed) and self._allocator is None and not self._is_closed:
            layout = ExtranonceLayout.whole(change.extranonce1, change.extranonce2_size)
            self._allocator = self._new_allocator(layout)
            self._on_change(self)
        super()._hear(connection, change)
