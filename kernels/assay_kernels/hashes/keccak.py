from assay_kernels.hashes.nvidia.forms import NvidiaTunedKernels


class Kernels(NvidiaTunedKernels):
    has_wide_words = True
    nvidia_forms = tuple(
        {**loop, "MULTIPLY_ROTATE": moved}
        for moved in (0, 1)
        for loop in ({"FULLY_UNROLLED": 0}, {"LOCKSTEP": 1})
    )
