"""The miners that share one upstream connection, and move from pool to pool together.

They are all for the same accounts there. A connection of one's own is a group of one.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from assay_proxy.blocks.template import BlockWork
from assay_proxy.jobs.context import JobContext
from assay_proxy.jobs.extranonce import ExtranonceLayout, PoolExtranonce
from assay_proxy.jobs.records import WorkRecord
from assay_proxy.jobs.slots import Slot, Slots
from assay_proxy.jobs.spaces import SearchSpace
from assay_proxy.jobs.store import JobStore
from assay_proxy.routing.failover import Failover
from assay_proxy.routing.member import Member, in_batches
from assay_proxy.routing.upstreams import Connector, UpstreamList, UpstreamSet, mask_for
from assay_proxy.upstream.connection import Change, Lost, UpstreamConnection
from assay_proxy.upstream.load import Load
from assay_proxy.upstream.record import Upstream
from assay_proxy.upstream.source import Solution
from assay_stratum.client import Login
from assay_stratum.dialects.bitcoin import Extranonce
from assay_stratum.events import Amended, Subscribed
from assay_stratum.job import Work

# btcagent drops a pool that is silent for 60 s, and cgminer one that is for 90.
KEEPALIVE_SECONDS = 45
# For all of an upstream's connections together, where a chain wants more than `limits.jobs`.
MOST_EXTRA_JOBS = 64_000


@dataclass(frozen=True, slots=True)
class GroupContext:
    """What the groups of one route have in common."""

    jobs: JobContext
    route: str
    upstreams: UpstreamList
    reach: UpstreamSet
    """Its own upstreams, and those of its splits' targets."""
    connector: Connector
    on_work: Callable[[], None]
    """Called whenever the route's latest work may have changed."""


