from assay_kernels.hashes.nvidia.forms import NvidiaTunedKernels


class Kernels(NvidiaTunedKernels):
    nvidia_forms = (
        {},
        *({"GROUP_SIZE": size, "MULTIPLY_ADD": add} for add in (1, 2) for size in (256, 1024)),
        *({"GROUP_SIZE": 1024, "MULTIPLY_ADD": add, "MULTIPLY_SHIFT": 2} for add in (2, 3)),
    )
