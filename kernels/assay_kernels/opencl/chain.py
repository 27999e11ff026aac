"""The host's side of Quark and Animecoin. hashes/chain/stages.cl explains the stages."""

import struct
from enum import IntEnum
from typing import ClassVar

import numpy as np
import pyopencl as cl

from assay_kernels.opencl.kernels import FOUND_CAPACITY, Form, Kernels, Program, is_cpu, is_nvidia
from assay_kernels.opencl.programs import hash_source

_ORDER = struct.Struct("<6I80s")
_LEGS = 3
_STEM = 2
_STATE_SIZE = 64
_LENGTHS_SIZE = 4 * 2 * _LEGS


class Coin(IntEnum):
    """A row of ROUTES in hashes/chain/route.h."""

    QUARK = 0
    ANIMECOIN = 1


class ChainKernels(Kernels):
    coin: ClassVar[Coin]
    max_count = 2**22

    @classmethod
    def forms(cls, device: cl.Device) -> list[Form]:
        if is_cpu(device):
            return [{"WIDTH": 1, "GROUP_SIZE": 16, "GROUPS_PER_UNIT": 8}]
        modest = {"WIDTH": 1, "GROUP_SIZE": 128, "GROUPS_PER_UNIT": 32, "FULLY_UNROLLED": 1}
        modest |= {"TABLE_ROWS": 1, "TABLE_COPIES": 16}
        fallback = modest | {"TABLE_COPIES": 4}
        if not is_nvidia(device):
            return [modest, fallback]
        modest["DOT_PRODUCT"] = 1
        large = modest | {"GROUP_SIZE": 512, "GROUPS_PER_UNIT": 1, "TABLE_ROWS": 4}
        return [modest, large, fallback]

    def __init__(self, queue: cl.CommandQueue, kernel: str, form: Form, variant: int | None):
        # Coin, variant and entry point are all arguments, so one compilation serves every use.
        Program.__init__(
            self, queue, hash_source("quark"), {**form, "FOUND_CAPACITY": FOUND_CAPACITY}
        )
        self.form = form
        self._units = queue.device.max_compute_units
        self._variant = variant or 0
        self._side_queue = cl.CommandQueue(queue.context, queue.device)
        self._capacity = 0

    def hash(self, headers: cl.Buffer, digests: cl.Buffer, count: int, variant: int) -> None:
        order = _ORDER.pack(self.coin, variant, count, True, 0, 0, b"")
        self._run_chain(count, order, headers, digests, None)

    def scan(
        self, header: bytes, first: int, count: int, top: int, found: cl.Buffer, exhaustive: bool
    ) -> None:
        order = _ORDER.pack(self.coin, self._variant, count, exhaustive, first, top, header)
        self._run_chain(count, order, None, None, found)

    def _reserve(self, count: int) -> None:
        if count > self._capacity:
            self._capacity = min(1 << (count - 1).bit_length(), self.max_count)
            self._states = self.buffer(_STATE_SIZE * self._capacity)
            self._lists = self.buffer(_LENGTHS_SIZE + 4 * _LEGS * self._capacity)

    def _run_chain(self, count: int, order: bytes, *ends: cl.Buffer | None) -> None:
        items = min(count, self._units * self.form["GROUPS_PER_UNIT"] * self._group_size)
        if self.form.get("BRANCHING"):
            self.run(self.kernel("branching"), items, order, *ends)
            return

        self._reserve(count)
        shared = (order, *ends, self._states, self._lists)
        kernel = self.kernel("stage")
        cl.enqueue_fill_buffer(self.queue, self._lists, np.uint32(0), 0, _LENGTHS_SIZE)
        for leg in range(_LEGS):
            stem = self.run(kernel, items, *shared, leg, _STEM)
            self.queue.flush()  # another queue may wait only for what has been flushed
            aside = self.run(
                kernel, items, *shared, leg, 1, queue=self._side_queue, wait_for=[stem]
            )
            self._side_queue.flush()
            self.run(kernel, items, *shared, leg, 0)
            cl.enqueue_barrier(self.queue, wait_for=[aside])
