"""Chooses the form and launch size with which a device scans fastest."""

from collections.abc import Callable, Sequence
from typing import Annotated

import msgspec

from assay_kernels import cache
from assay_kernels.device import DeviceError
from assay_kernels.opencl.kernels import Form
from assay_kernels.opencl.scanner import OpenClScanner
from assay_kernels.scanning import LAUNCH_SECONDS, MAX_LAUNCH, fit_launch


class Tuning(msgspec.Struct):
    form: dict[str, int]
    launch_size: Annotated[int, msgspec.Meta(ge=1, le=MAX_LAUNCH)]
    rate: float


def measure(scanner: OpenClScanner) -> Tuning:
    finished = 1.0

    def scan(count: int) -> None:
        nonlocal finished
        launch = scanner.launch(
            scanner.algorithm.hash.typical_header, 0, 0, count, exhaustive=False
        )
        launch.wait()
        launch.winners()
        finished = launch.finished_hashes / count

    launch_size, rate = fit_launch(scan, scanner.kernels.launch_step)
    return Tuning(dict(scanner.kernels.form), launch_size, rate * finished)


def tuned_scanner(
    subject: object, forms: Sequence[Form], open_scanner: Callable[[Form], OpenClScanner]
) -> OpenClScanner:
    """`subject` names the device, its driver and the source, so a change to any tunes afresh."""
    key = ("tuning", subject, forms, LAUNCH_SECONDS)
    tuning = cache.recall(key, Tuning)
    if tuning is None or tuning.form not in forms:
        tuning = _fastest(forms, open_scanner)
        cache.remember(key, tuning)
    try:
        scanner = open_scanner(tuning.form)
    except DeviceError:  # another program may hold the memory that the best form needs
        tuning = _fastest(forms, open_scanner)
        scanner = open_scanner(tuning.form)
    scanner.launch_size = tuning.launch_size
    return scanner


def _fastest(forms: Sequence[Form], open_scanner: Callable[[Form], OpenClScanner]) -> Tuning:
    tunings, failures = [], []
    for form in forms:
        try:
            tunings.append(measure(open_scanner(form)))
        except DeviceError as error:
            failures.append(str(error))
    if not tunings:
        raise DeviceError(failures[0])
    return max(tunings, key=lambda tuning: tuning.rate)
