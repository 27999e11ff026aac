"""Puts devices through their known answers, and then through a soak."""

import contextlib
import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from threading import Event, Lock

from assay_cli.devices import runs_on
from assay_cli.doctor.report import Check, Soak
from assay_cli.doctor.workloads import DoublePrecision, Hashing, Workload
from assay_kernels import Algorithm, Device, DeviceError, fp64
from assay_kernels.opencl.device import OpenClDevice
from assay_miner.settings import usable_cores

_TURN_SECONDS = 0.5
"""The longest that one workload has a device before the next, and that an interrupt waits."""


@dataclass(frozen=True)
class _Trial:
    """A workload that a device has passed, and its share of the soak's findings."""

    start: Callable[[], Workload]
    soak: Soak


class Examination:
    def __init__(self, algorithms: Sequence[Algorithm]) -> None:
        self._algorithms = algorithms
        self._passed: dict[Device, list[_Trial]] = {}
        self._stopped = Event()
        self._counting = Lock()

    def check(self, device: Device, only: Sequence[Algorithm] = ()) -> Iterator[Check]:
        for algorithm in only or self._algorithms:
            if runs_on(device, algorithm):
                yield self._check(device, algorithm.name, partial(Hashing, device, algorithm))
        if fp64.has_fp64(device):
            for form in fp64.FORMS:
                yield self._check(device, f"fp64 {form}", partial(DoublePrecision, device, form))
        elif isinstance(device, OpenClDevice):
            yield Check(device.name, "fp64", "skipped", "this device has no double precision")

    def _check(self, device: Device, name: str, start: Callable[[], Workload]) -> Check:
        try:
            detail = start().check()
        except DeviceError as error:
            return Check(device.name, name, "failed", str(error))
        self._passed.setdefault(device, []).append(_Trial(start, Soak(device.name, name)))
        return Check(device.name, name, "passed", detail)

    def soak(self, seconds: float) -> list[Soak]:
        """Load all the devices at once with what they have passed. An interrupt ends it early."""
        threads = [
            trials
            for device, trials in self._passed.items()
            for _ in range(1 if isinstance(device, OpenClDevice) else usable_cores())
        ]
        with ThreadPoolExecutor(max(len(threads), 1)) as pool:
            with contextlib.suppress(KeyboardInterrupt):
                running = [pool.submit(self._take_turns, trials, seconds) for trials in threads]
                wait(running)
            self._stopped.set()
        for thread in running:
            thread.result()
        return [trial.soak for trials in self._passed.values() for trial in trials]

    def _take_turns(self, trials: list[_Trial], seconds: float) -> None:
        """Every workload gets at least one turn, however short the soak."""
        deadline = time.monotonic() + seconds
        turn = min(_TURN_SECONDS, seconds / len(trials))
        workloads: dict[str, Workload] = {}
        for number, trial in enumerate(itertools.cycle(trials)):
            soak = trial.soak
            over = number >= len(trials) and time.monotonic() > deadline
            if over or self._stopped.is_set() or all(each.soak.failure for each in trials):
                return
            if soak.failure:
                continue
            try:
                if soak.workload not in workloads:
                    workloads[soak.workload] = trial.start()
                comparisons = workloads[soak.workload].load(turn)
            except DeviceError as error:
                soak.failure = str(error)
                continue
            with self._counting:
                for comparison in comparisons:
                    soak.count(*comparison)
