"""The split's accuracy, with rigs whose shares are Poisson. Work is counted in shares."""

from math import inf

import numpy as np
import pytest

from assay_proxy.routing.split import Split

DAY = 86_400


class Route:
    def __init__(self, fraction, rates, seed):
        self.rates, self.chance = rates, np.random.default_rng(seed)
        self.work = {"home": 0.0, "away": 0.0}
        self.moves, self.is_open = 0, True
        self.start(fraction)

    def start(self, fraction):
        self.split = Split("home")
        self.split.reload({"away": fraction})
        self.split.home.members.update(dict.fromkeys(range(len(self.rates))))

    def restart(self):
        before = self.split.parts["away"]
        self.start(self.split.fractions["away"])
        self.split.parts["away"].carry_over(before.owed, before.arrears)

    @property
    def fraction(self):
        return self.work["away"] / sum(self.work.values())

    def run(self, seconds):
        split = self.split
        # Variable difficulty gives every rig a share in five seconds, whatever its size.
        for shares in self.chance.poisson(0.2, (seconds, len(self.rates))).tolist():
            for target, part in split.parts.items():
                work = sum(shares[rig] * self.rates[rig] for rig in part.members)
                part.work += work
                self.work[target] += work
            split.tick(1.0, lambda _: inf if self.is_open else 0, self.move)

    def move(self, source, destination, count):
        rigs = list(source.members)[:count]
        for rig in rigs:
            destination.members[rig] = source.members.pop(rig)
        self.moves += len(rigs)
        return len(rigs)


@pytest.mark.parametrize("fraction", [0.01, 0.03, 0.4])
@pytest.mark.parametrize("seed", range(2))
def test_a_single_rig_is_within_a_fifth_of_a_point_over_a_day(fraction, seed):
    route = Route(fraction, [1], seed)
    route.run(DAY)
    assert route.fraction == pytest.approx(fraction, abs=0.002)
    assert route.moves < DAY / 60


@pytest.mark.parametrize("fraction", [0.03, 0.4])
def test_twenty_rigs_are_within_one_rigs_part_from_the_first_minute(fraction):
    for seed in range(50):
        route = Route(fraction, [1] * 20, seed)
        for seconds in (60, *[10] * 24):
            route.run(seconds)
            assert route.fraction == pytest.approx(fraction, abs=1 / 20)


def test_rigs_of_very_different_sizes():
    route = Route(0.03, [200, *[1] * 9], seed=0)
    route.run(DAY)
    assert route.fraction == pytest.approx(0.03, abs=0.002)


def test_restarts_forget_nothing_that_is_owed():
    route = Route(0.03, [1], seed=0)
    for _ in range(DAY // 120):
        route.run(120)
        route.restart()
    assert route.fraction == pytest.approx(0.03, abs=0.002)


def test_an_outage_is_made_up_without_a_rush():
    route = Route(0.1, [1] * 50, seed=0)
    route.is_open = False
    route.run(1800)
    assert route.fraction == 0
    route.is_open = True
    for _ in range(240):
        route.run(10)
        assert len(route.split.parts["away"].members) <= 13
    assert route.fraction == pytest.approx(0.1, abs=0.002)
