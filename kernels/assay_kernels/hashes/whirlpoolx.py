"""The host's side of whirlpoolx.cl."""

import pyopencl as cl

from assay_kernels.opencl import kernels, waiting
from assay_kernels.opencl.kernels import Form, is_cpu

# These follow the headers in whirlpool/.
_HASHES_PER_LANE = 4
_RUN_LENGTH = 64
_MIDSTATE_SIZE = 11 * 8 * 8
_SLICED_MIDSTATE_SIZE = 11 * 64 * 4


class Kernels(kernels.Kernels):
    @classmethod
    def forms(cls, device: cl.Device) -> list[Form]:
        if is_cpu(device):
            return [
                {"WIDTH": device.native_vector_width_int, "GROUP_SIZE": 1, "BITSLICED": 1},
                {"WIDTH": 1, "GROUP_SIZE": 1, "TABLE_COPIES": 1},
            ]
        scalar = {"WIDTH": 1, "GROUP_SIZE": min(128, device.max_work_group_size)}
        # Sixteen copies take 32 KB of local memory, which not every device can spare. They avoid
        # bank conflicts, and on NVIDIA beat the bitsliced form, which in turn beats four copies.
        tables = [{**scalar, "TABLE_COPIES": copies, "UNROLL_ROUNDS": 1} for copies in (16, 4)]
        return [*tables, {**scalar, "BITSLICED": 1}]

    def __init__(self, queue: cl.CommandQueue, kernel: str, form: Form, variant: int | None):
        super().__init__(queue, kernel, form, variant)
        self._scans = variant is not None
        self._bitsliced = "BITSLICED" in form
        self._prepared = self.buffer(_SLICED_MIDSTATE_SIZE if self._bitsliced else _MIDSTATE_SIZE)
        self._midstate: bytes | cl.Buffer = self._prepared
        self._prepared_header = b""

    @property
    def nonces_per_item(self) -> int:
        if self._bitsliced:
            return _HASHES_PER_LANE * self.form["WIDTH"]
        return _RUN_LENGTH if self._scans else 1

    def scan(
        self, header: bytes, first: int, count: int, top: int, found: cl.Buffer, exhaustive: bool
    ) -> None:
        if header != self._prepared_header:
            self._prepare(header)
        items = -(-(first % self.nonces_per_item + count) // self.nonces_per_item)
        self.run(self.kernel("scan"), items, self._midstate, first, count, top, found)

    def _prepare(self, header: bytes) -> None:
        self.run(self.kernel("prepare"), 1, header, self._prepared)
        if not self._bitsliced:
            # To pass it by value. This waits for the launch before, but only once for each header.
            midstate = bytearray(_MIDSTATE_SIZE)
            waiting.read(self.queue, midstate, self._prepared)
            self._midstate = bytes(midstate)
        self._prepared_header = header
