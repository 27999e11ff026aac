"""The host's side of kheavyhash.cl."""

import pyopencl as cl

from assay_kernels.hashes.nvidia.forms import NvidiaTunedKernels
from assay_kernels.opencl.kernels import Form

_SEED_SIZE = 32
_MATRIX_SIZE = 64 * 64


class Kernels(NvidiaTunedKernels):
    # Unrolled, the two permutations are slower, even in lockstep.
    nvidia_forms = (
        {"FULLY_UNROLLED": 0},
        {"FULLY_UNROLLED": 0, "LOCKSTEP": 1, "GROUP_SIZE": 128},
        {"FULLY_UNROLLED": 0, "LOCKSTEP": 1, "GROUP_SIZE": 128, "MULTIPLY_ROTATE": 1},
    )

    @classmethod
    def forms(cls, device: cl.Device) -> list[Form]:
        """Only scalar ones, since the product fills its vectors with one hash's nibbles."""
        forms = super().forms(device)
        return [form for form in forms if form["WIDTH"] == 1] or [{**forms[0], "WIDTH": 1}]

    def __init__(self, queue: cl.CommandQueue, kernel: str, form: Form, variant: int | None):
        for_hash = {"GROUP_SIZE": 1} if variant is None else {}
        super().__init__(queue, kernel, {**form, **for_hash}, variant)
        self._matrix = self.buffer(_MATRIX_SIZE)
        self._seed = b""

    def scan(
        self, header: bytes, first: int, count: int, top: int, found: cl.Buffer, exhaustive: bool
    ) -> None:
        if header[:_SEED_SIZE] != self._seed:
            self.run(self.kernel("prepare"), 1, header, self._matrix)
            self._seed = header[:_SEED_SIZE]
        items = min(count, self._scan_items)
        self.run(self.kernel("scan"), items, header, self._matrix, first, count, top, found)
