from assay_kernels.hashes.nvidia.forms import NvidiaTunedKernels


class Kernels(NvidiaTunedKernels):
    has_wide_words = True
    compact_on_cpu = True
    # One group of 512 fills a unit, so its barrier keeps all the unit's warps together.
    nvidia_forms = tuple({"GROUP_SIZE": 512, "MULTIPLY_ADD": add, "LOCKSTEP": 1} for add in (1, 2))
