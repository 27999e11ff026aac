"""Gives each of a port's miners to the route that takes its login, or to the target of a split.

Most miners must be told their extranonce before they say who they are. If a miner's search space
travels, it gets one that fits every pool, and keeps it in whichever group it then joins.

Any other miner joins a route on a guess. If its login shows that to be wrong, it is told another
extranonce, or else connects anew and is expected.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from assay_proxy.config.settings import RouteSettings
from assay_proxy.jobs.context import JobContext
from assay_proxy.jobs.slots import PortPrefixes
from assay_proxy.jobs.spaces import SearchSpace, space_for
from assay_proxy.routing.expected import ExpectedMiners
from assay_proxy.routing.failover import LINGER_SECONDS, SETTLING_SECONDS
from assay_proxy.routing.group import GroupContext, UpstreamGroup
from assay_proxy.routing.member import Member
from assay_proxy.routing.router import Router
from assay_proxy.routing.split import Split, SplitPart
from assay_proxy.routing.upstreams import Connector, PortUpstreams, UpstreamList
from assay_proxy.session.events import LoggedIn
from assay_stratum.firmware import Firmware
from assay_stratum.job import Work


@dataclass(slots=True, eq=False)
class Route:
    name: str
    upstreams: UpstreamList
    router: Router
    split: Split[Member]
    removed_at: float | None = None
    """A route that a reload has removed serves on until its miners and their shares are gone."""

    @property
    def is_on_backup(self) -> bool:
        return bool(self.router.active_upstreams() - {self.upstreams.in_order[0]})


class Routes:
    def __init__(self, jobs: JobContext, connector: Connector) -> None:
        self.by_name: dict[str, Route] = {}
        self.configured: list[Route] = []
        self.upstreams = PortUpstreams()
        self._jobs = jobs
        self._config = jobs.config
        self._clock = jobs.clock
        self._connector = connector
        self._settles_at = jobs.clock() + SETTLING_SECONDS
        self._closed_failovers = 0
        self.usual_space = self.space_for(jobs.chain.dialect.firmware)
        self._prefixes: PortPrefixes | None = None
        self._waiting: dict[Member, None] = {}
        """The miners whose handshake waits until the pools' terms are known."""
        self._unsettled: dict[Member, float] = {}
        """Those that have logged in and are not yet on their route, each with since when."""
        self._expected = ExpectedMiners(jobs.clock)
        self._only: Route | None = None
        """On a port without routes, a miner can join a group before it logs in."""
        self.reload()

    @property
    def is_ready(self) -> bool:
        return any(route.router.is_ready for route in self.configured)

    @property
    def is_past_grace(self) -> bool:
        if self._only:
            return self._only.router.is_past_grace
        return all(route.router.is_past_grace for route in self.configured)

    @property
    def failovers(self) -> int:
        return self._closed_failovers + sum(it.router.failovers for it in self.by_name.values())

    @property
    def groups(self) -> list[tuple[Router, UpstreamGroup]]:
        routers = [route.router for route in self.by_name.values()]
        return [(router, group) for router in routers for group in router.groups]

    def space_for(self, firmware: Firmware) -> SearchSpace:
        return space_for(firmware, self._config.port.unsplit)

    def part_for(self, home: str, target: str) -> SplitPart[Member] | None:
        """None if the route `home` has been closed."""
        route = self.by_name.get(home)
        return route.split.part_for(target) if route else None

    def reload(self) -> None:
        """`check_route` must then be called for each miner."""
        port = self._config.port
        self.configured = [self._reload_route(settings) for settings in port.routes]
        self.upstreams.reload(route.upstreams for route in self.configured)
        self._only = None if port.route else self.configured[0]
        if self._only:
            self._prefixes = None
        for route in self.by_name.values():
            if route not in self.configured and route.removed_at is None:
                route.removed_at = self._clock()
                route.split.reload({})
            route.router.review()

    def place(self, member: Member, worker: str | None = None) -> bool:
        """Give the miner an extranonce. If there is none yet, its handshake is resumed later."""
        if route := self._route_before_login(member):
            return route.router.place(member)
        if (work := self._work_to_go_by(member)) is None:
            return False
        if member.space.travels:
            member.session.feed.extranonce = self._prefixes_for(member, work).take()
            return True
        route = self._guess_route(member, worker)
        self.enter(member, route.split.home)
        return route.router.place(member)

    def version_mask_for(self, member: Member) -> int | None:
        """What can be offered now. With None, the miner's handshake is resumed once it is known."""
        if route := self._route_before_login(member):
            return route.router.version_mask_for(member)
        work = self._work_to_go_by(member)
        return None if work is None else self.upstreams.mask_for(work)

    def await_work(self, member: Member) -> None:
        """The miner's handshake is resumed when an upstream has next been heard from."""
        self._waiting[member] = None

    def log_in(self, member: Member, login: LoggedIn) -> None:
        """Called with the first login of a miner that has an extranonce."""
        if member.part and not member.space.is_shared:
            self.by_name[member.part.target].router.log_in(member, login)
        if not (self._only and member.part is self._only.split.home):
            self.check_route(member)

    def check_route(self, member: Member) -> None:
        """Send a miner that is not on the route for its login there."""
        worker, now = member.session.worker, self._clock()
        if worker is None or member.session.feed.extranonce is None:
            return
        since = self._unsettled.pop(member, now)
        if (name := self._config.route_for(worker)) is None:
            member.dismiss("no-route")
            return
        route = self.by_name[name]
        if member.part and member.part.home == name:
            return
        if route.router.is_past_grace or now - since > self._config.port.grace:
            member.dismiss("no-upstream")
        elif not self._move(member, route.split.home):
            self._unsettled[member] = since

    def release(self, member: Member) -> None:
        """The miner has gone, and all its shares have been forwarded."""
        self._waiting.pop(member, None)
        self._unsettled.pop(member, None)
        self._leave_part(member)
        if self._prefixes and member.space.travels and member.session.feed.extranonce:
            self._prefixes.give_back(member.session.feed.extranonce)

    def enter(self, member: Member, part: SplitPart[Member]) -> None:
        part.members[member] = None
        member.work_in(part)

    def renew_block_work(self, is_urgent: bool) -> None:
        for _, group in self.groups:
            group.renew_block_work(clean=is_urgent)

    def renew_crowded_work(self) -> None:
        for _, group in self.groups:
            group.renew_crowded_work()

    def serve_waiting(self) -> None:
        """Called once a second, and whenever an upstream has come up or failed."""
        if self._waiting and (self._only or self._settled_work()):
            waiting, self._waiting = self._waiting, {}
            for member in waiting:
                member.resume_handshake()

    def tick(self, elapsed: float) -> None:
        """Called about once a second, besides each router's own `tick` for its groups."""
        self.serve_waiting()
        for member in list(self._unsettled):
            self.check_route(member)
        for route in list(self.by_name.values()):
            for member, part in route.split.tick(elapsed, self._has_work):
                if route.router.is_ready:
                    self._move(member, part)
            if route.router.is_past_grace:
                # Those that are away on a split must go to their own backups with the rest.
                for part in route.split.parts.values():
                    for member in list(part.members if part.target != route.name else ()):
                        member.dismiss("no-upstream")
            if route.removed_at is not None:
                self._close_if_unused(route, route.removed_at)

    def close(self) -> None:
        for route in self.by_name.values():
            route.router.close()

    def _reload_route(self, settings: RouteSettings) -> Route:
        config, name = self._config, settings.name
        if route := self.by_name.get(name):
            route.upstreams.reload(settings)
            route.removed_at = None
        else:
            upstreams = UpstreamList(config.name, settings)
            context = GroupContext(self._jobs, upstreams, self.upstreams, self._connector)
            route = Route(name, upstreams, Router(context, self.usual_space), Split(name))
            self.by_name[name] = route
        route.split.reload(settings.split)
        return route

    def _route_before_login(self, member: Member) -> Route | None:
        if self._only and member.part is None and member.session.feed.extranonce is None:
            self.enter(member, self._only.split.home)
        return self.by_name[member.part.target] if member.part else None

    def _guess_route(self, member: Member, worker: str | None) -> Route:
        name = self._config.route_for(worker) if worker else self._expected.take(member.address)
        known = [route for route in self.configured if route.name == name]
        return (known or [route for route in self.configured if route.router.is_ready])[-1]

    def _prefixes_for(self, member: Member, work: Work) -> PortPrefixes:
        layout = member.space.layout_for(work, self._config.port, self.upstreams.extranonce2_sizes)
        if self._prefixes is None or self._prefixes.layout != layout:
            held = (each.session.feed.extranonce for each in self._members())
            self._prefixes = PortPrefixes(layout, filter(None, held), self._clock)
        return self._prefixes

    def _work_to_go_by(self, member: Member) -> Work | None:
        if (work := self._settled_work()) is None:
            self._waiting[member] = None
        return work

    def _settled_work(self) -> Work | None:
        """Any route's work, once every pool has had its chance to say how much room it leaves."""
        is_settling = self._clock() < self._settles_at
        if is_settling and not all(it.last_work or it.failures for it in self.upstreams.all):
            return None
        return next(filter(None, (route.router.latest_work for route in self.configured)), None)

    def _has_work(self, name: str) -> bool:
        return self.by_name[name].router.is_ready

    def _members(self) -> Iterator[Member]:
        for route in self.by_name.values():
            for part in route.split.parts.values():
                yield from part.members

    def _move(self, member: Member, part: SplitPart[Member]) -> bool:
        """A miner that has work keeps it until the new route has a job for it."""
        session, router, before = member.session, self.by_name[part.target].router, member.part
        if member.is_closing:
            return False
        if before and before.target == part.target:
            del before.members[member]
            self.enter(member, part)
            return True
        if not router.can_take(member):
            return False
        can_follow = member.space.travels or session.can_change_extranonce
        if not can_follow and before and before.home == part.home:
            # A split is not worth the seconds that connecting anew costs each time.
            before.members.move_to_end(member)
            return False
        self._leave_part(member)
        self.enter(member, part)
        if can_follow:
            router.place(member)
        else:
            self._expected.add(member.address, part.target)
            member.ask_back()
        return True

    def _leave_part(self, member: Member) -> None:
        if part := member.part:
            del part.members[member]
            self.by_name[part.target].router.release(member)

    def _close_if_unused(self, route: Route, removed_at: float) -> None:
        parts = (part for each in self.by_name.values() for part in each.split.parts.values())
        if any(part.members and route.name in (part.home, part.target) for part in parts):
            route.removed_at = self._clock()
        elif self._clock() - removed_at > LINGER_SECONDS:
            self._closed_failovers += route.router.failovers
            self.by_name.pop(route.name).router.close()
