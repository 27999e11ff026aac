"""A double-precision workload for OpenCL devices, whose floating-point units no hash touches."""

from assay_kernels.fp64.accuracy import ULP_LIMITS, ulp_errors
from assay_kernels.fp64.integrator import TOLERANCE, Integrator, integration_rates
from assay_kernels.fp64.program import FORMS, Form, Fp64Program, has_fp64

__all__ = [
    "FORMS",
    "TOLERANCE",
    "ULP_LIMITS",
    "Form",
    "Fp64Program",
    "Integrator",
    "has_fp64",
    "integration_rates",
    "ulp_errors",
]
