"""Runs the star-density integral on a device, and judges what comes back."""

import time

import numpy as np
import pyopencl as cl

from assay_kernels.device import Device, DeviceError
from assay_kernels.fp64.program import FORMS, Form, Fp64Program, has_fp64
from assay_kernels.fp64.sky import (
    CORE_RADIUS,
    FLATTENING,
    STREAMS,
    SUN_DISTANCE,
    Doubles,
    Sky,
    sample_sky,
)
from assay_kernels.opencl.programs import device_errors

TOLERANCE = 1e-12
"""The most by which an integral may differ from the reference, as a fraction of it."""

_BUSY_SECONDS = 0.04
"""Long enough to hide the cost of a launch, and far below any display driver's watchdog."""
_MAX_COPIES = 2**14
"""Bounds the device's memory, at 128 MB for the sample sky."""


class Integrator:
    """A device is loaded by giving it many copies of one sky, so one reference checks them all."""

    def __init__(self, program: Fp64Program, sky: Sky | None = None) -> None:
        self.sky = sky = sky or sample_sky()
        self._program = program
        tables = (
            np.column_stack([sky.unit_vectors, sky.solid_angles]),
            sky.bin_volumes,
            np.stack([sky.distances, sky.weights], axis=-1),
            np.array([(*s.centre, *s.axis, -1 / (2 * s.width**2)) for s in STREAMS]),
        )
        with device_errors(program.device.name):
            self._arguments: tuple[cl.Buffer | np.generic, ...] = (
                *map(program.upload, tables),
                *map(np.uint32, sky.distances.shape),
                *map(np.float64, (SUN_DISTANCE, 1 / FLATTENING**2, CORE_RADIUS)),
            )

    def integrals(self, copies: int = 1) -> Doubles:
        """A row for each copy: the background's integral, then each stream's."""
        program, directions = self._program, self.sky.longitudes.size
        totals = copies * (1 + len(STREAMS))
        with device_errors(program.device.name):
            terms = program.run(
                "integrate_directions", (directions, copies), totals * directions, *self._arguments
            )
            sums = program.run("add_rows", (totals,), totals, terms, np.uint32(directions))
            return program.download(sums).reshape(copies, -1)

    def relative_errors(self, copies: int = 1) -> Doubles:
        """Infinite where an integral is not a number."""
        errors = np.abs(self.integrals(copies) / self.sky.reference_integrals - 1)
        return np.where(np.isnan(errors), np.inf, errors)

    def busy_copies(self) -> int:
        """How many copies keep the whole device busy for a moment."""
        copies = self._program.device.device.max_compute_units
        while 2 * copies <= _MAX_COPIES and self.best_seconds(copies, 2) < _BUSY_SECONDS:
            copies *= 2
        return copies

    def best_seconds(self, copies: int, tries: int) -> float:
        times = []
        for _ in range(tries):
            start = time.perf_counter()
            self.integrals(copies)
            times.append(time.perf_counter() - start)
        return min(times)


def integration_rates(device: Device) -> dict[Form, float]:
    """Each form's points a second, or nothing for a device that has no OpenCL double precision."""
    if not has_fp64(device):
        return {}
    rates = {}
    for form in FORMS:
        integrator = Integrator(Fp64Program(device, form))
        copies = integrator.busy_copies()
        if integrator.relative_errors(copies).max() > TOLERANCE:
            raise DeviceError(f"{device.name} gave a wrong integral in the {form} form")
        rates[form] = copies * integrator.sky.points / integrator.best_seconds(copies, tries=5)
    return rates
