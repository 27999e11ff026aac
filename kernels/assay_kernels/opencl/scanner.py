"""Queues scans, and collects their candidates."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import pyopencl as cl

from assay_kernels.algorithms import Algorithm
from assay_kernels.cpu import cpu_device
from assay_kernels.device import DeviceError
from assay_kernels.opencl import waiting
from assay_kernels.opencl.kernels import FOUND_CAPACITY, Form
from assay_kernels.opencl.programs import device_errors
from assay_kernels.scanning import Search

_COUNTERS = 2


class ScanRunner(Protocol):
    """The part of a `Runner` that scans."""

    queue: cl.CommandQueue
    form: Form
    max_count: int

    @property
    def launch_step(self) -> int: ...

    def buffer(self, size: int) -> cl.Buffer: ...

    def scan(
        self, header: bytes, first: int, count: int, top: int, found: cl.Buffer, exhaustive: bool
    ) -> None: ...


class Found:
    """The `Found` of scan.cl, and pinned memory into which it can be read without blocking."""

    def __init__(self, kernels: ScanRunner) -> None:
        words = _COUNTERS + FOUND_CAPACITY
        self.buffer = kernels.buffer(4 * words)
        pinned = cl.Buffer(kernels.queue.context, cl.mem_flags.ALLOC_HOST_PTR, 4 * words)
        access = cl.map_flags.READ | cl.map_flags.WRITE
        mapping: Any = cl.enqueue_map_buffer  # whose published type is wrong
        self.words = mapping(kernels.queue, pinned, access, 0, (words,), np.uint32)[0]


class OpenClScanner:
    def __init__(self, device_name: str, algorithm: Algorithm, kernels: ScanRunner) -> None:
        self.device_name = device_name
        self.kernels = kernels
        self.launch_size = kernels.launch_step
        self.spare: list[Found] = []
        self.algorithm = algorithm

    def launch(
        self, header: bytes, target: int, first: int, count: int, *, exhaustive: bool = True
    ) -> "OpenClLaunch":
        return OpenClLaunch(self, Search(self.algorithm, header, target, first, count, exhaustive))


class OpenClLaunch:
    def __init__(self, scanner: OpenClScanner, search: Search) -> None:
        self.finished_hashes = 0
        self._scanner = scanner
        self._search = search
        self._winners: list[int] | None = None
        kernels = scanner.kernels
        header, end = search.blank_header, search.first + search.count
        with device_errors(scanner.device_name):
            self._found = found = scanner.spare.pop() if scanner.spare else Found(kernels)
            cl.enqueue_fill_buffer(kernels.queue, found.buffer, bytes(4), 0, 4 * _COUNTERS)
            for first in range(search.first, end, kernels.max_count):
                count = min(kernels.max_count, end - first)
                kernels.scan(header, first, count, search.top, found.buffer, search.exhaustive)
            self._read = cl.enqueue_copy(
                kernels.queue, found.words, found.buffer, is_blocking=False
            )
            kernels.queue.flush()

    def wait(self) -> None:
        """Return the moment that the device is done, whatever that costs the CPU."""
        with device_errors(self._scanner.device_name):
            self._read.wait()

    def winners(self) -> Sequence[int]:
        if self._winners is None:
            with device_errors(self._scanner.device_name):
                waiting.wait_for(self._read)
            self._winners = self._collect()
        return self._winners

    def _collect(self) -> list[int]:
        search = self._search
        count, abandoned = self._found.words[:_COUNTERS].tolist()
        candidates = self._found.words[_COUNTERS : _COUNTERS + count].tolist()
        self._scanner.spare.append(self._found)
        if count + abandoned > search.count:
            raise DeviceError(f"{self._scanner.device_name} reported more nonces than it was given")
        self.finished_hashes = search.count - abandoned
        if count <= FOUND_CAPACITY:
            return search.winners(candidates, cpu_device())

        # Scan again, in pieces that should each fill about half of the buffer.
        size = search.count * FOUND_CAPACITY // (2 * count)
        end = search.first + search.count
        winners: list[int] = []
        for first in range(search.first, end, size):
            piece = replace(search, first=first, count=min(size, end - first))
            winners += OpenClLaunch(self._scanner, piece).winners()
        return winners
