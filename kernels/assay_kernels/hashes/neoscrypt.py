"""NeoScrypt on OpenCL, with 32 KB of table for every hash in flight."""

from assay_kernels.opencl.romix import RomixKernels


class Kernels(RomixKernels):
    table_rows = 128
    row_size = 256
    passes = 2
    keys_size = 80
