"""The CPU back end, over the extension that setup.py builds."""

from __future__ import annotations

import time
from collections.abc import Sequence
from functools import cache

from assay_kernels import _native
from assay_kernels.algorithms import ALGORITHMS, KNOWN_HEADER, Algorithm, HashFunction
from assay_kernels.device import DeviceError
from assay_kernels.known_answers import check_hash, check_scan, check_shares
from assay_kernels.layouts import HEADER_SIZE
from assay_kernels.scanning import Search, fit_launch
from assay_kernels.template import Template

SLOW_HEADERS = 256
"""Fewer are hashed holding the GIL, since winning it back can take longer than they do."""
_LAUNCH_STEP = 32
"""A multiple of every kernel's count of lanes."""


def instruction_sets() -> list[str]:
    """Those that this machine can run, best first."""
    return _native.instruction_sets()[::-1]


def cpu_device(instruction_set: str | None = None) -> CpuDevice:
    """The CPU, on its best instruction set unless one is named."""
    available = instruction_sets()
    if instruction_set is not None and instruction_set.lower() not in available:
        raise DeviceError(
            f"this processor has no {instruction_set!r}; choose from {', '.join(available)}"
        )
    return _device((instruction_set or available[0]).lower())


@cache
def _device(instruction_set: str) -> CpuDevice:
    return CpuDevice(instruction_set)


class CpuDevice:
    def __init__(self, instruction_set: str) -> None:
        is_best = instruction_set == instruction_sets()[0]
        self.name = "cpu" if is_best else f"cpu {instruction_set}"
        self._instruction_set = _native.instruction_sets().index(instruction_set)
        self._handles: dict[str, _native.Handle] = {}
        self._launch_sizes: dict[HashFunction, int] = {}

    def _load(self, kernel: str) -> _native.Handle:
        handle = _native.find(kernel, self._instruction_set)
        if handle is None:
            raise DeviceError(f"this build of Assay has no CPU kernel named {kernel}")

        def hash_headers(function: HashFunction, headers: bytes) -> list[bytes]:
            return _native.hash(handle, function.variant, headers, False)

        def hash_shares(template: Template, rows: bytes) -> list[bytes]:
            return _native.hash_shares(handle, template.packed, rows, False)

        check_hash(self.name, kernel, hash_headers)
        for algorithm in ALGORITHMS.values():
            if algorithm.hash.kernel == kernel:
                check_shares(self.name, algorithm, hash_shares, hash_headers)
        self._handles[kernel] = handle
        return handle

    def hash(self, function: HashFunction, headers: bytes) -> list[bytes]:
        handle = self._handles.get(function.kernel) or self._load(function.kernel)
        slow = function.costly or len(headers) >= SLOW_HEADERS * HEADER_SIZE
        return _native.hash(handle, function.variant, headers, slow) if headers else []

    def hash_shares(self, template: Template, rows: bytes) -> list[bytes]:
        kernel = template.algorithm.hash.kernel
        handle = self._handles.get(kernel) or self._load(kernel)
        slow = len(rows) >= template.slow_count * template.row_size
        return _native.hash_shares(handle, template.packed, rows, slow)

    def hash_several(self, jobs: Sequence[tuple[Template, bytes]]) -> list[bytes]:
        """`hash_shares` for several jobs of one algorithm, whose shares fill vectors together."""
        first = jobs[0][0]
        kernel = first.algorithm.hash.kernel
        handle = self._handles.get(kernel) or self._load(kernel)
        slow = sum(len(rows) for _, rows in jobs) >= first.slow_count * first.row_size
        return _native.hash_several(handle, tuple((it.packed, rows) for it, rows in jobs), slow)

    def scanner(self, algorithm: Algorithm) -> CpuScanner:
        function = algorithm.hash
        (digest,) = self.hash(function, KNOWN_HEADER)
        scanner = CpuScanner(self, self._handles[function.kernel], algorithm)
        if function not in self._launch_sizes:
            check_scan(self.name, algorithm, scanner, digest)
            self._launch_sizes[function], _ = fit_launch(
                lambda count: scanner.launch(KNOWN_HEADER, 0, 0, count).winners(),
                _LAUNCH_STEP,
                time.thread_time,
            )
        scanner.launch_size = self._launch_sizes[function]
        return scanner


class CpuScanner:
    def __init__(self, device: CpuDevice, handle: _native.Handle, algorithm: Algorithm) -> None:
        self.launch_size = _LAUNCH_STEP
        self._device = device
        self._handle = handle
        self._algorithm = algorithm

    def launch(
        self, header: bytes, target: int, first: int, count: int, *, exhaustive: bool = True
    ) -> CpuLaunch:
        search = Search(self._algorithm, header, target, first, count, exhaustive)
        return CpuLaunch(self._device, self._handle, search)


class CpuLaunch:
    """The work is done by the thread that asks for the winners."""

    def __init__(self, device: CpuDevice, handle: _native.Handle, search: Search) -> None:
        self.finished_hashes = 0
        self._device = device
        self._handle = handle
        self._search = search
        self._winners: list[int] | None = None

    def winners(self) -> Sequence[int]:
        if self._winners is None:
            search = self._search
            candidates, abandoned = _native.scan(
                self._handle,
                search.algorithm.hash.variant,
                search.blank_header,
                search.first,
                search.count,
                search.top,
                search.exhaustive,
            )
            self.finished_hashes = search.count - abandoned
            self._winners = search.winners(candidates, self._device)
        return self._winners
