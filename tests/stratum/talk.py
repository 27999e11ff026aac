"""A client, with a test playing the pool by hand."""

import json

from assay_kernels import ALGORITHMS
from assay_stratum import Submit
from assay_stratum.client import Client, Login
from assay_stratum.events import Amended
from assay_stratum.job import Work
from tests.support.wire import line

PASSWORD = "open-sesame"
LOGIN = Login("worker", PASSWORD)
SUBMIT = Submit("worker", "a", "00000000", "504e86ed", "b2957c02")
SUBSCRIPTION = [[["mining.notify", "1"]], "01020304", 4]


def notify(job_id="a", prevhash="11" * 32, clean=False):
    return [job_id, prevhash, "aa", "bb", ["cc" * 32], "20000000", "1d00ffff", "504e86ed", clean]


class Talk:
    def __init__(self, login=LOGIN, algorithm="sha256d", **options):
        self.sent, self.events = [], []
        self.client = Client(ALGORITHMS[algorithm], self._take, self.events.append, **options)
        if login:
            self.client.log_in(login)

    @classmethod
    def working(cls, **options):
        talk = cls(**options)
        talk.answer("mining.subscribe", result=SUBSCRIPTION)
        talk.answer("mining.authorize", result=True)
        talk.push("mining.set_difficulty", 8)
        talk.push("mining.notify", *notify())
        return talk

    @property
    def methods(self):
        return [message.get("method") for message in self.sent]

    @property
    def works(self):
        """Each job, and each amendment of one."""
        return [getattr(event, "work", event) for event in self.heard(Work | Amended)]

    def heard(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def say(self, **message):
        self.client.receive(line(**message))

    def push(self, method, *params):
        self.say(id=None, method=method, params=params)

    def answer(self, method, **reply):
        """Replies to the latest request of that method."""
        self.say(id=[m["id"] for m in self.sent if m.get("method") == method][-1], **reply)

    def _take(self, data):
        assert data.endswith(b"}\n")
        assert data.count(b"\n") == 1
        self.sent.append(json.loads(data))
