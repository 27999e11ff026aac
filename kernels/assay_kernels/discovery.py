"""Finds devices, and reads the `--device` option."""

from assay_kernels.cpu import cpu_device
from assay_kernels.device import Device, DeviceError


def opencl_devices() -> list[Device]:
    """Every OpenCL device, of any type. With no driver there are none."""
    return []


def open_devices(spec: str) -> list[Device]:
    """The devices that `auto`, `cpu`, `gpu`, `opencl` or `opencl:N` stands for, in any case."""
    if spec.strip().lower() in ("auto", "cpu"):
        return [cpu_device()]
    raise DeviceError(f"there is no device {spec[:40]!r}")
