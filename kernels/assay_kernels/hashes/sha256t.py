from assay_kernels.hashes.nvidia.forms import NvidiaTunedKernels

_USUAL = {"GROUP_SIZE": 1024, "MULTIPLY_ADD": 2}


class Kernels(NvidiaTunedKernels):
    compact_on_cpu = True
    nvidia_forms = (
        {},
        {**_USUAL, "SHARED_PASS": 1},
        {**_USUAL, "SHARED_PASS": 1, "MULTIPLY_ADD": 3, "MULTIPLY_SHIFT": 2},
        {**_USUAL, "LOCKSTEP": 1},
        {**_USUAL, "LOCKSTEP": 2},
        {**_USUAL, "LOCKSTEP": 1, "MULTIPLY_ADD": 3, "MULTIPLY_SHIFT": 2},
    )
