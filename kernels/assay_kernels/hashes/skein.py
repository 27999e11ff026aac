from assay_kernels.hashes.nvidia.forms import NvidiaTunedKernels


class Kernels(NvidiaTunedKernels):
    has_wide_words = True
    compact_on_cpu = True
    # One group of 512 fills a unit, so its barrier keeps all the unit's warps together.
    nvidia_forms = tuple(
        {"GROUP_SIZE": 512, "MULTIPLY_ADD": add, "MULTIPLY_ROTATE": moved, "LOCKSTEP": 1}
        for add, moved in ((1, 0), (2, 0), (2, 1))
    )
