"""Carries out one route's splits: which miners go, and which must come home."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from math import inf
from typing import Protocol

from assay_proxy.config.live import PortConfig
from assay_proxy.routing.member import Member
from assay_proxy.routing.router import Router
from assay_proxy.routing.split import MOST_MOVES, Split, SplitPart
from assay_stratum.failover import may_pay
from assay_stratum.job import USUAL_VERSION_MASK, Work

# A miner comes home once it has had no share accepted in the time that it needs for this many.
MISSED_SHARES = 10
SHORTEST_PATIENCE, LONGEST_PATIENCE = 15, 600
# After miners have been asked to connect anew, no more are moved until they have had time to.
RETURN_SECONDS = 60
# The first pause before a pool that did not pay is tried again. What it misses is made up later.
TRIAL_PAUSE = 60


class Moves(Protocol):
    """What lending needs of a port's routes."""

    def router_of(self, route: str) -> Router: ...

    def can_follow(self, member: Member, route: str) -> bool:
        """Whether it can be moved there without connecting anew."""

    def move(self, member: Member, part: SplitPart[Member]) -> bool: ...


@dataclass(slots=True)
class _Loan:
    accepted: int
    accepted_at: float


class Lending:
    def __init__(self, route: str, config: PortConfig, clock: Callable[[], float]) -> None:
        self.split: Split[Member] = Split(route)
        self._config = config
        self._clock = clock
        self._loans: dict[Member, _Loan] = {}
        self._barred_until: dict[tuple[Member, str], float] = {}
        self._paused_until = -inf

    def tick(self, elapsed: float, moves: Moves) -> None:
        if len(self.split.parts) > 1:
            self._recall_the_unfit(moves)
        self.split.tick(elapsed, partial(self._room_in, moves), partial(self._move_some, moves))

    def _room_in(self, moves: Moves, route: str) -> float:
        """Only shares can show that a pool pays again, and one miner's are enough."""
        if (connection := moves.router_of(route).connection) is None:
            return 0
        if not connection.health.is_unpaid:
            return inf
        return may_pay(
            connection, max(self._config.port.failback_delay, TRIAL_PAUSE), self._clock()
        )

    def _move_some(
        self, moves: Moves, source: SplitPart[Member], destination: SplitPart[Member], count: int
    ) -> int | None:
        now, moved = self._clock(), 0
        if now < self._paused_until or not moves.router_of(self.split.home.target).is_ready:
            return None
        is_leaving = source is self.split.home
        able = []
        for member in list(islice(source.members, MOST_MOVES)):
            if not is_leaving or self._can_work_for(member, destination.target, moves):
                able.append(member)
            else:
                source.members.move_to_end(member)
        for member in sorted(able, key=lambda it: not moves.can_follow(it, destination.target))[
            :count
        ]:
            can_follow = moves.can_follow(member, destination.target)
            if moves.move(member, destination):
                moved += 1
                if not can_follow:
                    self.split.moves_by_reconnecting = True
                    self._paused_until = now + RETURN_SECONDS
        return moved

    def _can_work_for(self, member: Member, route: str, moves: Moves) -> bool:
        """Most ASICs go on rolling the version when they are forbidden to."""
        feed, work = member.session.feed, moves.router_of(route).latest_work
        if work is None or (member, route) in self._barred_until or not member.session.is_mining:
            return False
        layout = member.space.layout_for(work, ())
        if member.session.firmware.objection_to(*layout.sample, work.coinbase_size):
            return False
        home = moves.router_of(self.split.home.target).latest_work
        return not (feed.version_mask or feed.asked_mask & _mask_of(home)) & ~work.version_mask

    def _recall_the_unfit(self, moves: Moves) -> None:
        """A miner that earns nothing where it is would never settle the debt, and never return."""
        now, split, loans = self._clock(), self.split, {}
        self._barred_until = {key: it for key, it in self._barred_until.items() if it > now}
        for part in (it for it in split.parts.values() if it is not split.home):
            work = moves.router_of(part.target).latest_work if part.members else None
            for member in list(part.members):
                loan = loans[member] = self._loans.get(member) or _Loan(-1, now)
                if member.accepted != loan.accepted or work is None:
                    loan.accepted, loan.accepted_at = member.accepted, now
                if now - loan.accepted_at > (patience := _patience(member)):
                    # So these trials lose no more of its work than the split would have taken.
                    pause = patience / (split.fractions.get(part.target) or 1)
                    self._barred_until[member, part.target] = now + pause
                    moves.move(member, split.home)
                elif work and member.session.feed.wanted_mask and not work.version_mask:
                    moves.move(member, split.home)
        self._loans = loans


def _mask_of(work: Work | None) -> int:
    return work.version_mask & USUAL_VERSION_MASK if work else 0


def _patience(member: Member) -> float:
    feed = member.session.feed
    rate = feed.rate.per_second if feed.rate else 0.0
    needed = MISSED_SHARES * feed.difficulty / rate if rate else inf
    return min(max(needed, SHORTEST_PATIENCE), LONGEST_PATIENCE)
