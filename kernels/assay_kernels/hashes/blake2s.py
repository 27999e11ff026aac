from assay_kernels.hashes.nvidia.forms import NvidiaTunedKernels


class Kernels(NvidiaTunedKernels):
    nvidia_forms = tuple({"MULTIPLY_ADD": 1, "GROUP_SIZE": size} for size in (256, 128, 1024))
