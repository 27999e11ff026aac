"""Which devices `bench` and `doctor` run each algorithm on."""

from collections.abc import Sequence

from assay_kernels import Algorithm, Device, cpu_device


def runs_on(device: Device, algorithm: Algorithm) -> bool:
    return device is cpu_device() or not algorithm.hash.cpu_only


def left_to_the_cpu(devices: Sequence[Device], algorithms: Sequence[Algorithm]) -> list[Algorithm]:
    """Those that none of the devices can run."""
    return [it for it in algorithms if not any(runs_on(device, it) for device in devices)]


def cpu_only_note(devices: Sequence[Device], algorithms: Sequence[Algorithm]) -> str:
    """Empty if every device runs them all."""
    names = [it.name for it in algorithms if not all(runs_on(device, it) for device in devices)]
    return f"{', '.join(names)} run{'s' * (len(names) == 1)} only on the CPU." if names else ""
