from assay_kernels.hashes.blake2s import Kernels

__all__ = ["Kernels"]
