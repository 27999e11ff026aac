"""Examines bad shares in a thread and within a budget, so that no verdict waits for one."""

import asyncio
from collections.abc import Callable
from functools import partial

import structlog

from assay_proxy.shares.diagnosis.budget import CpuBudget
from assay_proxy.shares.diagnosis.live import OTHER_EPOCHS_SECONDS
from assay_stratum.clock import Clock
from assay_validator import Investigation, Verdict
from assay_validator.diagnosis import OtherEpochs

log = structlog.get_logger()

# Workers with shares that wait to be examined. The one that has waited longest makes room.
MOST_SUSPECTS = 1000
_POLL_SECONDS = 0.02


class Examinations:
    def __init__(self, clock: Clock, cap: Callable[[], float], other_epochs: OtherEpochs) -> None:
        self.budget = CpuBudget(clock, cap)
        self._clock = clock
        self._suspects: dict[Investigation, None] = {}
        self._other_epochs = other_epochs
        self._other_epochs_until = 0.0

    def offer(self, investigation: Investigation, verdict: Verdict) -> None:
        self._suspects.pop(investigation, None)
        self._suspects[investigation] = None
        if len(self._suspects) > MOST_SUSPECTS:
            self._give_up(next(iter(self._suspects)))
        self.budget.offer(investigation, partial(self._begin, investigation, verdict))

    async def finish(self, investigation: Investigation) -> None:
        """Return once none of its shares waits to be examined."""
        while self.budget.may_owe(investigation):
            await asyncio.sleep(_POLL_SECONDS)

    def close(self) -> None:
        self._other_epochs.close()
        for investigation in list(self._suspects):
            self._give_up(investigation)

    def _give_up(self, investigation: Investigation) -> None:
        del self._suspects[investigation]
        self.budget.withdraw(investigation)

    def _begin(self, investigation: Investigation, verdict: Verdict) -> asyncio.Future[float]:
        if self._clock.monotonic() > self._other_epochs_until:
            self._other_epochs.clear()
            self._other_epochs_until = self._clock.monotonic() + OTHER_EPOCHS_SECONDS
        loop = asyncio.get_running_loop()
        return loop.run_in_executor(None, self._examine, investigation, verdict)

    def _examine(self, investigation: Investigation, verdict: Verdict) -> float:
        """Returns the CPU time that it took, but for building caches, which has its own bound."""
        started = self._cpu_seconds()
        try:
            investigation.examine(verdict)
        except Exception:  # The other workers' shares must still be examined.
            log.exception("diagnosis failed")
        return self._cpu_seconds() - started

    def _cpu_seconds(self) -> float:
        return self._clock.thread_time() - self._other_epochs.building_seconds
