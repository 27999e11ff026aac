"""A pool's jobs and shares against a node, second by second."""

import pytest

from assay_validator.audit.node_view import NextBlock, NodeView
from assay_validator.audit.payees import PayeeCheck
from assay_validator.audit.pool import PoolAudit
from assay_validator.audit.shares import Refusals, SentBlock
from tests.validator.audit.jobs import (
    BITCOIN_BITS,
    BRANCHES,
    CASH_BITS,
    HEIGHT,
    HIS_SCRIPT,
    SHA256D,
    SUBSIDY,
    block,
    work,
)

FEES = 2_000_000
RIVAL = 100
"""Added to a block's name, it names one that the node has not heard of."""


class Scene:
    """The node's block number n is at the height HEIGHT - 1 + n."""

    def __init__(self):
        self.view = NodeView()
        self.audit = PoolAudit(SHA256D, PayeeCheck("sha256d"), self.view)
        self.now, self.tip, self.is_up = 0, 0, True
        self.nbits, self.fees, self.headers = BITCOIN_BITS, FEES, {}

    def pool_on(self, parent, reward=SUBSIDY + FEES, **more):
        more = {"height": HEIGHT + parent % RIVAL} | more
        self.audit.hear(work((reward, HIS_SCRIPT), parent=parent, **more), self.now)

    def wait(self, seconds):
        """Returns the causes that were found meanwhile."""
        causes = set()
        for _ in range(seconds):
            self.now += 1
            if self.is_up:
                self._answer()
            causes |= {it.cause for it in self.audit.faults(self.now)}
        return causes

    def _answer(self):
        known = {block(it): HEIGHT - 1 + it for it in range(self.tip + 1)} | self.headers
        height, reward = HEIGHT + self.tip, SUBSIDY + self.fees
        ours = NextBlock(block(self.tip), height, self.nbits, reward, SUBSIDY, BRANCHES)
        self.view.hear_template(ours, 300, self.now)
        for asked in self.view.take_questions():
            self.view.hear_block(asked, known.get(asked), self.now)


@pytest.fixture
def scene():
    scene = Scene()
    scene.pool_on(0)
    assert not scene.wait(60)
    return scene


def test_an_old_tip_is_named_after_the_grace_and_until_the_pool_follows(scene):
    scene.tip = 1
    assert not scene.wait(15)
    assert scene.wait(1) == {"old-tip"}
    scene.pool_on(1)
    assert not scene.wait(60)


def test_a_pool_that_is_always_a_moment_late_is_honest_however_fast_blocks_come(scene):
    for tip in range(1, 50):
        scene.tip = tip
        assert not scene.wait(3)
        scene.pool_on(tip - 1)


@pytest.mark.parametrize("wrong", [{"height": HEIGHT + 1}, {"nbits": BITCOIN_BITS + 1}])
def test_a_wrong_height_or_target_on_the_right_parent(scene, wrong):
    scene.pool_on(0, **wrong)
    assert scene.wait(16) == {"chain"}


def test_a_test_network_may_have_any_target(scene):
    scene.nbits = None
    scene.pool_on(0, nbits=0x1D00FFFF)
    assert not scene.wait(60)


@pytest.mark.parametrize(
    "other",
    [
        {"height": HEIGHT + 4000, "nbits": CASH_BITS},
        {"height": HEIGHT + 1, "nbits": CASH_BITS},
        {"height": HEIGHT + 4000},
        {"height": HEIGHT - 4000},
        {"height": HEIGHT, "nbits": CASH_BITS},
        {"height": HEIGHT + 9, "nbits": CASH_BITS},
    ],
)
def test_another_chain(other):
    scene = Scene()
    scene.pool_on(RIVAL, **other)
    assert not scene.wait(15)
    assert scene.wait(20) == {"chain"}


