from assay_kernels.hashes.nvidia.forms import NvidiaTunedKernels


class Kernels(NvidiaTunedKernels):
    has_wide_words = True
    nvidia_forms = ({"FULLY_UNROLLED": 0}, {"LOCKSTEP": 1})
