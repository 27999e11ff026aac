from assay_kernels.hashes.nvidia.forms import NvidiaTunedKernels


class Kernels(NvidiaTunedKernels):
    has_wide_words = True
    nvidia_forms = (
        {"GROUP_SIZE": 512, "FULLY_UNROLLED": 0},
        {"GROUP_SIZE": 512, "FULLY_UNROLLED": 0, "MULTIPLY_ROTATE": 1},
        {"GROUP_SIZE": 512, "LOCKSTEP": 1},
    )
