"""Finds devices, and reads the `--device` option."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, cast

from assay_kernels.cpu import cpu_device
from assay_kernels.device import Device, DeviceError

if TYPE_CHECKING:
    from assay_kernels.opencl.device import OpenClDevice

_SPEC = re.compile(r"auto|cpu|gpu|opencl(:[0-9]{1,4})?")
_GPU_NODES = ("nvidiactl", "kfd", "dri/renderD*", "dxg", "mali*")
"""How the drivers of NVIDIA, AMD, Intel and Mesa, WSL and Arm show themselves in Linux's /dev."""


def may_have_gpu() -> bool:
    """Tell, where that can be done without the cost of loading OpenCL, that there is no GPU."""
    return sys.platform != "linux" or any(any(Path("/dev").glob(node)) for node in _GPU_NODES)


def _all_opencl() -> list["OpenClDevice"]:
    from assay_kernels.opencl.device import all_devices

    return all_devices()


def opencl_devices() -> list[Device]:
    """Every OpenCL device, of any type. With no driver there are none."""
    return [*_all_opencl()]


def gpus() -> list["OpenClDevice"]:
    return [device for device in _all_opencl() if device.is_gpu]


def normal_spec(spec: str) -> str:
    normal = spec.strip().lower()
    if not _SPEC.fullmatch(normal):
        raise DeviceError(
            f"unknown device {spec[:40]!r}; choose from auto, cpu, gpu, opencl and opencl:N"
        )
    return normal


def first_opencl(spec: str) -> "OpenClDevice | None":
    """The first device that `spec` stands for, unless that is the CPU."""
    first = open_devices(spec)[0]
    return None if first is cpu_device() else cast("OpenClDevice", first)


def open_devices(spec: str) -> list[Device]:
    """The devices that `auto`, `cpu`, `gpu`, `opencl` or `opencl:N` stands for, in any case."""
    spec = normal_spec(spec)
    if spec == "cpu":
        return [cpu_device()]
    if spec == "auto":
        return [*gpus()] if may_have_gpu() and gpus() else [cpu_device()]

    devices = opencl_devices()
    if not devices:
        raise DeviceError("no OpenCL device was found; install a driver, or use --device cpu")
    if spec == "opencl":
        return devices
    index = spec.partition(":")[2]
    chosen: list[Device] = devices[int(index) :][:1] if index else [*gpus()]
    if not chosen:
        names = ", ".join(device.name for device in devices)
        raise DeviceError(f"there is no {spec if index else 'GPU'}; OpenCL offers {names}")
    return chosen
