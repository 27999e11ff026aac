"""Puts each miner of one route in a group, and opens and closes groups as they are needed.

Miners share a group when their search spaces are equal and allow it. Placing a miner in a new slot
takes constant time, however many groups there are and miners wait.
"""

from collections import OrderedDict, defaultdict
from dataclasses import dataclass, field

from assay_proxy.jobs.job import IssuedJob
from assay_proxy.jobs.slots import Slots
from assay_proxy.jobs.spaces import SearchSpace
from assay_proxy.routing.group import GroupContext, UpstreamGroup
from assay_proxy.routing.member import Member
from assay_proxy.routing.warnings import PortWarnings
from assay_proxy.session.events import LoggedIn
from assay_proxy.upstream.record import Upstream
from assay_stratum.client import Login
from assay_stratum.dialects.bitcoin import Extranonce
from assay_stratum.job import Work

# How long an extra upstream connection is kept with no miner on it.
EMPTY_GROUP_SECONDS = 60


@dataclass(slots=True)
class _Lane:
    """The miners and groups of one search space that have yet to meet."""

    waiting: OrderedDict[Member, None] = field(default_factory=OrderedDict)
    """In order of arrival."""
    with_room: OrderedDict[UpstreamGroup, None] = field(default_factory=OrderedDict)
    """A group is struck off when it refuses a miner, and listed again when it changes."""
    opening: set[UpstreamGroup] = field(default_factory=set)
    """Those that will have room once their upstream has answered."""


