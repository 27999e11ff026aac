"""The host's side of a hash that lists its own forms for NVIDIA."""

from typing import ClassVar

import pyopencl as cl

from assay_kernels.opencl.kernels import Form, Kernels, is_cpu, is_nvidia


class NvidiaTunedKernels(Kernels):
    nvidia_forms: ClassVar[tuple[Form, ...]]
    """The macros by which each form differs from a scalar one, unrolled, in groups of 256."""
    has_wide_words: ClassVar[bool] = False
    """Whether it uses 64-bit words, of which a CPU's vector holds half as many."""
    compact_on_cpu: ClassVar[bool] = False
    """Whether a CPU device keeps SHA-256 in a loop, which it compiles several times as fast."""

    @classmethod
    def forms(cls, device: cl.Device) -> list[Form]:
        if is_nvidia(device):
            usual = {"WIDTH": 1, "GROUP_SIZE": 256, "FULLY_UNROLLED": 1}
            return [{**usual, **form} for form in cls.nvidia_forms]
        forms = super().forms(device)
        if not is_cpu(device):
            return [{**form, "FULLY_UNROLLED": 1} for form in forms]
        macros = {"COMPACT_SHA256": 1} if cls.compact_on_cpu else {}
        if cls.has_wide_words:
            macros["WIDTH"] = device.native_vector_width_long
        return [{**form, **macros} for form in forms]
