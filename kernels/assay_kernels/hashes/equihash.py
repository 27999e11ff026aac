"""The host's side of equihash.cl."""

import pyopencl as cl

from assay_kernels.opencl import kernels
from assay_kernels.opencl.kernels import Form, is_cpu


class Kernels(kernels.Kernels):
    @classmethod
    def forms(cls, device: cl.Device) -> list[Form]:
        # A header is a long job, so small groups spread a batch over more compute units.
        return [{"WIDTH": 1, "GROUP_SIZE": 1 if is_cpu(device) else 32}]