@pytest.mark.parametrize("has_agreed", [False, True])
@pytest.mark.parametrize("is_private", [False, True])
def test_a_rival_of_our_tip_is_a_race_unless_the_chain_is_private(scene, is_private, has_agreed):
    scene = scene if has_agreed else Scene()
    scene.view.is_private = is_private
    scene.pool_on(RIVAL)
    assert scene.wait(600) == ({"chain"} if is_private else set())
    scene.tip = 1
    assert scene.wait(20) == ({"chain"} if is_private else {"old-tip"})


def test_a_node_that_is_behind_may_have_missed_several_adjustments(scene):
    scene.pool_on(3, nbits=BITCOIN_BITS + 0x200000)
    assert not scene.wait(600)


def test_a_node_that_catches_up_may_land_in_a_race(scene):
    scene.pool_on(RIVAL + 30)
    for scene.tip in (0, 29, 30):
        assert not scene.wait(60)


def test_a_node_that_catches_up_all_at_once_may_land_in_a_race(scene):
    for parent in (*range(1, 9), RIVAL + 9):
        scene.pool_on(parent)
        assert not scene.wait(20)
    scene.tip = 9
    assert not scene.wait(600)


@pytest.mark.parametrize(
    ("has_agreed", "behind", "cause"),
    [(True, 6, "old-tip"), (True, 7, "chain"), (False, 1, "chain")],
)
def test_a_strange_block_from_long_ago_is_no_race(has_agreed, behind, cause):
    scene = Scene()
    scene.audit.chain.has_agreed, scene.tip = has_agreed, behind
    scene.pool_on(RIVAL)
    assert scene.wait(20) == {cause}


@pytest.mark.parametrize("length", [1, 2, 6])
@pytest.mark.parametrize("node_has_headers", [False, True])
def test_a_race_accuses_nobody_until_it_is_lost(scene, length, node_has_headers):
    for tip in range(1, length + 1):
        scene.tip = tip
        if node_has_headers:
            scene.headers[block(RIVAL + tip)] = HEIGHT - 1 + tip
        scene.pool_on(RIVAL + tip)
        assert not scene.wait(600)
    scene.tip += 1
    assert not scene.wait(15)
    assert scene.wait(3) == {"old-tip"}


@pytest.mark.parametrize("nbits", [BITCOIN_BITS, None])
def test_a_race_that_never_ends_is_another_chain_except_on_a_test_network(scene, nbits):
    scene.nbits = nbits
    for scene.tip in range(1, 8):
        scene.wait(1)
        scene.pool_on(RIVAL + scene.tip)
    assert scene.wait(35) == ({"chain"} if nbits else set())


@pytest.mark.parametrize("is_private", [False, True])
def test_another_chain_that_keeps_level_is_named_however_fast_blocks_come(is_private):
    scene, causes = Scene(), set()
    scene.view.is_private = is_private
    for scene.tip in range(20):
        scene.pool_on(RIVAL + scene.tip)
        causes |= scene.wait(2)
    assert causes == {"chain"}


@pytest.mark.parametrize("height", [HEIGHT - 1, HEIGHT + 4000])
@pytest.mark.parametrize("is_private", [False, True])
def test_a_pool_that_leaves_for_a_chain_of_like_difficulty(scene, is_private, height):
    """Dogecoin is about as hard to mine as Litecoin, and millions of blocks higher."""
    scene.view.is_private = is_private
    scene.pool_on(RIVAL, height=height)
    assert scene.wait(20) == {"chain"}


def test_a_race_at_a_new_connection_or_when_the_node_comes_back():
    scene = Scene()
    scene.audit.chain.has_agreed = True
    scene.tip = 9
    scene.pool_on(RIVAL + 9)
    assert not scene.wait(600)
    scene.is_up, scene.tip = False, 19
    scene.wait(20)
    scene.pool_on(RIVAL + 19)
    scene.is_up = True
    assert not scene.wait(600)


