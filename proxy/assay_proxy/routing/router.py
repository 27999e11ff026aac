"""Puts each miner of one route in a group, and opens and closes groups as they are needed.

Miners share a group when they are for the same accounts, and their search spaces are equal and
allow it. Placing a miner in a new slot takes constant time, however many there are.
"""

from collections import OrderedDict
from dataclasses import dataclass, field
from math import ceil, inf

from assay_proxy.jobs.job import IssuedJob
from assay_proxy.jobs.slots import Slots
from assay_proxy.jobs.spaces import SearchSpace
from assay_proxy.routing.group import GroupContext, UpstreamGroup
from assay_proxy.routing.member import Member
from assay_proxy.routing.warnings import PortWarnings
from assay_proxy.upstream.connection import UpstreamConnection
from assay_proxy.upstream.record import Upstream
from assay_stratum.client import Login
from assay_stratum.dialects.bitcoin import Extranonce
from assay_stratum.job import Work

# How long an extra upstream connection is kept with no miner on it.
EMPTY_GROUP_SECONDS = 60

# Miners that were asked to leave a busy connection are back within this time.
SPREAD_SECONDS = 120

_NO_ACCOUNTS: frozenset[str] = frozenset()


@dataclass(slots=True, eq=False)
class _Lane:
    """The miners and groups that may go together."""

    space: SearchSpace
    accounts: frozenset[str]
    login: Login | None
    """One that is for those accounts, if there are any."""
    groups: dict[UpstreamGroup, None] = field(default_factory=dict)
    waiting: OrderedDict[Member, None] = field(default_factory=OrderedDict)
    """In order of arrival."""
    with_room: OrderedDict[UpstreamGroup, None] = field(default_factory=OrderedDict)
    """A group is struck off when it refuses a miner, and listed again when it changes."""
    opening: set[UpstreamGroup] = field(default_factory=set)
    """Those that will have room once their upstream has answered."""
    most_miners: int = 0
    spreads_until: float = -inf
    """After a group has been too busy for its pool, none takes more than that until this time."""


