from assay_kernels.hashes.nvidia.forms import NvidiaTunedKernels


class Kernels(NvidiaTunedKernels):
    nvidia_forms = (
        {"MULTIPLY_ADD": 2, "MULTIPLY_SWAP": 6, "GROUP_SIZE": 1024},
        {"MULTIPLY_ADD": 2, "MULTIPLY_SWAP": 2, "MOST_REGISTERS": 32},
        {"MULTIPLY_ADD": 1, "MULTIPLY_SWAP": 4, "GROUP_SIZE": 1024},
        {"MULTIPLY_ADD": 1, "MULTIPLY_SWAP": 4, "MOST_REGISTERS": 32},
    )
