"""Each port's recent past, for the charts. It begins with the ledger's, and goes on in memory."""

import asyncio
from collections import deque
from typing import Literal

import structlog
from msgspec import Struct

from assay_proxy.snapshot import Control, PortState
from assay_stratum.clock import Clock

log = structlog.get_logger()

Span = Literal["hour", "day", "week"]

# Samples kept for each span: about one for each pixel of a chart.
SAMPLES = 720
SECONDS: dict[Span, int] = {"hour": 3600, "day": 86_400, "week": 604_800}
INTERVALS = {span: seconds // SAMPLES for span, seconds in SECONDS.items()}
TICK_SECONDS = INTERVALS["hour"]


class Sample(Struct, gc=False):
    """One interval, which ended at `time`."""

    time: int
    hashrate: float
    accepted: int
    rejected: int
    seconds: int = 0
    """Its length. The ledger's samples are longer than the others."""


class Past(Struct):
    interval: int
    ports: dict[str, list[Sample]]


def accepted_and_rejected(shares: dict[str, int]) -> tuple[int, int]:
    accepted = shares.get("accepted", 0)
    return accepted, sum(shares.values()) - accepted


class _Track:
    """One port over one span."""

    def __init__(self, interval: int) -> None:
        self.samples: deque[Sample] = deque(maxlen=SAMPLES)
        self._interval = interval
        self._ticks_per_sample = interval // INTERVALS["hour"]
        self._hashrates: list[float] = []
        self._counted = 0, 0

    def tick(self, port: PortState, now: float) -> None:
        self._hashrates.append(port.hashrate)
        if len(self._hashrates) < self._ticks_per_sample:
            return
        totals = accepted_and_rejected(port.shares)
        # Totals fall when a process restarts.
        accepted, rejected = (max(a - b, 0) for a, b in zip(totals, self._counted, strict=True))
        hashrate = sum(self._hashrates) / len(self._hashrates)
        self.samples.append(Sample(round(now), hashrate, accepted, rejected, self._interval))
        self._hashrates = []
        self._counted = totals


class History:
    def __init__(self) -> None:
        self._tracks: dict[Span, dict[str, _Track]] = {span: {} for span in INTERVALS}
        self._earlier: dict[Span, dict[str, list[Sample]]] = {}
        self._now = 0.0

    def over(self, span: Span) -> Past:
        tracks, earlier = self._tracks[span], self._earlier.get(span, {})
        since = self._now - SECONDS[span]
        ports = {
            name: [*(it for it in earlier.get(name, ()) if it.time > since), *track.samples]
            for name, track in tracks.items()
        }
        return Past(INTERVALS[span], ports)

    def begin_with(self, earlier: dict[Span, dict[str, list[Sample]]]) -> None:
        self._earlier = earlier

    def tick(self, ports: list[PortState], now: float) -> None:
        self._list(ports, now)
        for tracks in self._tracks.values():
            for port in ports:
                tracks[port.name].tick(port, now)

    async def follow(self, control: Control, clock: Clock) -> None:
        # At the very start there is no hashrate yet, and a sample would be a dip in the chart.
        take = self._list
        while True:
            try:
                take((await control.snapshot()).ports, clock.time())
            except Exception:  # A gap in a chart, rather than a chart that never moves again.
                log.exception("could not sample the daemon's state")
            take = self.tick
            await asyncio.sleep(TICK_SECONDS)

    def _list(self, ports: list[PortState], now: float) -> None:
        self._now = now
        for span, interval in INTERVALS.items():
            known = self._tracks[span]
            self._tracks[span] = {it.name: known.get(it.name) or _Track(interval) for it in ports}
