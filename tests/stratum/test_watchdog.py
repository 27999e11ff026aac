"""The watchdog on a clock of the test's own."""

import pytest

from assay_stratum.errors import UnpaidError
from assay_stratum.events import Answer, Excuse
from assay_stratum.watchdog import Timeouts, Watchdog
from tests.stratum.talk import Talk

ACCEPTED = Answer(None, True)
REJECTED = Answer(None, False, 24, "Account suspended")
LATE = Answer(None, False, 21, "Stale", Excuse.LATE)


def watch(answers, interval):
    watchdog, client = Watchdog(Timeouts(), 0), Talk.working().client
    for number, answer in enumerate(answers):
        watchdog.heard_at = now = number * interval
        watchdog.note(answer, now)
        watchdog.check(client, now, has_login=True)
    return watchdog


@pytest.mark.parametrize("answers", [[REJECTED] * 20, [REJECTED, LATE] * 10])
def test_a_pool_that_rejects_every_share_is_given_up_with_its_reason(answers):
    with pytest.raises(UnpaidError, match="Account suspended"):
        watch(answers, interval=1)


@pytest.mark.parametrize(
    ("answers", "interval"),
    [
        pytest.param([REJECTED] * 1000, 0.001, id="a burst at a new block"),
        pytest.param([REJECTED] * 7, 100, id="a few from a slow miner"),
        pytest.param([LATE] * 100, 1, id="late shares"),
        pytest.param([*[REJECTED] * 10, ACCEPTED] * 10, 1, id="some accepted"),
    ],
)
def test_other_rejects_are_tolerated(answers, interval):
    assert watch(answers, interval).answered_at == (len(answers) - 1) * interval


def test_two_silent_minutes_are_tolerated():
    assert Watchdog(Timeouts(), 0).check(Talk.working().client, 125, has_login=True) is None
