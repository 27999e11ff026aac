"""Proof-of-work algorithms, and the devices that run them."""

from assay_kernels.algorithms import (
    ALGORITHMS,
    PRIMITIVES,
    Algorithm,
    HashFunction,
    UnknownAlgorithmError,
    algorithm_named,
    chain_hash,
    python_hash,
    siblings_of,
)
from assay_kernels.cpu import cpu_device, instruction_sets
from assay_kernels.device import Device, DeviceError, Launch, Scanner
from assay_kernels.discovery import open_devices, opencl_devices
from assay_kernels.layouts import CoinbaseHash
from assay_kernels.share_hasher import ShareHasher
from assay_kernels.template import Template

__all__ = [
    "ALGORITHMS",
    "PRIMITIVES",
    "Algorithm",
    "CoinbaseHash",
    "Device",
    "DeviceError",
    "HashFunction",
    "Launch",
    "Scanner",
    "ShareHasher",
    "Template",
    "UnknownAlgorithmError",
    "algorithm_named",
    "chain_hash",
    "cpu_device",
    "instruction_sets",
    "open_devices",
    "opencl_devices",
    "python_hash",
    "siblings_of",
]
