"""Sends each batch of shares to the device that suits it."""

from collections.abc import Iterable

from assay_kernels.algorithms import Algorithm
from assay_kernels.discovery import open_devices
from assay_kernels.template import Template


class ShareHasher:
    def __init__(self, spec: str, algorithms: Iterable[Algorithm]) -> None:
        self._device = open_devices(spec)[0]
        self.name = self._device.name
        self.fallbacks = 0

    def is_slow(self, template: Template, count: int) -> bool:
        """Whether an event loop should leave this batch to a thread."""
        return count >= template.slow_count

    def hash_shares(self, template: Template, rows: bytes) -> list[bytes]:
        return self._device.hash_shares(template, rows)
