from assay_kernels.hashes.nvidia.forms import NvidiaTunedKernels


class Kernels(NvidiaTunedKernels):
    # As for BLAKE2s, moving rotations to the multiplier pays only when registers are short.
    nvidia_forms = (
        {"MULTIPLY_ADD": 1},
        {"MULTIPLY_ADD": 1, "MULTIPLY_SWAP": 2, "MOST_REGISTERS": 32, "GROUP_SIZE": 1024},
    )
