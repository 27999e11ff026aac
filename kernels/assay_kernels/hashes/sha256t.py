from assay_kernels.hashes.nvidia.forms import NvidiaTunedKernels


class Kernels(NvidiaTunedKernels):
    compact_on_cpu = True
    nvidia_forms = tuple(
        {"GROUP_SIZE": 512, "MULTIPLY_ADD": add, "SHARED_PASS": 1} for add in (0, 2)
    )
