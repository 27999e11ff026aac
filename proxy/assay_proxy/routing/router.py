"""Puts each miner of one route in a group, and opens and closes groups as they are needed.

Placing a miner takes constant time, however many groups there are and miners wait.
"""

from abc import ABC, abstractmethod
from collections import OrderedDict

from assay_proxy.jobs.extranonce import ExtranonceLayout, ExtranonceSlot
from assay_proxy.jobs.job import IssuedJob
from assay_proxy.routing.group import DedicatedGroup, GroupContext, Member, UpstreamGroup
from assay_proxy.routing.warnings import PortWarnings
from assay_proxy.upstream.record import Upstream
from assay_stratum.client import Login
from assay_stratum.job import Work

# How long an extra upstream connection is kept with no miner on it.
EMPTY_GROUP_SECONDS = 60

Groups = dict[UpstreamGroup, None]


class Router(ABC):
    def __init__(self, context: GroupContext, groups: Groups | None = None) -> None:
        """Routers that are given the same `groups` share the limit on connections."""
        self.groups: Groups = {} if groups is None else groups
        self._context = context
        self._warnings = PortWarnings(context.config, context.port_upstreams)
        self._group_of: dict[Member, UpstreamGroup] = {}
        self._waiting: OrderedDict[Member, None] = OrderedDict()
        """In order of arrival, the miners for which no group has room."""
        self.closed_groups_failovers = 0

    @property
    def failovers(self) -> int:
        return self.closed_groups_failovers + sum(group.failovers for group in self.groups)

    @property
    @abstractmethod
    def is_ready(self) -> bool:
        """Whether a miner that connected now would be given work."""

    @property
    def latest_work(self) -> Work | None:
        """None while no group has work."""
        return None

    @property
    def is_past_grace(self) -> bool:
        """Whether there has been no work for so long that miners should go to their backups."""
        return False

    @abstractmethod
    def place(self, member: Member) -> bool:
        """Have the miner join a group. If it cannot yet, its handshake is resumed when it has."""

    @abstractmethod
    def version_mask_for(self, member: Member) -> int | None:
        """What can be offered now. With None, the miner's handshake is resumed once it is known."""

    @abstractmethod
    def log_in(self, member: Member, worker: str, password: str) -> None:
        """Called with the first login of a miner that has joined a group."""

    @abstractmethod
    def release(self, member: Member) -> None:
        """The miner has gone, and all its shares have been forwarded."""

    def group_with_room(self, slot: ExtranonceSlot) -> UpstreamGroup | None:
        """For a miner that has its slot already. The group may have only just been opened."""
        return None

    def adopt(self, member: Member, group: UpstreamGroup) -> None:
        self._group_of[member] = group
        group.adopt(member)

    @abstractmethod
    def reopen(self, index: int, is_dedicated: bool) -> UpstreamGroup:
        """Stands for the group that had this place in `groups` before an upgrade."""

    def rejoin(self, member: Member, group: UpstreamGroup, layout: ExtranonceLayout) -> None:
        self._group_of[member] = group
        group.rejoin(member, layout)

    def active_upstreams(self) -> set[Upstream]:
        return {group.active.upstream for group in self.groups if group.active}

    def review(self) -> None:
        """The upstreams, their order or the limits have changed."""
        for group in list(self.groups):
            group.review()
        self.serve_waiting()

    def renew_crowded_work(self) -> None:
        for group in list(self.groups):
            group.renew_crowded_work()

    def tick(self, group: UpstreamGroup) -> None:
        """Called about once a second for each group."""
        group.tick()

    def close(self) -> None:
        self._waiting.clear()
        for group in list(self.groups):
            self._close(group)

    @abstractmethod
    def serve_waiting(self) -> None:
        """Find room for as many of the waiting miners as the limit on connections allows."""

    @property
    def _may_open(self) -> bool:
        return len(self.groups) < self._context.config.limits.upstream_connections

    def _open(self, group: UpstreamGroup) -> None:
        self.groups[group] = None
        group.review()

    def _close(self, group: UpstreamGroup) -> None:
        if group in self.groups:
            del self.groups[group]
            self.closed_groups_failovers += group.failovers
            group.close()


