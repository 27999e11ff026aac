"""The host's side of a hash. A hash that needs more than this subclasses it in hashes/NAME.py."""

import importlib
from collections.abc import Mapping, Sequence
from typing import Protocol

import pyopencl as cl

from assay_kernels.algorithms import HashFunction
from assay_kernels.opencl.programs import HASHES, build, hash_source, is_nvidia
from assay_kernels.scanning import MAX_LAUNCH

__all__ = [
    "FOUND_CAPACITY",
    "Form",
    "Kernels",
    "Program",
    "Runner",
    "is_cpu",
    "is_nvidia",
    "kernels_class",
]

Form = Mapping[str, int]
"""One way to build a hash, as macros: WIDTH, GROUP_SIZE and any of the hash's own."""

FOUND_CAPACITY = 4094
"""Candidates that one scan can report. With its two counters, the buffer is 16 KB."""
_ITEMS_PER_UNIT = 8192
"""Enough for every compute unit to stay full until a scan is nearly over."""
_ITEMS_PER_CORE = 128
"""On a CPU device, where more would only repeat the midstate."""


def is_cpu(device: cl.Device) -> bool:
    return bool(device.type & cl.device_type.CPU)


class Program:
    """A compiled source, bound to one in-order queue and used by one thread at a time."""

    def __init__(self, queue: cl.CommandQueue, source: str, macros: Form) -> None:
        self.queue = queue
        self.program = build(queue.context, source, macros)
        self._group_size = macros["GROUP_SIZE"]
        self._kernels: dict[str, cl.Kernel] = {}

    def kernel(self, name: str) -> cl.Kernel:
        if name not in self._kernels:
            self._kernels[name] = cl.Kernel(self.program, name)
        return self._kernels[name]

    def buffer(self, size: int) -> cl.Buffer:
        return cl.Buffer(self.queue.context, cl.mem_flags.READ_WRITE, size)

    def whole_groups(self, items: int) -> int:
        return items + -items % self._group_size

    def run(
        self,
        kernel: cl.Kernel,
        items: int,
        *arguments: int | bytes | cl.Buffer,
        wait_for: Sequence[cl.Event] | None = None,
    ) -> cl.Event:
        """Queue a kernel over whole groups. An int is passed as a u32, and bytes as a struct."""
        for index, value in enumerate(arguments):
            kernel.set_arg(index, value.to_bytes(4, "little") if isinstance(value, int) else value)
        sizes = (self.whole_groups(items),), (self._group_size,)
        return cl.enqueue_nd_range_kernel(self.queue, kernel, *sizes, wait_for=wait_for)


class Runner(Protocol):
    """One form of a hash on one queue: a `Kernels`, or a chain's many programs."""

    queue: cl.CommandQueue
    form: Form
    max_count: int
    """A larger request is cut into several calls."""

    @property
    def launch_step(self) -> int:
        """A launch of a multiple of this many nonces loads the compute units evenly."""

    def buffer(self, size: int) -> cl.Buffer: ...

    def hash(
        self, headers: cl.Buffer, digests: cl.Buffer, count: int, function: HashFunction
    ) -> None: ...

    def scan(
        self, header: bytes, first: int, count: int, top: int, found: cl.Buffer, exhaustive: bool
    ) -> None: ...


class Kernels(Program):
    """One form of a hash: built to scan one `variant`, or for `hash` if that is None."""

    max_count = MAX_LAUNCH

    @classmethod
    def forms(cls, device: cl.Device) -> list[Form]:
        """A scan uses the fastest form that works, and `hash` the first."""
        if is_cpu(device):
            return [{"WIDTH": device.native_vector_width_int, "GROUP_SIZE": 16}]
        plain = {"WIDTH": 1, "GROUP_SIZE": min(256, device.max_work_group_size)}
        if is_nvidia(device):
            return [
                {**plain, "GROUP_SIZE": size, "MULTIPLY_ADD": level}
                for level in (0, 1, 2)
                for size in (256, 1024)
            ]
        return [plain, {**plain, "GROUP_SIZE": 64}, {**plain, "WIDTH": 2}, {**plain, "WIDTH": 4}]

    def __init__(self, queue: cl.CommandQueue, kernel: str, form: Form, variant: int | None):
        entry = {"HASH": 1} if variant is None else {"SCAN": 1, "VARIANT": variant}
        macros = {**form, **entry, "FOUND_CAPACITY": FOUND_CAPACITY}
        super().__init__(queue, self.source(kernel), macros)
        self.form = form
        self._units = queue.device.max_compute_units
        per_unit = _ITEMS_PER_CORE if is_cpu(queue.device) else _ITEMS_PER_UNIT
        self._scan_items = self._units * per_unit

    def source(self, kernel: str) -> str:
        return hash_source(kernel)

    @property
    def nonces_per_item(self) -> int:
        return self.form["WIDTH"]

    @property
    def launch_step(self) -> int:
        return min(self._units * self._group_size * self.nonces_per_item, self.max_count)

    def hash(
        self, headers: cl.Buffer, digests: cl.Buffer, count: int, function: HashFunction
    ) -> None:
        items = -(-count // self.nonces_per_item)
        self.run(self.kernel("hash"), items, headers, digests, count, function.variant)

    def scan(
        self, header: bytes, first: int, count: int, top: int, found: cl.Buffer, exhaustive: bool
    ) -> None:
        items = min(-(-count // self.nonces_per_item), self._scan_items)
        self.run(self.kernel("scan"), items, header, first, count, top, found)


def kernels_class(kernel: str) -> type[Kernels]:
    if not HASHES.joinpath(f"{kernel}.py").is_file():
        return Kernels
    own: type[Kernels] = importlib.import_module(f"assay_kernels.hashes.{kernel}").Kernels
    return own
