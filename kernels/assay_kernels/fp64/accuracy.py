"""How far a device's division, square root and exp lie from the truth."""

from collections.abc import Mapping

import numpy as np

from assay_kernels.fp64.program import Form, Fp64Program
from assay_kernels.fp64.sky import Doubles

ULP_LIMITS: Mapping[Form, float] = {"fast": 2, "plain": 3}
"""The second is what OpenCL allows a device's own exp."""

# The ranges that arithmetic.cl states, and for exp a stretch in which it must give zero.
_MAX_EXPONENT = 120
_EXP_RANGE = (-760, 709)


def ulp_errors(program: Fp64Program, samples: int = 2**16) -> dict[str, float]:
    """Each function's worst error over its range, in units in the last place."""
    rng = np.random.default_rng(0)
    exponents = rng.integers(-_MAX_EXPONENT, _MAX_EXPONENT, (3, samples))
    a, b, x = np.ldexp(rng.uniform(1, 2, (3, samples)), exponents)
    a_sign, b_sign = rng.choice([-1.0, 1.0], (2, samples))
    operands = {
        "divide": (a * a_sign, b * b_sign),
        "sqrt": (x,),
        "exp": (rng.uniform(*_EXP_RANGE, samples),),
    }
    return {name: _worst_error(program, name, *values) for name, values in operands.items()}


def _worst_error(program: Fp64Program, function: str, *operands: Doubles) -> float:
    truth = getattr(np, function)(*(operand.astype(np.longdouble) for operand in operands))
    ulp = np.spacing(np.abs(truth).astype(np.float64))
    errors = np.abs(program.apply(function, *operands) - truth) / ulp
    return float(np.where(np.isnan(errors), np.inf, errors).max())
