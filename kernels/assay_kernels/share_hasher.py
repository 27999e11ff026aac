"""Sends each batch of shares to the device that suits it."""

import logging
import math
import threading
import time
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from assay_kernels import discovery
from assay_kernels.algorithms import KNOWN_HEADER, Algorithm
from assay_kernels.cpu import cpu_device
from assay_kernels.crossover import SMALLEST_CROSSOVER, known_crossover
from assay_kernels.device import Device, DeviceError
from assay_kernels.epoch_preparer import EpochPreparer
from assay_kernels.known_answers import sample_shares
from assay_kernels.template import Template

if TYPE_CHECKING:
    from assay_kernels.opencl.ethash.datasets import Dataset

REST_SECONDS = 60.0
"""How long a GPU that has failed is left alone."""

_log = logging.getLogger(__name__)


class ShareHasher:
    """Hashes shares on the CPU or one OpenCL device, from any thread.

    With `auto`, a batch goes to the first GPU if it is at least as large as the algorithm's
    crossover. That is measured, or recalled, in the background once batches begin to grow. A
    device that is named gets every batch but the smallest, which the CPU finishes before a GPU
    could begin.

    An algorithm with epochs has no crossover. Its shares go to the device whenever `prepare` has
    put their dataset there, and otherwise to the CPU.
    """

    def __init__(self, spec: str, algorithms: Iterable[Algorithm]) -> None:
        spec = discovery.normal_spec(spec)
        self.fallbacks = 0
        """Batches that were redone on the CPU after a GPU failed."""
        self._cpu = cpu_device()
        self._gpu: Device = self._cpu
        self._lock = threading.Lock()
        self._resting_until = 0.0
        self._crossovers: dict[str, float] = {}
        self._least_for_gpu = math.inf
        self._is_auto = spec == "auto"
        algorithms = list(algorithms)
        may_use_gpu = discovery.may_have_gpu() if spec == "auto" else spec != "cpu"
        self._epochs = EpochPreparer(partial(discovery.first_opencl, spec))
        for algorithm in algorithms:
            if algorithm.hash.python:  # a function that cannot work must fail now, not on a share
                self._cpu.hash(algorithm.hash, KNOWN_HEADER)
            if algorithm.hash.cpu_only and may_use_gpu:
                _log.warning("%s runs only on the CPU, so it is validated there", algorithm.name)
        if may_use_gpu and self._is_auto:
            self._least_for_gpu = SMALLEST_CROSSOVER
        elif may_use_gpu:
            gpu = discovery.open_devices(spec)[0]
            for_gpu = [algorithm for algorithm in algorithms if not algorithm.hash.cpu_only]
            for algorithm in for_gpu:  # a device that was asked for must work from the start
                if not algorithm.epochs:  # whose sample would need a dataset of its own
                    gpu.hash_shares(*sample_shares(algorithm, 1))
            if for_gpu or not algorithms:
                self._gpu = gpu
                self._least_for_gpu = SMALLEST_CROSSOVER

    @property
    def name(self) -> str:
        gpu_name = self._epochs.gpu_name if self._gpu is self._cpu else self._gpu.name
        if gpu_name and (self._is_auto or self._gpu is self._cpu):
            return f"{self._cpu.name} and {gpu_name}"
        return self._gpu.name

    @property
    def wants_large_batches(self) -> bool:
        """A GPU takes little longer over thousands of shares than over a few."""
        return self._least_for_gpu < math.inf

    def prepare(self, template: Template) -> None:
        """Begin to build, in the background, what a new job's shares and the next epoch's need."""
        if rule := template.algorithm.epochs:
            self._epochs.prepare(template, rule)

    def is_slow(self, template: Template, count: int) -> bool:
        """Whether an event loop should leave this batch to a thread."""
        return count >= template.slow_count or (
            count >= self._least_for_gpu and self._suits_gpu(template.algorithm, count)
        )

    def hash_shares(self, template: Template, rows: bytes) -> list[bytes]:
        count = len(rows) // template.row_size
        try:
            if template.algorithm.epochs and (dataset := self._dataset_for(template)):
                return dataset.hash_shares(template, rows)
            if count >= self._least_for_gpu and self._suits_gpu(template.algorithm, count):
                return self._gpu.hash_shares(template, rows)
        except DeviceError as error:
            self._rest(error)
        return self._cpu.hash_shares(template, rows)

    def hash_headers(self, algorithm: Algorithm, headers: bytes) -> list[bytes]:
        """Digests, as emitted. An algorithm with epochs is left to the CPU."""
        count = len(headers) // algorithm.hash.header_size
        try:
            if count >= self._least_for_gpu and self._suits_gpu(algorithm, count):
                return self._gpu.hash(algorithm.hash, headers)
        except DeviceError as error:
            self._rest(error)
        return self._cpu.hash(algorithm.hash, headers)

    def hash_several(self, jobs: Sequence[tuple[Template, bytes]]) -> list[bytes]:
        """The values for each template's rows, one after another."""
        algorithm = jobs[0][0].algorithm
        is_mixed = any(template.algorithm is not algorithm for template, _ in jobs)
        counts = [len(rows) // template.row_size for template, rows in jobs]
        # A GPU takes one job in a launch. If the hash is most of the work, it is better to have
        # the CPU build all the headers, and launch once.
        as_one = not is_mixed and (algorithm.hash.costly or not algorithm.layout.has_coinbase)
        count = sum(counts) if as_one else max(counts)
        suits_gpu = count >= self._least_for_gpu and self._suits_gpu(algorithm, count)
        if suits_gpu and as_one:
            return algorithm.as_values(self.hash_headers(algorithm, self._cpu.headers_of(jobs)))
        if algorithm.epochs:
            suits_gpu = any(self._dataset_for(template) for template, _ in jobs)
        if suits_gpu or is_mixed or algorithm.hash.python:
            return [value for job in jobs for value in self.hash_shares(*job)]
        return self._cpu.hash_several(jobs)

    def _rest(self, error: DeviceError) -> None:
        with self._lock:
            self.fallbacks += 1
            self._resting_until = time.monotonic() + REST_SECONDS
        self._epochs.drop_datasets()
        _log.warning("%s; validating on the CPU for %.0f s", error, REST_SECONDS)

    def _dataset_for(self, template: Template) -> "Dataset | None":
        is_resting = time.monotonic() < self._resting_until
        return None if is_resting else self._epochs.dataset_for(template)

    def _suits_gpu(self, algorithm: Algorithm, count: int) -> bool:
        if algorithm.hash.cpu_only or algorithm.epochs:
            return False
        if self._is_auto:
            if algorithm.name not in self._crossovers:
                self._start_measuring(algorithm)
            if count < self._crossovers[algorithm.name]:
                return False
        return time.monotonic() >= self._resting_until

    def _start_measuring(self, algorithm: Algorithm) -> None:
        with self._lock:
            if algorithm.name in self._crossovers:
                return
            self._crossovers[algorithm.name] = math.inf
        # Not a daemon: drivers crash if the process ends while they compile.
        threading.Thread(
            target=self._measure, args=[algorithm], name="assay-crossover", daemon=False
        ).start()

    def _measure(self, algorithm: Algorithm) -> None:
        try:
            for gpu in discovery.gpus()[:1]:
                batch = known_crossover(gpu, algorithm).batch
                if batch is not None:
                    gpu.hash_shares(*sample_shares(algorithm, batch))  # so no caller waits for it
                    self._gpu = gpu
                    self._crossovers[algorithm.name] = batch
        except DeviceError as error:
            _log.warning("%s; validating %s on the CPU", error, algorithm.name)
