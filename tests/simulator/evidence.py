"""What the models have seen. With the ledger, this is all that the promises are checked against."""

from collections import deque, namedtuple
from dataclasses import dataclass

Breach = namedtuple("Breach", "promise kind text time events")
"""`events` are the last before it."""
Trouble = namedtuple("Trouble", "subject start end")
"""A time in which a machine, a pool, a node or a rig was not itself."""

EVENTS_SHOWN = 25


@dataclass(slots=True, eq=False)
class Share:
    rig: object
    login: str
    work: object
    value: int
    sent_at: float
    answered_at: float | None = None
    refusal: str | None = None

    @property
    def is_accepted(self):
        return self.answered_at is not None and self.refusal is None


class Evidence:
    def __init__(self, loop):
        self.loop = loop
        self.breaches, self.troubles, self.shares = {}, [], []
        self.first_shares = {}
        """By the hash, as is `at_pools`, which has each share's pool, account and verdict."""
        self.at_pools = {}
        self.origins = {}
        """The pools or the chain that a job is from, by its previous hash or its header."""
        self.born_at = {}
        """When each of a pool's tips came."""
        self.listeners = []
        self._events = deque(maxlen=EVENTS_SHOWN)

    def note(self, text):
        self._events.append(f"{self.loop.now:8.2f}  {text}")

    def breach(self, promise, kind, text):
        """Only the first of a kind is kept."""
        if kind not in self.breaches:
            self.breaches[kind] = Breach(promise, kind, text, self.loop.now, list(self._events))

    def tell(self, event, *details):
        """A promise hears of an event if it has a method of that name."""
        for listener in self.listeners:
            if hear := getattr(listener, event, None):
                hear(*details)

    def trouble(self, subject, seconds):
        self.troubles.append(Trouble(subject, self.loop.now, self.loop.now + seconds))

    def was_troubled(self, subjects, start, end):
        return any(
            it.subject in subjects and it.start <= end and it.end >= start for it in self.troubles
        )
