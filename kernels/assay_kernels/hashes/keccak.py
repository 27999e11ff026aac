from assay_kernels.hashes.nvidia.forms import NvidiaTunedKernels


class Kernels(NvidiaTunedKernels):
    has_wide_words = True
    nvidia_forms = (
        {"FULLY_UNROLLED": 0},
        {"FULLY_UNROLLED": 0, "GROUP_SIZE": 128},
        {"GROUP_SIZE": 640, "LOCKSTEP": 1},
    )