class Router:
    def __init__(self, context: GroupContext, usual_space: SearchSpace) -> None:
        self.groups: dict[UpstreamGroup, _Lane] = {}
        self._context = context
        self._config = context.jobs.config
        self._clock = context.jobs.clock
        self._is_limited = context.jobs.chain.dialect.pace.most_in_a_second < inf
        self._warnings = PortWarnings(self._config)
        self._lanes: dict[tuple[SearchSpace, frozenset[str]], _Lane] = {}
        self._group_of: dict[Member, UpstreamGroup] = {}
        self._awaited: dict[_Lane, None] = {}
        """The lanes in which miners may be waiting."""
        self._waiting_for_mask: dict[Member, None] = {}
        self._working: dict[UpstreamGroup, None] = {}
        """The shared groups that have work."""
        self._latest_job: IssuedJob | None = None
        self._latest_mask = 0
        self._stopped_working_at = self._clock()
        self._closed_groups_failovers = 0
        self.first: UpstreamGroup | None = None
        """It stays connected to every upstream. There is none where no miners share."""
        if usual_space.is_shared:
            self.first = self._open(self._lane(usual_space, None), standby=True)

    @property
    def failovers(self) -> int:
        return self._closed_groups_failovers + sum(group.failovers for group in self.groups)

    @property
    def is_ready(self) -> bool:
        """Without a first group it learns of its upstreams only from a miner, so it lets one in."""
        return bool(self._working) or self.first is None

    @property
    def is_past_grace(self) -> bool:
        """Whether there has been no work for so long that miners should go to their backups."""
        if self._working or self.first is None:
            return False
        return self._clock() - self._stopped_working_at > self._config.port.grace

    @property
    def latest_work(self) -> Work | None:
        return self._latest_job.work if self._working and self._latest_job else None

    @property
    def connection(self) -> UpstreamConnection | None:
        """That of the shared group that has had work for longest."""
        return next((group.active for group in self._working), None)

    def active_upstreams(self) -> set[Upstream]:
        return {group.active.upstream for group in self.groups if group.active}

    def group_of(self, member: Member) -> UpstreamGroup | None:
        return self._group_of.get(member)

    def suits(self, member: Member) -> bool:
        """Whether the miner's group, if it has one, is for the accounts of its login."""
        group = self._group_of.get(member)
        lane = self.groups.get(group) if group else None
        return not lane or lane.accounts == self._accounts(lane.space, member.session.worker)

    def can_take(self, member: Member, kept: Extranonce | None) -> bool:
        """For one from another group. If it has work, it must get other work here at once."""
        session = member.session
        if kept is None:
            return self.is_ready or not session.is_mining
        group = self._group_for(kept, self._lane(member.space, session.worker))
        return group is not None and (group in self._working or not session.is_mining)

    def place(self, member: Member, login: str | None, kept: Extranonce | None = None) -> bool:
        """Seat the miner, with the extranonce `kept` if there is one.

        If that cannot be done yet, its handshake is resumed when it has been.
        """
        lane = self._lane(member.space, login)
        if kept and (group := self._group_for(kept, lane)):
            self._group_of[member] = group
            group.adopt(member, kept)
            return True
        if not lane.waiting and self._admit(member, lane):
            return True
        lane.waiting[member] = self._awaited[lane] = None
        self._open_for_waiting()
        return False

    def version_mask_for(self, member: Member) -> int | None:
        """What can be offered now. With None, the miner's handshake is resumed once it is known."""
        if (group := self._group_of.get(member)) and group.jobs.current:
            return group.jobs.version_mask
        if self._working:
            return self._latest_mask
        if self.first is None:
            # `mining.set_version_mask` corrects this if need be.
            return self._context.jobs.chain.usual_version_mask
        self._waiting_for_mask[member] = None
        return None

    def log_in(self, member: Member, login: Login) -> None:
        """A connection of the miner's own is opened before its login may be known."""
        if (group := self._group_of.get(member)) and not (group.space.is_shared or group.login):
            group.log_in(login)

    def release(self, member: Member) -> None:
        """The miner has left for another group, or has gone and its shares have been forwarded."""
        self._waiting_for_mask.pop(member, None)
        group = self._group_of.pop(member, None)
        if group is None or group not in self.groups:
            for lane in self._awaited:
                lane.waiting.pop(member, None)
            return
        group.remove(member)
        if group.space.is_shared:
            self.groups[group].with_room[group] = None
        else:
            self._close(group)
        self._serve_waiting()

    def review(self) -> None:
        """The upstreams, their order or the limits have changed."""
        for group in list(self.groups):
            group.review()
        self._serve_waiting()

    def tick(self, group: UpstreamGroup) -> None:
        """Called about once a second for each group."""
        group.tick()
        if group in self.groups and group.load and (part := group.load.take_excess(self._clock())):
            self._thin_out(group, part)
        self._place_the_unseated(group)
        is_spare = self._clock() - group.occupied_at > EMPTY_GROUP_SECONDS
        if group is self.first:
            is_spare = (is_spare or not group.was_taken) and self._pass_standby_on()
        if is_spare:
            self._close(group)
            self._serve_waiting()

    def close(self) -> None:
        self._awaited.clear()
        for group in list(self.groups):
            self._close(group)

    def reopen(self, space: SearchSpace, login: Login | None) -> UpstreamGroup:
        """Stands for a group from before an upgrade, other than the first."""
        lane = self._lane(space, login.user if login else None)
        group = self._open(lane)
        if not space.is_shared:
            lane.opening.discard(group)
            if login:
                group.log_in(login)
        return group

    def rejoin(self, member: Member, group: UpstreamGroup, slots: Slots) -> None:
        self._group_of[member] = group
        group.rejoin(member, slots)

    def _accounts(self, space: SearchSpace, login: str | None) -> frozenset[str]:
        owners = self._config.owners
        if login is None or not (owners.has_accounts and space.is_shared):
            return _NO_ACCOUNTS
        return owners.accounts_of(login, self._context.route)

    def _lane(self, space: SearchSpace, login: str | None) -> _Lane:
        accounts = self._accounts(space, login)
        if (lane := self._lanes.get((space, accounts))) is None:
            own = Login(login) if accounts and login is not None else None
            lane = self._lanes[space, accounts] = _Lane(space, accounts, own)
            # Listed like this, it is forgotten again unless it gets a group or a miner.
            self._awaited[lane] = None
        return lane

    def _make_room(self, lane: _Lane) -> bool:
        """Whether another group may be opened. An empty one of another lane gives way."""
        if len(self.groups) >= self._config.limits.upstream_connections:
            spare = (it for it, its in self.groups.items() if its is not lane and not its.waiting)
            idle = (it for it in spare if it.is_empty and self._clock() - it.occupied_at > 1)
            if group := next((it for it in idle if it is not self.first), None):
                self._close(group)
        return len(self.groups) < self._config.limits.upstream_connections

    def _open(self, lane: _Lane, *, standby: bool = False) -> UpstreamGroup:
        group = UpstreamGroup(self._context, lane.space, self._changed, lane.login, standby=standby)
        self.groups[group] = lane
        lane.groups[group] = None
        lane.opening.add(group)
        group.review()
        return group

    def _close(self, group: UpstreamGroup) -> None:
        if lane := self.groups.get(group):
            self._note_idle(group, lane)
            del self.groups[group], lane.groups[group]
            lane.opening.discard(group)
            self._awaited[lane] = None
            self._closed_groups_failovers += group.failovers
            group.close()

    def _note_idle(self, group: UpstreamGroup, lane: _Lane) -> None:
        lane.with_room.pop(group, None)
        if group in self._working:
            del self._working[group]
            self._stopped_working_at = self._clock()
            self._context.on_work()

    def _changed(self, group: UpstreamGroup) -> None:
        self._note_change(group)
        self._place_the_unseated(group)

    def _note_change(self, group: UpstreamGroup) -> None:
        lane, job = self.groups[group], group.jobs.current_job
        if job and (group is self.first or not group.space.is_shared):
            self._warnings.check_job(job)
        if not group.can_admit:
            self._note_idle(group, lane)
            if group.space.is_shared:
                lane.opening.add(group)
            return
        lane.opening.discard(group)
        lane.with_room[group] = None
        if group.space.is_shared:
            self._working[group] = None
            self._latest_job, self._latest_mask = job, group.jobs.version_mask
            self._context.on_work()
        self._serve_waiting()
        if not group.space.is_shared and group.can_admit:
            # The miner for which it was opened has gone, and its extranonce might not last.
            self._close(group)
        if self._working and self._waiting_for_mask:
            waiting_for_mask, self._waiting_for_mask = self._waiting_for_mask, {}
            for member in waiting_for_mask:
                member.resume_handshake()

    def _group_for(self, kept: Extranonce, lane: _Lane) -> UpstreamGroup | None:
        """It may have only just been opened."""
        group = next((it for it in lane.groups if it.has_room_for(kept)), None)
        if group is None and self._make_room(lane):
            group = self._open(lane)
        self._warnings.check_limit(group is None)
        return group

    def _pass_standby_on(self) -> bool:
        """All the miners may need another kind of space, and pools drop an idle connection."""
        used = (it for it in self._working if it.members and not self.groups[it].accounts)
        if heir := next(used, None):
            self.first = heir
            heir.stand_by()
        return heir is not None

    def _thin_out(self, group: UpstreamGroup, part: float) -> None:
        """Spread its miners over more connections, as far as the limit on those allows."""
        lane, members = self.groups[group], list(group.members)
        spare = self._config.limits.upstream_connections - len(self.groups)
        kept = max(round(len(members) * (1 - part)), ceil(len(members) / max(spare // 2, 1)), 1)
        lane.most_miners, lane.spreads_until = kept, self._clock() + SPREAD_SECONDS
        members.sort(key=lambda it: it.session.can_change_extranonce)
        for member in members[kept:]:
            group.send_away(member)

    def _place_the_unseated(self, group: UpstreamGroup) -> None:
        while group.unseated:
            if self._group_of.get(member := group.unseated.pop()) is group:
                del self._group_of[member]
                self.place(member, member.session.worker)

    def _is_busy(self, group: UpstreamGroup, lane: _Lane) -> bool:
        if not (group.load and group.members):
            return False
        return group.load.is_high(self._clock()) or len(group.members) >= self._most_in(lane)

    def _most_in(self, lane: _Lane) -> float:
        return lane.most_miners if self._clock() < lane.spreads_until else inf

    def _admit(self, member: Member, lane: _Lane) -> bool:
        while lane.with_room:
            group = next(iter(lane.with_room))
            if not (self._is_limited and self._is_busy(group, lane)) and group.admit(member):
                self._group_of[member] = group
                if member.session.is_logged_in and member.session.worker is not None:
                    self.log_in(member, Login(member.session.worker))
                return True
            del lane.with_room[group]
        return False

    def _serve_waiting(self) -> None:
        """Find room for as many of the waiting miners as the limit on connections allows."""
        for lane in list(self._awaited):
            while lane.waiting and self._admit(member := next(iter(lane.waiting)), lane):
                del lane.waiting[member]
                member.resume_handshake()
        self._open_for_waiting()

    def _open_for_waiting(self) -> None:
        unprovided = 0
        for lane in list(self._awaited):
            if not lane.waiting:
                del self._awaited[lane]
                if not lane.groups:
                    self._lanes.pop((lane.space, lane.accounts), None)
            elif room := self._room_in(lane):
                while len(lane.waiting) > room * len(lane.opening) and self._make_room(lane):
                    self._open(lane)
                unprovided += max(len(lane.waiting) - room * len(lane.opening), 0)
        self._warnings.check_limit(unprovided)

    def _room_in(self, lane: _Lane) -> int:
        """How many miners a new group would take, or 0 if there is no telling."""
        if not lane.space.is_shared:
            return 1
        if (work := self.latest_work) is None:
            return 0
        slots = lane.space.layout_for(work, self._context.reach.works).slots
        return int(min(slots, self._most_in(lane)))
