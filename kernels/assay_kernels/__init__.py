"""Proof-of-work algorithms, and the devices that run them."""

from assay_kernels.algorithms import (
    ALGORITHMS,
    Algorithm,
    HashFunction,
    UnknownAlgorithmError,
    algorithm_named,
)
from assay_kernels.device import Device, DeviceError, Launch, Scanner
from assay_kernels.template import Template

__all__ = [
    "ALGORITHMS",
    "Algorithm",
    "Device",
    "DeviceError",
    "HashFunction",
    "Launch",
    "Scanner",
    "Template",
    "UnknownAlgorithmError",
    "algorithm_named",
]
