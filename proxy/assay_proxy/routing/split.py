"""Decides how many of a route's miners work for each other route.

Whole miners are moved, so a part that is no whole number of them is made up in time. Each part
keeps count of the work that it is owed, and is given as many miners as would settle that within a
horizon. Miners need not be alike: a large one settles its part's debt sooner.
"""

from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from math import floor
from typing import Generic, TypeVar

from assay_proxy.session.rate import WorkRate

# The horizon, in seconds. It starts short, so that a split is right from its first minute, and
# grows with the split's age, so that miners are moved less often. A lone miner's debt stays under
# the longest one's worth of its work, which is 0.12% of a day's.
SHORTEST_HORIZON = 10
LONGEST_HORIZON = 100
AGE_PER_HORIZON = 8
# A miner is moved when a part has this many too few or too many. Above a half, chance in the
# shares does not move one back and forth.
MARGIN = 0.75
# For each part in one tick, so that shares are not kept waiting.
MOST_MOVES = 200

M = TypeVar("M")


class SplitPart(Generic[M]):
    """The miners of the route `home` that work for the route `target`, which may be the same."""

    __slots__ = ("arrears", "counted", "home", "members", "owed", "target", "work")

    def __init__(self, home: str, target: str) -> None:
        self.home = home
        self.target = target
        self.members: OrderedDict[M, None] = OrderedDict()
        """The one that has been here longest is first, so all take their turn."""
        self.work = 0.0
        """Accepted so far, of which the split has seen `counted`."""
        self.counted = 0.0
        self.owed = 0.0
        self.arrears = 0.0
        """What fell due while the target had no work."""

    def carry_over(self, owed: float, arrears: float) -> None:
        self.owed += owed
        self.arrears += arrears

    def waive(self) -> None:
        self.owed = 0.0
        self.arrears = 0.0
        self.counted = self.work

    def settle(self, due: float, *, is_open: bool) -> None:
        """`due` is its share of the route's latest work."""
        if is_open:
            # Arrears are made up at the part's own rate, so an outage is not followed by a rush.
            made_up = min(self.arrears, due)
            self.arrears -= made_up
            self.owed += due + made_up
        else:
            self.arrears += due
        self.owed -= self.work - self.counted
        self.counted = self.work


class Split(Generic[M]):
    def __init__(self, route: str) -> None:
        self.home: SplitPart[M] = SplitPart(route, route)
        self.parts: dict[str, SplitPart[M]] = {route: self.home}
        """By their targets. One that is no longer configured stays, with its count of work."""
        self.fractions: Mapping[str, float] = {}
        self.rate = WorkRate()
        self._age = 0.0

    @property
    def miners(self) -> int:
        return sum(len(part.members) for part in self.parts.values())

    def reload(self, fractions: Mapping[str, float]) -> None:
        if fractions != self.fractions:
            self._age = 0.0
        self.fractions = fractions
        for target in fractions:
            self.part_for(target)

    def part_for(self, target: str) -> SplitPart[M]:
        if target not in self.parts:
            self.parts[target] = SplitPart(self.home.home, target)
        return self.parts[target]

    def tick(
        self, elapsed: float, has_work: Callable[[str], bool]
    ) -> Iterator[tuple[M, SplitPart[M]]]:
        """The miners that should move, each with where to. The caller moves those that it can."""
        work = sum(part.work - part.counted for part in self.parts.values())
        miners = self.miners
        if miners:
            self.rate.add(work, elapsed)
            self._age += elapsed
        else:
            self.rate = WorkRate()
        for target, part in self.parts.items():
            if fraction := self.fractions.get(target):
                part.settle(fraction * work, is_open=has_work(target))
            else:
                part.waive()
        away = [part for part in self.parts.values() if part is not self.home]
        shortfalls = {
            part: self._wanted(part, miners, has_work) - len(part.members) for part in away
        }
        for part in sorted(away, key=shortfalls.__getitem__):
            source, destination = (self.home, part) if shortfalls[part] > 0 else (part, self.home)
            moves = min(floor(abs(shortfalls[part]) + 1 - MARGIN), MOST_MOVES)
            for member in list(islice(source.members, moves)):
                yield member, destination

    def _wanted(self, part: SplitPart[M], miners: int, has_work: Callable[[str], bool]) -> float:
        fraction = self.fractions.get(part.target)
        if not (fraction and has_work(part.target)):
            return 0.0
        horizon = min(max(self._age / AGE_PER_HORIZON, SHORTEST_HORIZON), LONGEST_HORIZON)
        rate = self.rate.per_second
        return miners * max(fraction + (part.owed / (rate * horizon) if rate else 0.0), 0.0)
