"""The caches that Ethash, Etchash and KawPow hash with, and the CPU's way of doing so."""

from assay_kernels.ethash.caches import is_ready

__all__ = ["is_ready"]