class Router:
    def __init__(self, context: GroupContext, usual_space: SearchSpace) -> None:
        self.groups: dict[UpstreamGroup, None] = {}
        self._context = context
        self._config = context.jobs.config
        self._clock = context.jobs.clock
        self._warnings = PortWarnings(self._config, context.port_upstreams)
        self._lanes: defaultdict[SearchSpace, _Lane] = defaultdict(_Lane)
        self._group_of: dict[Member, UpstreamGroup] = {}
        self._waiting_for_mask: dict[Member, None] = {}
        self._working: set[UpstreamGroup] = set()
        """The shared groups that have work."""
        self._latest_job: IssuedJob | None = None
        self._latest_mask = 0
        self._stopped_working_at = self._clock()
        self._closed_groups_failovers = 0
        self.first: UpstreamGroup | None = None
        """It stays connected to every upstream. There is none where no miners share."""
        if usual_space.is_shared:
            self.first = self._open(usual_space, standby=True)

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

    def active_upstreams(self) -> set[Upstream]:
        return {group.active.upstream for group in self.groups if group.active}

    def can_take(self, member: Member) -> bool:
        """For one from another route. If it has work, it must get other work here at once."""
        if not (member.space.travels and (extranonce := member.session.feed.extranonce)):
            return self.is_ready or not member.session.is_mining
        group = self._group_for(extranonce, member.space)
        return group is not None and (group in self._working or not member.session.is_mining)

    def place(self, member: Member) -> bool:
        """Seat the miner. If that cannot be done yet, its handshake is resumed when it has been."""
        space = member.space
        extranonce = member.session.feed.extranonce
        if extranonce and space.travels and (group := self._group_for(extranonce, space)):
            self._group_of[member] = group
            group.adopt(member, extranonce)
            return True
        lane = self._lanes[space]
        if not lane.waiting and self._admit(member, lane):
            return True
        lane.waiting[member] = None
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

    def log_in(self, member: Member, login: LoggedIn) -> None:
        """Called with the first login of a miner that has a connection of its own."""
        if (group := self._group_of.get(member)) and not group.space.is_shared:
            group.log_in(Login(login.worker, login.password))

    def release(self, member: Member) -> None:
        """The miner has left for another route, or has gone and its shares have been forwarded."""
        self._waiting_for_mask.pop(member, None)
        if (group := self._group_of.pop(member, None)) not in self.groups:
            for lane in self._lanes.values():
                lane.waiting.pop(member, None)
            return
        group.remove(member)
        if group.space.is_shared:
            self._lanes[group.space].with_room[group] = None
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
        if self._clock() - group.occupied_at > EMPTY_GROUP_SECONDS and group is not self.first:
            self._close(group)
            self._serve_waiting()

    def close(self) -> None:
        self._lanes.clear()
        for group in list(self.groups):
            self._close(group)

    def reopen(self, space: SearchSpace) -> UpstreamGroup:
        """Stands for a group from before an upgrade, other than the first."""
        group = self._open(space)
        if not space.is_shared:
            self._lanes[space].opening.discard(group)
        return group

    def rejoin(self, member: Member, group: UpstreamGroup, slots: Slots) -> None:
        self._group_of[member] = group
        group.rejoin(member, slots)

    @property
    def _may_open(self) -> bool:
        return len(self.groups) < self._config.limits.upstream_connections

    def _open(self, space: SearchSpace, *, standby: bool = False) -> UpstreamGroup:
        group = UpstreamGroup(self._context, space, self._group_changed, standby=standby)
        self.groups[group] = None
        self._lanes[space].opening.add(group)
        group.review()
        return group

    def _close(self, group: UpstreamGroup) -> None:
        if group in self.groups:
            del self.groups[group]
            self._closed_groups_failovers += group.failovers
            self._note_idle(group)
            self._lanes[group.space].opening.discard(group)
            group.close()

    def _note_idle(self, group: UpstreamGroup) -> None:
        self._lanes[group.space].with_room.pop(group, None)
        if group in self._working:
            self._working.remove(group)
            self._stopped_working_at = self._clock()

    def _group_changed(self, group: UpstreamGroup) -> None:
        lane, job = self._lanes[group.space], group.jobs.current_job
        if job and (group is self.first or not group.space.is_shared):
            self._warnings.check_job(job, group.space)
        if not group.can_admit:
            self._note_idle(group)
            if group.space.is_shared:
                lane.opening.add(group)
            return
        lane.opening.discard(group)
        lane.with_room[group] = None
        if group.space.is_shared:
            self._working.add(group)
            self._latest_job, self._latest_mask = job, group.jobs.version_mask
        self._serve_waiting()
        if not group.space.is_shared and group.can_admit:
            # The miner for which it was opened has gone, and its extranonce might not last.
            self._close(group)
        if self._working and self._waiting_for_mask:
            waiting_for_mask, self._waiting_for_mask = self._waiting_for_mask, {}
            for member in waiting_for_mask:
                member.resume_handshake()

    def _group_for(self, extranonce: Extranonce, space: SearchSpace) -> UpstreamGroup | None:
        """It may have only just been opened."""
        fitting = (it for it in self.groups if it.space == space and it.has_room_for(extranonce))
        if (group := next(fitting, None)) is None and self._may_open:
            group = self._open(space)
        self._warnings.check_limit(group is None)
        return group

    def _admit(self, member: Member, lane: _Lane) -> bool:
        while lane.with_room:
            group = next(iter(lane.with_room))
            if group.admit(member):
                self._group_of[member] = group
                return True
            del lane.with_room[group]
        return False

    def _serve_waiting(self) -> None:
        """Find room for as many of the waiting miners as the limit on connections allows."""
        for lane in list(self._lanes.values()):
            while lane.waiting and self._admit(member := next(iter(lane.waiting)), lane):
                del lane.waiting[member]
                member.resume_handshake()
        self._open_for_waiting()

    def _open_for_waiting(self) -> None:
        unprovided = 0
        for space, lane in list(self._lanes.items()):
            if lane.waiting and (room := self._room_in(space)):
                while len(lane.waiting) > room * len(lane.opening) and self._may_open:
                    self._open(space)
                unprovided += max(len(lane.waiting) - room * len(lane.opening), 0)
        self._warnings.check_limit(unprovided)

    def _room_in(self, space: SearchSpace) -> int:
        """How many miners a new group would take, or 0 if there is no telling."""
        if not space.is_shared:
            return 1
        return self._latest_job.layout.slots if self._working and self._latest_job else 0
