"""The host's side of Quark and Animecoin. hashes/chain/stages.cl explains the stages."""

import struct
from enum import IntEnum
from typing import ClassVar, cast

import pyopencl as cl

from assay_kernels.opencl.kernels import Form, Kernels, is_cpu, is_nvidia

_ORDER = struct.Struct("<6I80s")
_NULL = cast("cl.Buffer", None)
_LEGS = 3
_STEM = 2
_STATE_SIZE = 64
_LENGTHS_SIZE = 4 * 2 * _LEGS
_MOST_ITEMS = 2**24
"""A launch of the fastest cards fits, so they pay only once for the gaps between stages."""
_SCRATCH_STEP = 2**16
"""Scratch grows by this many items, so that batches of varying size seldom allocate."""


class Coin(IntEnum):
    """A row of ROUTES in hashes/chain/route.h."""

    QUARK = 0
    ANIMECOIN = 1


class ChainKernels(Kernels):
    """Any form may add BRANCHING, to measure the chain without its lists."""

    coin: ClassVar[Coin]

    @classmethod
    def forms(cls, device: cl.Device) -> list[Form]:
        if is_cpu(device):
            return [{"WIDTH": 1, "GROUP_SIZE": 16, "GROUPS_PER_UNIT": 8}]
        # Small groups spread a small batch over the whole device. Groestl's table takes 32 KB.
        small = {"WIDTH": 1, "FULLY_UNROLLED": 1, "GROUP_SIZE": 128, "GROUPS_PER_UNIT": 32}
        small |= {"TABLE_ROWS": 1, "TABLE_COPIES": 16}
        frugal = small | {"TABLE_COPIES": 4}
        if not is_nvidia(device):
            return [small, frugal]
        # One large group fills a unit. Its warps drift apart, so that some look up Groestl's 128 KB
        # of tables while others compute JH.
        small |= {"DOT_PRODUCT": 1}
        large = small | {"GROUP_SIZE": 512, "GROUPS_PER_UNIT": 1, "TABLE_ROWS": 4}
        return [small, large, frugal]

    def __init__(self, queue: cl.CommandQueue, kernel: str, form: Form, variant: int | None):
        # Coin, variant and entry point are all arguments, so one compilation serves every use.
        super().__init__(queue, "quark", form, None)
        self.max_count = min(_MOST_ITEMS, queue.device.max_mem_alloc_size // (2 * _STATE_SIZE))
        self._variant = variant or 0
        self._most_threads = self._units * form["GROUPS_PER_UNIT"] * form["GROUP_SIZE"]
        self._capacity = 0

    def hash(self, headers: cl.Buffer, digests: cl.Buffer, count: int, variant: int) -> None:
        order = _ORDER.pack(self.coin, variant, count, True, 0, 0, b"")
        self._run_chain(count, order, headers, digests, _NULL)

    def scan(
        self, header: bytes, first: int, count: int, top: int, found: cl.Buffer, exhaustive: bool
    ) -> None:
        order = _ORDER.pack(self.coin, self._variant, count, exhaustive, first, top, header)
        self._run_chain(count, order, _NULL, _NULL, found)

    def _reserve(self, count: int) -> None:
        if count > self._capacity:
            capacity = count + -count % _SCRATCH_STEP
            self._states = self.buffer(_STATE_SIZE * capacity)
            self._lists = self.buffer(_LENGTHS_SIZE + 4 * _LEGS * capacity)
            self._capacity = capacity

    def _run_chain(self, count: int, *arguments: bytes | cl.Buffer) -> None:
        if self.form.get("BRANCHING"):
            self.run(self.kernel("branching"), count, *arguments)
            return

        self._reserve(count)
        cl.enqueue_fill_buffer(self.queue, self._lists, bytes(4), 0, _LENGTHS_SIZE)
        kernel, threads = self.kernel("stage"), min(count, self._most_threads)
        arguments += (self._states, self._lists)
        # The sides could run at once, but OpenCL lets only one queue at a time write a buffer.
        for leg in range(_LEGS):
            for part in (_STEM, 1, 0):
                self.run(kernel, threads, *arguments, leg, part)
