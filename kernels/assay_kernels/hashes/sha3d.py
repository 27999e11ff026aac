from assay_kernels.hashes.keccak import Kernels

__all__ = ["Kernels"]
