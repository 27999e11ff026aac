"""The doctor's findings. `--json` prints a `Report` as it stands, so these names are public."""

from typing import Literal

from msgspec import Struct


class Processor(Struct):
    model: str
    cores: int
    features: list[str]
    instruction_sets: list[str]


class OpenClInfo(Struct):
    name: str
    gpu: bool
    platform: str
    driver: str
    compute_units: int
    memory_bytes: int


class Check(Struct):
    device: str
    workload: str
    status: Literal["passed", "failed", "skipped"]
    detail: str = ""


class Soak(Struct):
    device: str
    workload: str
    results: int = 0
    errors: int = 0
    error_rate: float = 0
    failure: str | None = None
    """Why the device stopped before the time was up."""

    @property
    def faulty(self) -> bool:
        return bool(self.errors or self.failure)

    def count(self, results: int, errors: int) -> None:
        self.results += results
        self.errors += errors
        self.error_rate = self.errors / max(self.results, 1)


class Report(Struct):
    ok: bool
    faulty_devices: list[str]
    cpu: Processor
    opencl: list[OpenClInfo]
    advice: list[str]
    checks: list[Check]
    soak: list[Soak]


def faulty_devices(checks: list[Check], soaks: list[Soak]) -> list[str]:
    failed = {check.device for check in checks if check.status == "failed"}
    return sorted(failed | {soak.device for soak in soaks if soak.faulty})
