"""The host's side of hashes/romix: three kernels, and a table for every hash in flight."""

from collections import deque
from dataclasses import dataclass
from typing import ClassVar

import pyopencl as cl

from assay_kernels.algorithms import HashFunction
from assay_kernels.opencl.kernels import Form, Kernels, Program, is_cpu

_MEMORY_SHARE = 4
"""The tables take at most a quarter of the device's memory."""


@dataclass
class _Workspace:
    """Memory for `capacity` hashes in flight, and a program on the queue that walks them."""

    program: Program
    capacity: int
    rows: cl.Buffer
    keys: cl.Buffer
    tables: cl.Buffer
    last_use: tuple[cl.Event, ...] = ()


class RomixKernels(Kernels):
    """A subclass gives the shape that its hash's header defines, with sizes in bytes.

    A walk takes milliseconds and its groups finish far apart, so memory stands idle towards its
    end. A scan therefore sends walks to a form's QUEUES in turn, each with GROUPS_PER_UNIT groups.
    """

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
        super().__init__(queue, kernel, form, variant)
        device = queue.device
        queue_count = form.get("QUEUES", 1)
        memory = min(device.max_mem_alloc_size, device.global_mem_size // _MEMORY_SHARE)
        group_tables = form["GROUP_SIZE"] * self.table_rows * self.row_size
        fitting = memory // (queue_count * group_tables)
        groups = max(1, min(device.max_compute_units * form["GROUPS_PER_UNIT"], fitting))
        self._in_flight = groups * form["GROUP_SIZE"]
        self.max_count = self._in_flight * (1 if variant is None else form.get("WAVES", 1))

        # A scan takes its memory now, so that a form with too large a table fails its first test.
        # A validator that sees only small batches never takes gigabytes.
        capacity = form["GROUP_SIZE"] if variant is None else self._in_flight
        queues = [queue]
        if variant is not None and queue_count > 1:
            queues = [cl.CommandQueue(queue.context) for _ in range(queue_count)]
        self._workspaces = deque(
            self._workspace(Kernels(each, kernel, form, variant), capacity) for each in queues
        )

    @property
    def launch_step(self) -> int:
        return self.max_count

    def _workspace(self, program: Program, capacity: int) -> _Workspace:
        return _Workspace(
            program,
            capacity,
            rows=self.buffer(capacity * self.passes * self.row_size),
            keys=self.buffer(capacity * self.keys_size),
            tables=self.buffer(capacity * self.table_rows * self.row_size),
        )

    def hash(
        self, headers: cl.Buffer, digests: cl.Buffer, count: int, function: HashFunction
    ) -> None:
        (space,) = self._workspaces
        if count > space.capacity:
            capacity = min(self.whole_groups(2 * count), self.max_count)
            space = self._workspaces[0] = self._workspace(space.program, capacity)
        self.run(self.kernel("begin_hash"), count, space.rows, space.keys, headers, count)
        self.run(self.kernel("walk"), count, space.rows, space.tables)
        self.run(self.kernel("end_hash"), count, space.rows, space.keys, digests, count)

    def scan(
        self, header: bytes, first: int, count: int, top: int, found: cl.Buffer, exhaustive: bool
    ) -> None:
        self._workspaces.rotate()
        space = self._workspaces[0]
        own, rows, keys = space.program, space.rows, space.keys
        if "WAVES" in self.form:
            arguments = (rows, keys, space.tables, header, first, count, top, found)
            self.run(self.kernel("scan"), min(count, self._in_flight), *arguments)
            return
        own.run(own.kernel("begin_scan"), count, rows, keys, header, first, wait_for=space.last_use)
        walked = own.run(own.kernel("walk"), count, rows, space.tables)
        own.queue.flush()

        # Only the last kernel touches `found`, so only it must keep its place in the scan's queue.
        end = self.kernel("end_scan")
        ended = self.run(end, count, rows, keys, first, count, top, found, wait_for=[walked])
        self.queue.flush()
        space.last_use = (ended,)
