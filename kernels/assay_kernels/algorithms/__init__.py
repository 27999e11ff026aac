"""The algorithms: one record for each, which holds all that the rest of Assay needs to run it."""

from assay_kernels.algorithms.chains import chain_hash
from assay_kernels.algorithms.primitives import PRIMITIVES
from assay_kernels.algorithms.record import (
    KNOWN_HEADER,
    ORDER_PLACE,
    TYPICAL_HEADER,
    Algorithm,
    HashFunction,
    python_hash,
)
from assay_kernels.algorithms.registry import (
    ALGORITHMS,
    UnknownAlgorithmError,
    algorithm_named,
    siblings_of,
)
from assay_kernels.algorithms.single import blake256

__all__ = [
    "ALGORITHMS",
    "KNOWN_HEADER",
    "ORDER_PLACE",
    "PRIMITIVES",
    "TYPICAL_HEADER",
    "Algorithm",
    "HashFunction",
    "UnknownAlgorithmError",
    "algorithm_named",
    "blake256",
    "chain_hash",
    "python_hash",
    "siblings_of",
]
