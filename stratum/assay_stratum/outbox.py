"""Sends requests to a pool no faster than it can take them."""

from collections import deque
from collections.abc import Callable
from math import inf
from typing import NamedTuple

# Some pools answer nothing to a request that they dislike. By this time they have read it.
READ_SECONDS = 2.0


class Pace(NamedTuple):
    most_unread: float = inf
    """How many bytes may wait for the pool to read them. One request always may."""
    most_in_a_second: float = inf
    """How many requests."""


class Timer(NamedTuple):
    """What a client needs of an event loop."""

    now: Callable[[], float]
    call_later: Callable[[float, Callable[[], object]], object]


STOPPED = Timer(lambda: 0.0, lambda _seconds, _action: None)


class _Sent(NamedTuple):
    request_id: int
    size: int
    time: float


class Outbox:
    def __init__(self, send: Callable[[bytes], object], pace: Pace, timer: Timer) -> None:
        self._send = send
        self._pace = pace
        self._is_paced = pace != Pace()
        self._timer = timer
        self._waiting: deque[tuple[int, bytes]] = deque()
        self._unread: deque[_Sent] = deque()
        self._recent: deque[float] = deque()
        """When the requests of the last second were sent."""
        self._wakes_at = inf

    def put(self, request_id: int, line: bytes) -> None:
        if self._is_paced:
            self._waiting.append((request_id, line))
            self._flush()
        else:
            self._send(line)

    def note_answer(self, request_id: int) -> None:
        """A pool reads in order, so it has read the earlier requests too."""
        while self._unread and self._unread[0].request_id <= request_id:
            self._unread.popleft()
        if self._waiting:
            self._flush()

    def withdraw(self, request_ids: set[int]) -> None:
        self._waiting = deque(it for it in self._waiting if it[0] not in request_ids)

    def _flush(self) -> None:
        now = self._timer.now()
        while self._waiting:
            request_id, line = self._waiting[0]
            if (due := self._turn_for(len(line), now)) > now:
                if due < self._wakes_at:
                    self._wakes_at = due
                    self._timer.call_later(due - now, self._wake)
                return
            self._waiting.popleft()
            self._unread.append(_Sent(request_id, len(line), now))
            self._recent.append(now)
            self._send(line)

    def _turn_for(self, size: int, now: float) -> float:
        """When there may next be room for a request."""
        unread, recent = self._unread, self._recent
        while unread and unread[0].time + READ_SECONDS <= now:
            unread.popleft()
        while recent and recent[0] + 1 <= now:
            recent.popleft()
        if len(recent) >= self._pace.most_in_a_second:
            return recent[0] + 1
        if unread and size + sum(it.size for it in unread) > self._pace.most_unread:
            return unread[0].time + READ_SECONDS
        return now

    def _wake(self) -> None:
        self._wakes_at = inf
        self._flush()