class SharingRouter(Router):
    """Puts as many miners on each upstream connection as its extranonce2 has room for."""

    def __init__(self, context: GroupContext) -> None:
        super().__init__(context)
        self._working: set[UpstreamGroup] = set()
        self._with_room: OrderedDict[UpstreamGroup, None] = OrderedDict()
        """A group is struck off when it refuses a miner, and listed again when it changes."""
        self._waiting_for_mask: dict[Member, None] = {}
        self._latest_job: IssuedJob | None = None
        self._latest_mask = 0
        self._stopped_working_at = context.clock()
        self._first = UpstreamGroup(context, self._group_changed, standby=True)
        self._open(self._first)

    @property
    def is_ready(self) -> bool:
        return bool(self._working)

    @property
    def latest_work(self) -> Work | None:
        return self._latest_job.work if self._working and self._latest_job else None

    @property
    def is_past_grace(self) -> bool:
        idle_for = self._context.clock() - self._stopped_working_at
        return not self._working and idle_for > self._context.config.port.grace

    def place(self, member: Member) -> bool:
        if not self._waiting and self._admit(member):
            return True
        self._waiting[member] = None
        self._open_for_waiting()
        return False

    def version_mask_for(self, member: Member) -> int | None:
        group = self._group_of.get(member)
        if group in self._working:
            return group.jobs.version_mask
        if self._working:
            return self._latest_mask
        self._waiting_for_mask[member] = None
        return None

    def log_in(self, member: Member, worker: str, password: str) -> None:
        """A shared connection has the configured login."""

    def release(self, member: Member) -> None:
        self._waiting.pop(member, None)
        self._waiting_for_mask.pop(member, None)
        if (group := self._group_of.pop(member, None)) in self.groups:
            group.remove(member)
            self._with_room[group] = None
            self.serve_waiting()

    def group_with_room(self, slot: ExtranonceSlot) -> UpstreamGroup | None:
        group = next((group for group in self.groups if group.has_room_for(slot)), None)
        if group is None and self._may_open:
            self._open(group := UpstreamGroup(self._context, self._group_changed))
        self._warnings.check_limit(group is None)
        return group

    def reopen(self, index: int, is_dedicated: bool) -> UpstreamGroup:
        if not index:
            return self._first
        self._open(group := UpstreamGroup(self._context, self._group_changed))
        return group

    def tick(self, group: UpstreamGroup) -> None:
        super().tick(group)
        is_unused = self._context.clock() - group.occupied_at > EMPTY_GROUP_SECONDS
        if is_unused and group is not self._first:
            self._close(group)
            self._group_changed(group)

    @property
    def _shared_groups(self) -> int:
        return len(self.groups)

    def _group_changed(self, group: UpstreamGroup) -> None:
        job = group.jobs.current
        if job is None or group not in self.groups:
            if group in self._working:
                self._working.remove(group)
                self._stopped_working_at = self._context.clock()
            self._with_room.pop(group, None)
            return
        self._working.add(group)
        self._with_room[group] = None
        self._latest_job = job
        self._latest_mask = group.jobs.version_mask
        if group is self._first:
            self._warnings.check_job(job)
            self._warnings.check_layout(job)
        waiting_for_mask, self._waiting_for_mask = self._waiting_for_mask, {}
        self.serve_waiting()
        for member in waiting_for_mask:
            member.resume_handshake()

    def _admit(self, member: Member) -> bool:
        while self._with_room:
            group = next(iter(self._with_room))
            if group.admit(member):
                self._group_of[member] = group
                return True
            del self._with_room[group]
        return False

    def serve_waiting(self) -> None:
        while self._waiting and self._admit(member := next(iter(self._waiting))):
            del self._waiting[member]
            member.resume_handshake()
        self._open_for_waiting()

    def _open_for_waiting(self) -> None:
        if not (self._working and self._latest_job):
            return
        slots = self._latest_job.layout.slots
        unprovided = len(self._waiting) - slots * (self._shared_groups - len(self._working))
        while unprovided > 0 and self._may_open:
            self._open(UpstreamGroup(self._context, self._group_changed))
            unprovided -= slots
        self._warnings.check_limit(unprovided)


class DedicatedRouter(Router):
    """Gives each miner an upstream connection of its own: the choice that `unsplit` makes."""

    def __init__(self, context: GroupContext, groups: Groups | None = None) -> None:
        super().__init__(context, groups)
        self._awaited_by: dict[UpstreamGroup, Member] = {}

    @property
    def is_ready(self) -> bool:
        # It learns of its upstreams only when a miner comes, so it must let one in.
        return True

    @property
    def own_groups(self) -> int:
        return len(self._group_of)

    def place(self, member: Member) -> bool:
        if member not in self._group_of:
            self._waiting[member] = None
            self.serve_waiting()
        return False

    def version_mask_for(self, member: Member) -> int:
        group = self._group_of.get(member)
        if group and group.active:
            return group.jobs.version_mask
        # `mining.set_version_mask` corrects this if need be.
        return self._context.chain.usual_version_mask

    def log_in(self, member: Member, worker: str, password: str) -> None:
        group = self._group_of[member]
        assert isinstance(group, DedicatedGroup)
        group.log_in(Login(worker, password))

    def release(self, member: Member) -> None:
        self._waiting.pop(member, None)
        if group := self._group_of.pop(member, None):
            self._awaited_by.pop(group, None)
            group.remove(member)
            self._close(group)
            self.serve_waiting()

    def reopen(self, index: int, is_dedicated: bool) -> UpstreamGroup:
        self._open(group := DedicatedGroup(self._context, self._group_changed))
        return group

    def _group_changed(self, group: UpstreamGroup) -> None:
        if job := group.jobs.current:
            self._warnings.check_job(job)
        if (member := self._awaited_by.get(group)) and group.admit(member):
            del self._awaited_by[group]
            member.resume_handshake()

    def serve_waiting(self) -> None:
        while self._waiting and self._may_open:
            member, _ = self._waiting.popitem(last=False)
            group = self._group_of[member] = DedicatedGroup(self._context, self._group_changed)
            self._awaited_by[group] = member
            self._open(group)
        self._warnings.check_limit(len(self._waiting))
