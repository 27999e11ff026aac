"""Measures the batch size from which a device validates shares faster than the CPU."""

import threading
import time
from typing import TYPE_CHECKING

import msgspec

from assay_kernels import cache
from assay_kernels.algorithms import Algorithm
from assay_kernels.cpu import cpu_device, instruction_sets
from assay_kernels.device import Device
from assay_kernels.known_answers import sample_shares

if TYPE_CHECKING:
    from assay_kernels.opencl.device import OpenClDevice

SMALLEST_CROSSOVER = 8
"""No GPU is worth waking for fewer shares."""
_LARGEST_BATCH = 16384
_LONGEST_SECONDS = 0.1
"""A device that is still behind on a batch that takes it this long is taken never to catch up."""
_REPEATS = 5
_measuring = threading.Lock()


class Crossover(msgspec.Struct):
    batch: int | None
    """None if the CPU is always faster."""


def _seconds(device: Device, algorithm: Algorithm, count: int) -> float:
    template, rows = sample_shares(algorithm, count)
    times = []
    for _ in range(_REPEATS):
        start = time.perf_counter()
        device.hash_shares(template, rows)
        times.append(time.perf_counter() - start)
    return min(times)


def measure_crossover(device: Device, algorithm: Algorithm) -> Crossover:
    count = SMALLEST_CROSSOVER
    while count <= _LARGEST_BATCH:
        seconds = _seconds(device, algorithm, count)
        if seconds < _seconds(cpu_device(), algorithm, count):
            return Crossover(count)
        if seconds > _LONGEST_SECONDS:
            break
        count = count * 3 // 2 if count.bit_count() == 1 else count * 4 // 3  # 8, 12, 16, 24...
    return Crossover(None)


def known_crossover(gpu: "OpenClDevice", algorithm: Algorithm) -> Crossover:
    key = (
        "crossover",
        gpu.fingerprint(algorithm.hash),
        algorithm.coinbase_hash.name,
        instruction_sets()[0],
    )
    with _measuring:
        crossover = cache.recall(key, Crossover)
        if crossover is None:
            crossover = measure_crossover(gpu, algorithm)
            cache.remember(key, crossover)
    return crossover
