"""An honest pool, and a node that is often away, on a chain with many races."""

from itertools import count
from random import Random
from typing import NamedTuple

import pytest

from assay_validator.audit.chains import FASTEST_SPACING, ChainCheck
from assay_validator.audit.jobs import JobReading
from assay_validator.audit.node_view import NextBlock, NodeView
from assay_validator.bitcoin.coinbase import ParsedCoinbase
from tests.validator.audit.jobs import BITCOIN_BITS, HEIGHT, SUBSIDY

LONGEST_LAG = 8


class Block(NamedTuple):
    id: str
    height: int


class Network:
    """The pool is on the rival, while there is one. A race lasts until the next block."""

    def __init__(self, chance):
        self.chance, self._ids = chance, map(str, count())
        self.best, self.rival = [self._block(HEIGHT)], None

    def find_a_block(self):
        draw, height = self.chance.random, self.best[-1].height
        if self.rival and draw() < 0.5:
            self.best[-1] = self.rival
        elif draw() < 0.1:
            self.best[-1] = self._block(height)
        self.best.append(self._block(height + 1))
        self.rival = self._block(height + 1) if draw() < 0.25 else None

    def _block(self, height):
        return Block(next(self._ids), height)


def job_on(parent):
    return JobReading(
        parent.id, BITCOIN_BITS, (), ParsedCoinbase(parent.height + 1, b"", (), SUBSIDY, False)
    )


def causes_found(seed, *, may_hang):
    chance, view = Random(seed), NodeView()
    network, check, causes = Network(chance), ChainCheck(view), set()
    spacing, node, is_hung = chance.choice((3, 10, 40)), "well", False
    known, tip, follows_at = {}, network.best[0], 0
    for now in range(1500):
        if chance.random() < 1 / spacing:
            network.find_a_block()
            follows_at = min(follows_at, now + chance.randint(0, LONGEST_LAG))
        if chance.random() < 1 / 60:
            node = chance.choice(("well", "well", "behind", "down"))
        if may_hang and chance.random() < 1 / 60:
            is_hung = not is_hung
        if chance.random() < 1 / 200:
            has_agreed, check, follows_at = check.has_agreed, ChainCheck(view), now
            check.has_agreed = has_agreed
        if now >= follows_at and not is_hung:
            check.hear(job_on(network.rival or network.best[-1]), now)
            follows_at = now + 30
        if node == "well":
            known |= network.best
            tip = network.best[-1]
        if node != "down":
            ours = NextBlock(tip.id, tip.height + 1, BITCOIN_BITS, SUBSIDY, SUBSIDY, ())
            view.hear_template(ours, FASTEST_SPACING * (network.best[-1].height - tip.height), now)
            for asked in view.take_questions():
                view.hear_block(asked, known.get(asked), now)
        if fault := check.fault(now):
            causes.add(fault.cause)
    return causes


@pytest.mark.parametrize(("may_hang", "fair"), [(False, set()), (True, {"old-tip"})])
def test_it_is_never_on_another_chain_and_is_behind_only_if_it_hangs(may_hang, fair):
    found = {seed: causes_found(seed, may_hang=may_hang) for seed in range(100)}
    assert {seed: it for seed, it in found.items() if it - fair} == {}
    assert set().union(*found.values()) == fair
