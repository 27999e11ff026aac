"""scrypt on OpenCL, with 128 KB of table for every hash in flight."""

from assay_kernels.opencl.romix import RomixKernels


class Kernels(RomixKernels):
    table_rows = 1024
    row_size = 128
    passes = 1
    keys_size = 64
