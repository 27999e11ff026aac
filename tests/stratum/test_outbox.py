"""Whatever a pool answers, and whenever, it is never sent more than its pace allows."""

import heapq
import itertools
from random import Random

import pytest

from assay_stratum.outbox import READ_SECONDS, Outbox, Pace, Timer


@pytest.mark.parametrize("seed", range(20))
def test_every_request_goes_in_order_and_within_the_pace(seed):
    chance, now, order = Random(seed), 0.0, itertools.count()
    agenda, sent, unread = [], [], {}

    def call_later(seconds, action):
        heapq.heappush(agenda, (now + seconds, next(order), action))

    def answer(number):
        for earlier in [it for it in unread if it <= number]:
            del unread[earlier]
        outbox.note_answer(number)

    def send(line):
        sent.append((number := int(line), now))
        unread[number] = len(line), now
        assert sum(size for size, at in unread.values() if now - at < READ_SECONDS - 1e-9) <= 400
        assert sum(now - at < 1 - 1e-9 for _, at in sent) <= 4
        if chance.random() < 0.7:
            call_later(chance.uniform(0, 0.5), lambda: answer(number))

    outbox, numbers = Outbox(send, Pace(400, 4), Timer(lambda: now, call_later)), itertools.count()

    def put():
        outbox.put(number := next(numbers), b"%d" % number + b" " * chance.randrange(200))

    for _ in range(60):
        call_later(chance.uniform(0, 5), put)
    while agenda:
        now, _, action = heapq.heappop(agenda)
        action()
    assert [number for number, _ in sent] == list(range(60))
