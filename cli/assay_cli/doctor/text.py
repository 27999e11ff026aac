"""The doctor's findings as lines for people."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from assay_cli.doctor.report import Check, OpenClInfo, Processor, Report, Soak

NARROWEST_COLUMN = 12


def hardware_lines(cpu: Processor, opencl: list[OpenClInfo], advice: list[str]) -> Iterator[str]:
    yield f"cpu: {cpu.model}, {cpu.cores} cores"
    yield f"  features: {' '.join(cpu.features) or 'unknown'}"
    yield f"  instruction sets, best first: {' '.join(cpu.instruction_sets)}"
    for device in opencl:
        yield (
            f"{device.name}: {'a' if device.gpu else 'not a'} GPU, "
            f"{device.compute_units} compute units, {device.memory_bytes / 2**30:.1f} GiB"
        )
        yield f"  driver: {device.platform} {device.driver}"
    if not opencl:
        yield "There is no OpenCL device. Assay needs none to work on the CPU."
    yield from advice


def column_width(workloads: Iterable[str]) -> int:
    return max([NARROWEST_COLUMN, *(len(workload) + 1 for workload in workloads)])


def _row(workload: str, status: str, detail: str, width: int) -> str:
    status = status.upper() if status == "failed" else status
    return f"  {workload:<{width}}{status:<9}{detail}".rstrip()


def check_line(check: Check, width: int) -> str:
    return _row(check.workload, check.status, check.detail, width)


def soak_lines(soaks: list[Soak], width: int) -> Iterator[str]:
    for device, own in groupby(soaks, lambda soak: soak.device):
        yield f"\nSoak of {device}"
        for soak in own:
            status = "failed" if soak.faulty else "passed" if soak.results else "skipped"
            count = f"{soak.errors:,} wrong in {soak.results:,}, error rate {soak.error_rate:.2g}"
            yield _row(soak.workload, status, soak.failure or count, width)


def verdict(report: Report) -> str:
    if report.ok:
        return "No faults found."
    return (
        f"Faults on {', '.join(report.faulty_devices)}. Return to stock clocks and check the "
        "cooling and power; if the same answers stay wrong, change the driver."
    )
