"""What a V2 pool's messages mean to the miner's side."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from assay_stratum import Submit
from assay_stratum.address import PoolAddress
from assay_stratum.client import Login
from assay_stratum.errors import LoginError, PoolError
from assay_stratum.events import Amended, Redirect
from assay_stratum.v2 import messages as m
from assay_stratum.v2 import noise
from assay_stratum.v2.acknowledgements import Acknowledgements
from assay_stratum.v2.certificates import Identity, KeyPair
from assay_stratum.v2.client import LARGEST_BATCH, Client
from assay_stratum.v2.frames import FrameReader, FrameWriter
from tests.stratum.v2.roles import SHA256D
from tests.support import wire
from tests.support.v2 import SECRET, v2_url

FUTURE = m.NewExtendedJob(7, 1, None, 0x20000000, True, (), b"start", b"end")
TIP = m.SetNewPrevHash(7, 1, bytes(range(32)), 1000, 0x17034219)


def active(job_id, **changes):
    return replace(FUTURE, job_id=job_id, min_ntime=1001, **changes)


class Talk:
    def __init__(self, flags=0, opens=True):
        self.now, self.events, self._sent = 0.0, [], []
        options = {"version_mask": 0x1FFFE000, "hashrate": 1e6, "clock": lambda: self.now}
        address = PoolAddress.parse(v2_url(1))
        self.client = Client(
            SHA256D, self._sent.append, self.events.append, address=address, **options
        )
        self.client.log_in(Login("me"))
        answer, keys = noise.respond(self._sent.pop(), Identity(SECRET), 0, KeyPair())
        self._reader, self._writer = FrameReader(keys.receiving, 999), FrameWriter(keys.sending)
        self.client.receive(answer[:100])
        self.client.receive(answer[100:])
        self.say(m.SetupConnectionSuccess(2, flags))
        if opens:
            self.say(m.OpenExtendedChannelSuccess(3, 7, wire.target(1), 8, b"one", 3), FUTURE, TIP)

    def say(self, *messages):
        return self.say_frames(b"".join(map(m.encode, messages)))

    def say_frames(self, frames):
        self.events.clear()
        self.client.receive(self._writer.seal(frames))
        return self.events

    def sent(self):
        data, self._sent[:] = b"".join(self._sent), []
        return [m.decode(*frame) for frame in self._reader.feed(data)]

    def submit(self, job_id="1", bits=None):
        self.client.submit(Submit("me", job_id, "00" * 8, "000003e8", "00000005", bits))


def test_a_target_binds_later_and_future_jobs_and_a_prefix_only_later_ones():
    talk = Talk()
    terms = (m.SetTarget(7, wire.target(4)), m.SetExtranoncePrefix(7, b"two"))
    assert talk.say(replace(FUTURE, job_id=2), *terms) == []
    works = talk.say(replace(TIP, job_id=2), active(3))
    assert [(it.job.id, it.job.clean, it.difficulty, it.extranonce1) for it in works] == [
        ("2", True, 4, b"one"),
        ("3", False, 4, b"two"),
    ]


def test_a_pool_that_applies_its_target_at_once_is_followed():
    talk = Talk()
    talk.submit()
    answer, amended = talk.say(m.SetTarget(7, wire.target(4)), m.SubmitError(7, 0, "too-low"))
    assert (answer.accepted, answer.change, bool(answer.excuse)) == (False, (1, 4), True)
    assert (type(amended), amended.work.difficulty) == (Amended, 4)


def test_only_messages_for_our_channel_or_its_group_count():
    talk = Talk()
    jobs = [active(number, channel_id=number) for number in (3, 7, 9)]
    assert [work.job.id for work in talk.say(*jobs)] == ["3", "7"]
    assert [work.job.id for work in talk.say(m.SetGroupChannel(9, (7,)), *jobs)] == ["7", "9"]


def test_rolling_is_offered_only_where_the_pool_allows_it():
    assert Talk(flags=m.REQUIRES_FIXED_VERSION).client.work.version_mask == 0
    talk = Talk()
    assert talk.say(active(2, version_rolling_allowed=False))[0].version_mask == 0
    talk.submit(bits="00004000")
    assert talk.sent()[-1] == m.SubmitExtended(7, 0, 1, 5, 1000, 0x20004000, bytes(8))


def test_a_coinbase_loses_its_witness():
    start, end = map(bytes.fromhex, wire.real_coinbase(11))
    witnessed = {
        "coinbase_prefix": start[:4] + b"\0\1" + start[4:],
        "coinbase_suffix": end[:-4] + b"\1\x20" + bytes(32) + end[-4:],
    }
    (work,) = Talk().say(active(2, **witnessed))
    assert (work.job.coinb1, work.job.coinb2) == (start, end)


def test_the_pool_is_told_the_hashrate_at_most_once_a_second():
    talk = Talk()
    for step in range(250):
        talk.now = step / 100
        talk.submit()
    (update,) = (it for it in talk.sent() if isinstance(it, m.UpdateChannel))
    assert update.nominal_hashrate == pytest.approx(100 * 2**32, rel=0.02)
    assert talk.client.unanswered_submits == 250 - LARGEST_BATCH


def test_what_ends_a_connection():
    assert Talk().say(m.Reconnect("", 99)) == [Redirect(None, 99, 0)]
    with pytest.raises(LoginError, match="unknown-user"):
        Talk(opens=False).say(m.OpenChannelError(3, "unknown-user"))
    with pytest.raises(PoolError, match="closed the channel: bye"):
        Talk().say(m.CloseChannel(3, "bye"))
    with pytest.raises(PoolError, match="names a job that it never sent"):
        Talk().say(replace(TIP, job_id=9))


@given(
    st.lists(st.sampled_from(["good", "good", "bad", "bad, said late", "dropped"])),
    st.integers(1, 5),
)
def test_every_share_is_settled_once_and_as_many_are_accepted_as_the_pool_counted(fates, batch):
    shares, results, late, counted, waiting = Acknowledgements(), [], [], 0, 0

    def settle(accepted, others):
        results.extend([(it, "accepted") for it in accepted] + [(it, "open") for it in others])

    def refuse(number):
        share, accepted = shares.refuse(number)
        results.append((share, "refused"))
        settle(accepted, [])

    for number, fate in zip(map(shares.add, range(len(fates))), fates, strict=True):
        waiting += fate == "good"
        late += [number] * (fate == "bad, said late")
        if fate == "bad":
            refuse(number)
        if waiting == batch:
            settle(*shares.accept(number, batch))
            counted, waiting = counted + batch, 0
            while late:
                refuse(late.pop())
    settle(*shares.abandon(0))
    assert sorted(share for share, _ in results) == list(range(len(fates)))
    assert Counter(word for _, word in results)["accepted"] == counted
    if "dropped" not in fates:
        assert {fates[share] for share, word in results if word == "accepted"} <= {"good"}
