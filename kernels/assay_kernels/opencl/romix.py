"""The host's side of hashes/romix: three kernels, and a table for every hash in flight."""

from typing import ClassVar

import pyopencl as cl

from assay_kernels.algorithms import HashFunction
from assay_kernels.opencl import waiting
from assay_kernels.opencl.kernels import Form, Kernels, is_cpu
from assay_kernels.opencl.pieces import Split

_MEMORY_SHARE = 4
"""The tables take at most a quarter of the device's memory."""


class RomixKernels(Kernels):
    """A subclass gives the shape that its hash's header defines, with sizes in bytes."""

    table_rows: ClassVar[int]
    row_size: ClassVar[int]
    passes: ClassVar[int]
    keys_size: ClassVar[int]

    @classmethod
    def forms(cls, device: cl.Device) -> list[Form]:
        if is_cpu(device):
            return [{"WIDTH": 1, "GROUP_SIZE": 8, "COALESCE": 0, "GROUPS_PER_UNIT": 1}]
        common = {"WIDTH": 1, "FULLY_UNROLLED": 1, "GROUP_SIZE": 64}
        return [
            {**common, "COALESCE": coalesce, "GROUPS_PER_UNIT": groups}
            for coalesce, groups in ((1, 4), (1, 8), (1, 12), (0, 4))
        ]

    def __init__(self, queue: cl.CommandQueue, kernel: str, form: Form, variant: int | None):
        device, group_size = queue.device, form["GROUP_SIZE"]
        self._table_size = self.table_rows * self.row_size
        group_tables = group_size * self._table_size
        fitting = device.global_mem_size // _MEMORY_SHARE // group_tables
        groups = max(1, min(device.max_compute_units * form["GROUPS_PER_UNIT"], fitting))
        self.max_count = groups * group_size
        self._split = Split.of(device, groups * group_tables, group_tables)
        super().__init__(queue, kernel, form, variant)
        self._capacity = 0
        self._buffers: tuple[cl.Buffer, ...] = ()
        if variant is not None:  # so that a form with too large a table fails its first test
            self._scratch(self.max_count)

    def source(self, kernel: str) -> str:
        return self._split.definitions + super().source(kernel)

    @property
    def launch_step(self) -> int:
        return self.max_count

    def _scratch(self, count: int) -> tuple[cl.Buffer, ...]:
        """Rows, keys and the tables' pieces. A validator of small batches never takes gigabytes."""
        if count > self._capacity:
            waiting.finish(self.queue)
            self._capacity = 0
            self._buffers = ()
            capacity = min(self.whole_groups(2 * count), self.max_count)
            self._buffers = (
                self.buffer(capacity * self.passes * self.row_size),
                self.buffer(capacity * self.keys_size),
                *self._split.allocate(self.queue.context, capacity * self._table_size),
            )
            self._capacity = capacity
        return self._buffers

    def hash(
        self, headers: cl.Buffer, digests: cl.Buffer, count: int, function: HashFunction
    ) -> None:
        rows, keys, *tables = self._scratch(count)
        self.run(self.kernel("begin_hash"), count, rows, keys, headers, count)
        self.run(self.kernel("walk"), count, *tables, rows)
        self.run(self.kernel("end_hash"), count, rows, keys, digests, count)

    def scan(
        self, header: bytes, first: int, count: int, top: int, found: cl.Buffer, exhaustive: bool
    ) -> None:
        rows, keys, *tables = self._scratch(count)
        self.run(self.kernel("begin_scan"), count, rows, keys, header, first)
        self.run(self.kernel("walk"), count, *tables, rows)
        self.run(self.kernel("end_scan"), count, rows, keys, first, count, top, found)
