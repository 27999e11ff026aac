"""arithmetic.cl and density.cl, built for one device."""

from importlib.resources import files
from typing import Literal, TypeGuard

import numpy as np
import pyopencl as cl

from assay_kernels.device import Device
from assay_kernels.fp64.sky import STREAMS, Doubles
from assay_kernels.opencl.device import OpenClDevice
from assay_kernels.opencl.programs import build, device_errors

Form = Literal["fast", "plain"]
"""With Assay's own division, square root and exp, or with the device's."""
FORMS: tuple[Form, ...] = ("fast", "plain")

_SOURCE = "".join(
    files("assay_kernels.fp64").joinpath(name).read_text()
    for name in ("arithmetic.cl", "density.cl")
)


def has_fp64(device: Device) -> TypeGuard[OpenClDevice]:
    return isinstance(device, OpenClDevice) and "cl_khr_fp64" in device.device.extensions.split()


class Fp64Program:
    """It belongs to one thread at a time."""

    def __init__(self, device: OpenClDevice, form: Form) -> None:
        self.device = device
        macros = {"FAST": int(form == "fast"), "STREAMS": len(STREAMS)}
        with device_errors(device.name):
            self._queue = cl.CommandQueue(device.context)
            program = build(device.context, _SOURCE, macros)
            self._kernels = {kernel.function_name: kernel for kernel in program.all_kernels()}

    def upload(self, values: Doubles) -> cl.Buffer:
        flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
        return cl.Buffer(self.device.context, flags, hostbuf=np.ascontiguousarray(values))

    def run(
        self, kernel: str, items: tuple[int, ...], outputs: int, *inputs: cl.Buffer | np.generic
    ) -> cl.Buffer:
        """Queue a kernel whose first argument takes `outputs` doubles."""
        results = cl.Buffer(self.device.context, cl.mem_flags.READ_WRITE, 8 * outputs)
        # Reused memory may hold the right answers from last time.
        cl.enqueue_fill_buffer(self._queue, results, np.array([np.nan]), 0, results.size)
        self._kernels[kernel].set_args(results, *inputs)
        cl.enqueue_nd_range_kernel(self._queue, self._kernels[kernel], items, None)
        return results

    def download(self, buffer: cl.Buffer) -> Doubles:
        values = np.empty(buffer.size // 8)
        cl.enqueue_copy(self._queue, values, buffer)
        return values

    def apply(self, function: str, *operands: Doubles) -> Doubles:
        """`divide`, `sqrt` or `exp` of each element."""
        count = operands[0].size
        with device_errors(self.device.name):
            inputs = [self.upload(operand) for operand in operands]
            return self.download(self.run(f"{function}_each", (count,), count, *inputs))
