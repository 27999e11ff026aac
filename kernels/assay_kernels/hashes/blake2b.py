"""The host's side of blake2b.h."""

from assay_kernels.hashes.nvidia.forms import NvidiaTunedKernels


class Kernels(NvidiaTunedKernels):
    nvidia_forms = tuple(
        {"GROUP_SIZE": size, "MULTIPLY_ROTATE": moved} for moved in (0, 1) for size in (256, 1024)
    )
