"""Measures how fast a device scans and validates, and checks what it returns."""

import itertools
import time
from collections.abc import Callable

from assay_kernels.algorithms import Algorithm
from assay_kernels.cpu import cpu_device
from assay_kernels.device import NONCES, Device, DeviceError, Launch
from assay_kernels.known_answers import sample_shares
from assay_kernels.scanning import with_nonce

VALIDATION_BATCH = 4096
_SLOW_BATCH = 16
"""For hashes that take a CPU milliseconds, and gain nothing there from a larger batch."""
_CHECKED_SHARES = 64
"""So many of a batch, evenly spread, are compared with headers that hashlib built."""
_LAUNCHES_FOR_A_WINNER = 30
"""Each launch has one winner on average, so a device with none after this many is losing them."""


def _clock(device: Device) -> Callable[[], float]:
    """The CPU is judged by one thread's own time, which other programs disturb less."""
    return time.thread_time if device is cpu_device() else time.perf_counter


def scan_rate(device: Device, algorithm: Algorithm, seconds: float) -> float:
    """Finished hashes a second, with the next launch always queued, as in the miner."""
    scanner = device.scanner(algorithm)
    size = scanner.launch_size
    target = 2**256 // size - 1
    clock = _clock(device)

    def launch(number: int) -> tuple[bytes, Launch]:
        job, place = divmod(number, NONCES // size)
        header = job.to_bytes(4, "little") + algorithm.hash.typical_header[4:]
        return header, scanner.launch(header, target, place * size, size, exhaustive=False)

    found: list[bytes] = []
    hashes = 0
    start = clock()
    pending = launch(0)
    for launches in itertools.count(1):
        header, running = pending
        is_last = clock() - start >= seconds
        if not is_last:
            pending = launch(launches)
        found += (with_nonce(algorithm, header, nonce) for nonce in running.winners())
        hashes += running.finished_hashes
        if is_last:
            break
    elapsed = clock() - start

    digests = cpu_device("portable").hash(algorithm.hash, b"".join(found))
    if any(algorithm.value_of(digest) > target for digest in digests):
        raise DeviceError(f"{device.name} found a wrong nonce for {algorithm.name}")
    if not found and hashes >= _LAUNCHES_FOR_A_WINNER * size:
        raise DeviceError(f"{device.name} found no nonce for {algorithm.name}")
    return hashes / elapsed


def validation_rate(device: Device, algorithm: Algorithm, seconds: float) -> float:
    """Whole shares a second, from rows to a list of values."""
    is_slow = algorithm.hash.cpu_only or (algorithm.hash.has_epochs and not device.is_gpu)
    count = _SLOW_BATCH if is_slow else VALIDATION_BATCH
    template, rows = sample_shares(algorithm, count)
    size = template.row_size
    clock = _clock(device)
    device.hash_shares(template, rows)  # compiles, and allocates
    start = clock()
    batches, elapsed = 0, 0.0
    while elapsed < seconds:
        values = device.hash_shares(template, rows)
        batches, elapsed = batches + 1, clock() - start

    for index in range(0, count, max(count // _CHECKED_SHARES, 1)):
        header = template.header_of(rows[index * size : (index + 1) * size])
        digests = cpu_device("portable").hash(algorithm.hash, header)
        if [values[index]] != algorithm.as_values(digests):
            raise DeviceError(f"{device.name} gave a wrong value for a share of {algorithm.name}")
    return batches * count / elapsed
