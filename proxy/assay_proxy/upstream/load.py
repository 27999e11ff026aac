"""How near a connection is to the rate of requests that its pool allows."""

from collections import deque

# The load is measured over the shares that the pool would take in so many seconds.
MEASURED_SECONDS = 10
# Above the first load miners are moved to other connections, until what is left is the second.
HIGHEST_LOAD, USUAL_LOAD = 0.9, 0.5


class Load:
    def __init__(self, most_in_a_second: float) -> None:
        self._times: deque[float] = deque(maxlen=int(MEASURED_SECONDS * most_in_a_second))

    def note_share(self, now: float) -> None:
        self._times.append(now)

    def is_high(self, now: float) -> bool:
        """Whether the connection should take no more miners."""
        return self._measured(now) > USUAL_LOAD

    def take_excess(self, now: float) -> float:
        """The part of its miners that must leave. If there is any, it is measured anew."""
        if (load := self._measured(now)) <= HIGHEST_LOAD:
            return 0.0
        self._times.clear()
        return 1 - USUAL_LOAD / load

    def _measured(self, now: float) -> float:
        times = self._times
        return MEASURED_SECONDS / max(now - times[0], 1e-3) if len(times) == times.maxlen else 0.0
