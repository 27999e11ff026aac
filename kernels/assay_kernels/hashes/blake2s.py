from assay_kernels.hashes.nvidia.forms import NvidiaTunedKernels


class Kernels(NvidiaTunedKernels):
    # Short of registers, the compiler keeps the factor of `add32` in a uniform one. In any other
    # it would compete with the operands for a bank.
    nvidia_forms = (
        {"MULTIPLY_ADD": 2},
        {"MULTIPLY_ADD": 2, "MULTIPLY_SWAP": 4, "MOST_REGISTERS": 32},
    )