class UpstreamGroup:
    def __init__(
        self,
        context: GroupContext,
        space: SearchSpace,
        on_change: Callable[["UpstreamGroup"], None],
        login: Login | None = None,
        *,
        standby: bool = False,
    ) -> None:
        """`on_change` is called whenever the group may have gained or lost work, or room.

        With a miner's `login`, the group works for that miner's accounts.
        """
        now = context.jobs.clock()
        self.space = space
        self.jobs = JobStore(context.jobs)
        self.slots: Slots | None = None
        self.login = login
        self.unseated: list[Member] = []
        """Those for which it has no more room, and which the router is to place anew."""
        self.failovers = 0
        self.occupied_at = now
        self._context = context
        self._config = context.jobs.config
        self._clock = context.jobs.clock
        self._on_change = on_change
        self._members: dict[Member, Slot] = {}
        self._expected = 0
        self.was_taken = False
        """A connection of one's own may have its miner's login, so it never goes to another."""
        self._earlier_slots: Slots | None = None
        self._records: dict[UpstreamConnection, WorkRecord] = {}
        """That of each connection's latest work."""
        self._failover = Failover(self._connect, now, standby=standby)
        self._served: Upstream | None = None
        self._working_at = now
        self._published_at = now
        self._is_closed = False

    @property
    def active(self) -> UpstreamConnection | None:
        return self._failover.active

    @property
    def connections(self) -> list[UpstreamConnection]:
        return self._failover.connections

    @property
    def is_empty(self) -> bool:
        return not (self._members or self._expected)

    @property
    def members(self) -> Collection[Member]:
        return self._members

    @property
    def load(self) -> Load | None:
        """There is one where the pool limits a connection's rate."""
        return self.active.load if self.active else None

    @property
    def can_admit(self) -> bool:
        """A pool may give no work until it has the miner's own login, so that cannot be awaited."""
        if self.space.is_shared:
            return self.jobs.current is not None
        return self.slots is not None and not self.was_taken

    def admit(self, member: Member) -> bool:
        """Seat a miner in whichever slot is best. False if there is none for it now."""
        if not (self.can_admit and self._seat(member)):
            return False
        if member.session.worker is not None:
            member.give_job(True)
        return True

    def has_room_for(self, extranonce: Extranonce) -> bool:
        """For a miner that keeps its extranonce. A job must be new to it, if there is work."""
        slots = self.slots
        if slots is None or slots.layout != ExtranonceLayout.folding(extranonce):
            return self.is_empty
        return extranonce[0] not in slots.held and self.jobs.has_job_for(slots.peek(extranonce[0]))

    def adopt(self, member: Member, extranonce: Extranonce) -> None:
        """Seat a miner that keeps its extranonce, so that all it sees is a clean job."""
        layout, earlier = ExtranonceLayout.folding(extranonce), self.slots
        slots = self._use(layout)
        self._put(member, slots.claim(extranonce[0]))
        if slots is not earlier and self.active:
            self._publish(clean=True)
        else:
            member.give_job(True)

    def remove(self, member: Member) -> None:
        if (slot := self._members.pop(member, None)) and self.slots:
            self.slots.vacate(slot)
            member.session.feed.stand_up()

    def send_away(self, member: Member) -> None:
        """The miner needs another group. If it cannot be told a new extranonce, it reconnects."""
        if member.session.can_change_extranonce and self.space.is_shared:
            self.remove(member)
            self.unseated.append(member)
        else:
            member.ask_back()

    def log_in(self, login: Login) -> None:
        self.login = login
        for connection in self._failover.connections:
            connection.log_in(login)

    def note_duplicate(self, solution: Solution) -> None:
        """If another machine has given the same prefix to a rig, the one here gets another."""
        if self.slots and self.slots.layout.fits(solution.work):
            slot = self.slots.held.get(solution.extranonce2[: self.slots.layout.prefix_size])
            holders = [member for member, it in self._members.items() if it is slot]
            if slot and holders and self.slots.give_up(slot):
                self._reseat(holders[0])

    def review(self) -> None:
        """Work for the best upstream that there is now."""
        before = self.active
        if self._is_closed:
            return
        self._failover.review(self._order(), self._config.port.failback_delay, self._clock())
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

    def stand_by(self) -> None:
        """Stay connected to every upstream from now on."""
        self._failover.standby = True
        self.review()

    def renew_crowded_work(self) -> None:
        """Move the miners on before their job's memory of duplicates is full."""
        current = self.jobs.current_job
        if current and current.seen.is_crowded and self.jobs.has_salt:
            self._publish(clean=True)

    def renew_block_work(self, *, clean: bool) -> None:
        """The merged chains have changed. Earlier jobs stay good, whatever miners are told."""
        if self.active and isinstance(self.active.work, BlockWork) and not self._is_closed:
            self._publish(clean=clean)

    def tick(self) -> None:
        now, port = self._clock(), self._config.port
        if self._is_closed:
            return
        self.review()
        self._failover.restart_decayed(port.min_difficulty or 0, now)
        for connection in self._failover.take_unneeded(now):
            self._lose(connection)
            self._context.connector.close(connection)
        if self._members:
            self.occupied_at = now
        if self.active:
            self._working_at = now
            if now - self._published_at > KEEPALIVE_SECONDS and self.jobs.has_salt:
                self._publish(clean=False)
        elif now - self._working_at > port.grace:
            for member in list(self._members):
                member.dismiss("no-upstream")

    def close(self) -> None:
        self._is_closed = True
        for connection in self._failover.connections:
            self._keep_record(connection)
            self._context.connector.close(connection)

    # What an upgrade needs.

    def reserve_for_upgrade(self, slots: Slots, miners: int) -> None:
        """Keep these slots until the miners from before the upgrade have rejoined."""
        self.slots = slots
        self._expected = miners
        self.was_taken = True

    def connection_to(self, upstream: Upstream) -> UpstreamConnection:
        return self._failover.connection_to(upstream, self._clock())

    def resume_connection(self, upstream: Upstream) -> UpstreamConnection:
        self._served = upstream
        return self._failover.resume(upstream, self._clock())

    def rejoin(self, member: Member, slots: Slots) -> None:
        """It has its seat from before the upgrade, in those slots."""
        seat = member.session.feed.seat
        assert seat
        self._expected -= 1
        if slots is self.slots:
            self._members[member] = slots.hold(seat.slot)
            if not (self.jobs.was_sent_to(seat.slot) or member.give_job(True)):
                self._try_other_slot(member)
        else:
            member.session.feed.stand_up()
            self._reseat(member)

    # Seats.

    def _use(self, layout: ExtranonceLayout) -> Slots:
        """The slots before these are kept, since miners often return to the pool that they left."""
        if self.slots is None or self.slots.layout != layout:
            earlier, self._earlier_slots = self._earlier_slots, self.slots
            if earlier is None or earlier.layout != layout:
                jobs = self._context.jobs
                earlier = jobs.machine.slots_for(layout, jobs.serials.take())
            self.slots = earlier
        return self.slots

    def _plan(self, pool: PoolExtranonce) -> ExtranonceLayout:
        return self.space.layout_for(pool, self._context.reach.works)

    def _seat(self, member: Member) -> bool:
        # A miner with a connection of its own has nowhere else to go, so it may wait for a job.
        has_job = self.jobs.has_job_for if self.space.is_shared else bool
        if not (self.slots and (slot := self.slots.take(self.jobs.is_fresh, has_job))):
            return False
        self._put(member, slot)
        return True

    def _put(self, member: Member, slot: Slot) -> None:
        assert self.slots
        self._members[member] = slot
        self.was_taken = True
        member.sit(self.jobs, slot, self.slots.layout.extranonce2_size)

    def _reseat(self, member: Member) -> None:
        self.remove(member)
        session = member.session
        is_early = self.space.has_late_prefix and not session.is_mining
        if (session.can_change_extranonce or is_early) and self._seat(member):
            member.give_job(True)
        else:
            self.send_away(member)

    def _try_other_slot(self, member: Member) -> None:
        """For a miner that must leave its job, if nothing could make the work new to its slot."""
        has_others = self.slots and self.slots.layout.prefix_size
        if has_others and self.jobs.current and member.session.is_logged_in:
            self._reseat(member)

    # Upstreams and their work.

    def _order(self) -> list[Upstream]:
        in_order = self._context.upstreams.in_order
        if self.space.is_shared:
            return in_order
        # Most miners must reconnect to change pools, and then get a new group. They would do so for
        # ever if that began with the pool which the last one had to leave.
        delay, now, is_new = self._config.port.failback_delay, self._clock(), self._served is None
        return sorted(
            in_order,
            key=lambda it: (
                it.is_distrusted,
                it.health.is_shunned(delay, now) or (is_new and it.gave_no_work),
            ),
        )

    def _connect(self, upstream: Upstream) -> UpstreamConnection:
        connection = self._context.connector.open(upstream, self.space, self._hear)
        if self.login:
            connection.log_in(self.login)
        return connection

    def _hear(self, connection: UpstreamConnection, change: Change) -> None:
        if self._is_closed:
            return
        is_active = connection is self.active
        match change:
            case Work():
                self._records[connection] = self._context.jobs.records.of(change, self.space.region)
                if change.job.clean:
                    self.jobs.void(connection)
                if is_active:
                    self._publish(clean=change.job.clean)
            case Amended(work):
                before = self.jobs.current
                is_easier = before is not None and work.difficulty < before.work.difficulty
                self.jobs.amend(connection, work)
                self._context.on_work()
                if is_active:
                    self._follow_amendment(work, is_easier=is_easier)
            case Lost():
                self._lose(connection)
            case Subscribed() if self.slots is None and not self.space.is_shared:
                self._use(self._plan(change))
                self._on_change(self)
        if not is_active or connection.work is None:
            self.review()

    def _lose(self, connection: UpstreamConnection) -> None:
        self.jobs.void(connection)
        self._keep_record(connection)

    def _keep_record(self, connection: UpstreamConnection) -> None:
        if record := self._records.pop(connection, None):
            self._context.jobs.records.keep(record)

    def _follow_amendment(self, work: Work, *, is_easier: bool) -> None:
        self.jobs.version_mask = mask_for(work, self._context.reach.works)
        for member in list(self._members):
            member.offer_mask(self.jobs.version_mask)
        # A job prompts slow firmware to take up new terms. With no salt it needs a later time,
        # which is worth it only if miners would otherwise withhold shares.
        if self.jobs.has_salt:
            self._publish(clean=False)
        elif is_easier:
            for member in list(self._members):
                member.give_job(False)

    def _most_jobs(self, active: UpstreamConnection) -> int:
        affordable = MOST_EXTRA_JOBS // max(active.upstream.connections, 1)
        wanted = min(self._context.jobs.chain.dialect.wanted_jobs, affordable)
        return max(self._config.limits.jobs, wanted)

    def _publish(self, *, clean: bool) -> None:
        active, slots, now = self.active, self.slots, self._clock()
        assert active and active.work
        work, record, members = active.work, self._records[active], list(self._members)
        must_move = not (slots and slots.layout.fits(work))
        if must_move:
            for member in members:
                self.remove(member)
        if slots is None or must_move or not (members or self._expected):
            slots = self._use(self._plan(work))
        self.jobs.version_mask = mask_for(work, self._context.reach.works)
        self._working_at = now
        if not must_move and self.jobs.renew(active, work, record, slots):
            self._follow_repeat(members)
        else:
            self._published_at = now
            self.jobs.issue(
                active, work, self.space.history_of(record), slots, self._most_jobs(active)
            )
            for member in in_batches(members):
                if must_move:
                    self._reseat(member)
                elif not member.give_job(clean) and clean:
                    self._try_other_slot(member)
        self._on_change(self)

    def _follow_repeat(self, members: list[Member]) -> None:
        """A pool may repeat its job to show that it is alive, which miners need to hear too."""
        is_quiet = self._clock() - self._published_at > KEEPALIVE_SECONDS / 2
        if is_quiet:
            self._published_at = self._clock()
        for member in members:
            if not (has_job := self.jobs.was_sent_to(self._members[member])) or is_quiet:
                member.give_job(not has_job)
