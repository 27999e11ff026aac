"""Gives each of a port's miners to the route that takes its login, or to the target of a split.

A miner must be told its extranonce before it says who it is. So on a port with routes, it gets a
slot that fits every pool, and keeps that slot in whichever group it then joins.

With no coinbase, no slot fits every pool. Such a miner joins a route on a guess. If its login
shows that to be wrong, it is told another slot, or else connects anew and is expected.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from assay_proxy.blocks.auxpow import MergedWork
from assay_proxy.config.live import PortConfig
from assay_proxy.config.settings import RouteSettings
from assay_proxy.jobs.extranonce import ExtranonceSlot, PortSlots
from assay_proxy.jobs.job import Serials
from assay_proxy.jobs.prefixes import Prefixes
from assay_proxy.routing.expected import ExpectedMiners
from assay_proxy.routing.failover import LINGER_SECONDS, SETTLING_SECONDS
from assay_proxy.routing.group import GroupContext, Member, UpstreamGroup
from assay_proxy.routing.mixed_router import MixedRouter
from assay_proxy.routing.router import DedicatedRouter, Router, SharingRouter
from assay_proxy.routing.split import Part, Split
from assay_proxy.routing.upstreams import Connector, PortUpstreams, UpstreamList
from assay_stratum.job import Work
from assay_validator import Validator
from assay_validator.chain import Chain


class RoutedMember(Member, Protocol):
    @property
    def address(self) -> str: ...

    @property
    def part(self) -> "Part[RoutedMember] | None":
        """None until it has a route."""

    def work_in(self, part: "Part[RoutedMember]") -> None: ...

    def reserve(self, slot: ExtranonceSlot) -> None:
        """Take a slot that is in no group yet."""

    def leave_slot(self) -> None: ...


@dataclass(slots=True, eq=False)
class Route:
    name: str
    upstreams: UpstreamList
    router: Router
    split: Split[RoutedMember]
    removed_at: float | None = None
    """A route that a reload has removed serves on until its miners and their shares are gone."""

    @property
    def is_on_backup(self) -> bool:
        return bool(self.router.active_upstreams() - {self.upstreams.in_order[0]})


class Routes:
    def __init__(
        self,
        config: PortConfig,
        chain: Chain,
        validator: Validator,
        connector: Connector,
        clock: Callable[[], float],
        serials: Serials,
        prefixes: Prefixes,
    ) -> None:
        self._counters = serials, prefixes
        self.by_name: dict[str, Route] = {}
        self.configured: list[Route] = []
        self.upstreams = PortUpstreams()
        self._config = config
        self._chain = chain
        self._validator = validator
        self._connector = connector
        self._clock = clock
        self._settles_at = clock() + SETTLING_SECONDS
        self._closed_failovers = 0
        self._slots: PortSlots | None = None
        self._waiting: dict[RoutedMember, None] = {}
        """The miners whose handshake waits until the pools' terms are known."""
        self._unsettled: dict[RoutedMember, float] = {}
        """Those that have logged in and are not yet on their route, each with since when."""
        self._expected = ExpectedMiners(clock)
        self._only: Route | None = None
        """On a port without routes, a miner can join a group before it logs in."""
        self.reload()

    @property
    def is_ready(self) -> bool:
        return any(route.router.is_ready for route in self.configured)

    @property
    def is_past_grace(self) -> bool:
        return all(route.router.is_past_grace for route in self.configured)

    @property
    def failovers(self) -> int:
        return self._closed_failovers + sum(it.router.failovers for it in self.by_name.values())

    @property
    def groups(self) -> list[tuple[Router, UpstreamGroup]]:
        routers = [route.router for route in self.by_name.values()]
        return [(router, group) for router in routers for group in router.groups]

    def reload(self) -> None:
        """`check_route` must then be called for each miner."""
        port = self._config.port
        self.configured = [self._reload_route(settings) for settings in port.routes]
        self.upstreams.reload(route.upstreams for route in self.configured)
        self._only = None if port.route else self.configured[0]
        if self._only:
            self._slots = None
        for route in self.by_name.values():
            if route not in self.configured and route.removed_at is None:
                route.removed_at = self._clock()
                route.split.reload({})
            route.router.review()

    def place(self, member: RoutedMember, worker: str | None = None) -> bool:
        """Give the miner a slot. If it cannot have one yet, its handshake is resumed later."""
        if route := self._route_before_login(member):
            return route.router.place(member)
        if (work := self._work_to_go_by(member)) is None:
            return False
        if not self._chain.has_coinbase:
            route = self._guess_route(member, worker)
            self.enter(member, route.split.home)
            return route.router.place(member)
        layout = self.upstreams.layout_for(work, self._config.port.extranonce2_size)
        if self._slots is None or self._slots.layout != layout:
            held = (each.session.slot for each in self._members())
            self._slots = PortSlots(layout, filter(None, held))
        member.reserve(self._slots.take())
        return True

    def version_mask_for(self, member: RoutedMember) -> int | None:
        """What can be offered now. With None, the miner's handshake is resumed once it is known."""
        if route := self._route_before_login(member):
            return route.router.version_mask_for(member)
        work = self._work_to_go_by(member)
        return None if work is None else self.upstreams.mask_for(work)

    def await_work(self, member: RoutedMember) -> None:
        """The miner's handshake is resumed when an upstream has next been heard from."""
        self._waiting[member] = None

    def merge(self, merged: MergedWork, is_urgent: bool) -> None:
        self.upstreams.merge(merged)
        for _, group in self.groups:
            group.renew_block_work(clean=is_urgent)

    def log_in(self, member: RoutedMember, worker: str, password: str) -> None:
        """Called with the first login of a miner that has a slot."""
        if member.part:
            self.by_name[member.part.target].router.log_in(member, worker, password)
        if not (self._only and member.part is self._only.split.home):
            self.check_route(member)

    def check_route(self, member: RoutedMember) -> None:
        """Send a miner that is not on the route for its login there."""
        worker, now = member.session.worker, self._clock()
        if worker is None or member.session.slot is None:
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

    def release(self, member: RoutedMember) -> None:
        """The miner has gone, and all its shares have been forwarded."""
        self._waiting.pop(member, None)
        self._unsettled.pop(member, None)
        self._leave_part(member)
        if self._slots and member.session.slot:
            self._slots.give_back(member.session.slot)

    def enter(self, member: RoutedMember, part: Part[RoutedMember]) -> None:
        part.members[member] = None
        member.work_in(part)

    def renew_crowded_work(self) -> None:
        for route in self.by_name.values():
            route.router.renew_crowded_work()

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
            context = GroupContext(
                config,
                self._chain,
                self._validator,
                upstreams,
                self.upstreams,
                self._connector,
                self._clock,
                *self._counters,
            )
            sharing = SharingRouter if self._chain.has_coinbase else MixedRouter
            router = (DedicatedRouter if config.port.unsplit else sharing)(context)
            route = self.by_name[name] = Route(name, upstreams, router, Split(name))
        route.split.reload(settings.split)
        return route

    def _route_before_login(self, member: RoutedMember) -> Route | None:
        if self._only and member.part is None and member.session.slot is None:
            self.enter(member, self._only.split.home)
        return self.by_name[member.part.target] if member.part else None

    def _guess_route(self, member: RoutedMember, worker: str | None) -> Route:
        name = self._config.route_for(worker) if worker else self._expected.take(member.address)
        known = [route for route in self.configured if route.name == name]
        return (known or [route for route in self.configured if route.router.is_ready])[-1]

    def _work_to_go_by(self, member: RoutedMember) -> Work | None:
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

    def _members(self) -> Iterator[RoutedMember]:
        for route in self.by_name.values():
            for part in route.split.parts.values():
                yield from part.members

    def _move(self, member: RoutedMember, part: Part[RoutedMember]) -> bool:
        """A miner that has work keeps it until the new route has a job for it."""
        session, router = member.session, self.by_name[part.target].router
        if session.slot is None or member.is_closing:
            return False
        if member.part and member.part.target == part.target:
            del member.part.members[member]
            self.enter(member, part)
            return True
        if not self._chain.has_coinbase:
            return self._move_to_new_slot(member, part)
        group = router.group_with_room(session.slot)
        if group is None or (member.part and session.is_mining and not group.has_job_for(session)):
            return False
        self._leave_part(member)
        self.enter(member, part)
        router.adopt(member, group)
        return True

    def _move_to_new_slot(self, member: RoutedMember, part: Part[RoutedMember]) -> bool:
        session, router = member.session, self.by_name[part.target].router
        if session.is_mining and not router.is_ready:
            return False
        if session.can_change_slot:
            self._leave_part(member)
            member.leave_slot()
            self.enter(member, part)
            router.place(member)
            return True
        # A split is not worth the seconds that connecting anew costs each time.
        if member.part and member.part.home == part.home:
            member.part.members.move_to_end(member)
            return False
        self._expected.add(member.address, part.target)
        self._leave_part(member)
        self.enter(member, part)
        member.move(None)
        return True

    def _leave_part(self, member: RoutedMember) -> None:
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