@pytest.mark.parametrize("has_agreed", [False, True])
def test_a_node_that_is_behind_accuses_nobody(scene, has_agreed):
    scene = scene if has_agreed else Scene()
    for parent in range(1, 90 if has_agreed else 50):
        scene.pool_on(parent)
        assert not scene.wait(40)


def test_a_node_that_is_down_accuses_nobody_and_the_grace_begins_when_it_is_back(scene):
    scene.is_up = False
    scene.pool_on(RIVAL, nbits=CASH_BITS)
    assert not scene.wait(600)
    scene.is_up = True
    assert not scene.wait(15)
    assert scene.wait(3) == {"chain"}


def test_a_node_that_goes_back_forgets_the_blocks_that_it_undid(scene):
    scene.tip = 2
    scene.wait(2)
    scene.tip = 0
    assert not scene.wait(600)


@pytest.mark.parametrize(
    ("reward", "branches", "is_wrong"),
    [
        (SUBSIDY, (), False),
        (SUBSIDY + 1, (), True),
        (SUBSIDY + FEES + 1, BRANCHES, True),
        (SUBSIDY + 9 * FEES, (b"c" * 32,), False),
        (SUBSIDY - 100, (), False),
        (SUBSIDY // 2, BRANCHES, True),
    ],
)
def test_rewards_that_no_block_could_have(scene, reward, branches, is_wrong):
    scene.pool_on(0, reward, branches=branches)
    assert scene.wait(1) == ({"reward"} if is_wrong else set())


def test_a_reward_far_below_the_templates_is_named_only_if_it_lasts(scene):
    scene.fees = SUBSIDY
    assert not scene.wait(120)
    assert scene.wait(1) == {"reward"}
    assert scene.audit.summary(scene.now).part_of_template == (SUBSIDY + FEES) / (2 * SUBSIDY)


@pytest.mark.parametrize("what", ["nothing", "rival", "header", "outage"])
def test_a_block_is_missing_only_if_nothing_else_has_happened(scene, what):
    sent = SentBlock(block(RIVAL + 1), block(0), scene.now)
    scene.tip = int(what == "rival")
    if what == "header":
        scene.headers[sent.id] = HEIGHT
    faults = []
    for second in range(40):
        scene.is_up = what != "outage" or second > 12
        scene.wait(1)
        if not sent.is_settled(scene.view, scene.now):
            faults.append(sent.fault(scene.view))
    assert not any(faults[:14])
    assert {it.cause for it in faults if it} == ({"missing-block"} if what == "nothing" else set())


def refusals_of(answers, job="a"):
    """Each answer is a letter: "y" for yes and "n" for no."""
    refusals = Refusals()
    for number, answer in enumerate(answers):
        if answer == "y":
            refusals.hear_acceptance(job)
        else:
            refusals.hear_refusal("a", number, "Above target", 0)
    return refusals


def test_refusals_count_once_no_new_job_can_excuse_them():
    refusals = refusals_of("ynnn")
    assert (refusals.take_proved(4), refusals.fault()) == ([], None)
    assert refusals.take_proved(5) == [1, 2, 3]
    assert "refused 3 of 4 shares" in refusals.fault().message


@pytest.mark.parametrize(("accepted_job", "proved"), [("a", [0, 1, 2]), ("b", [])])
def test_a_new_job_excuses_no_share_whose_own_job_outlived_it(accepted_job, proved):
    refusals = refusals_of("nnnynn", accepted_job)
    refusals.excuse(4)
    assert refusals.take_proved(60) == proved
    assert bool(refusals.fault()) == bool(proved)


def test_rare_refusals_do_not_count():
    refusals = refusals_of("n" * 4 + "y" * 96)
    assert len(refusals.take_proved(60)) == 4 and refusals.fault() is None


def test_a_pool_that_hangs_on_a_races_loser_while_the_node_is_away_is_only_behind(scene):
    scene.is_up = False
    scene.pool_on(RIVAL + 1)
    scene.wait(20)
    scene.is_up, scene.tip = True, 3
    assert scene.wait(60) == {"old-tip"}
