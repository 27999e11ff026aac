"""The work that a device is tested with: each algorithm, and each form of double precision."""

import random
import time
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from assay_kernels import Algorithm, Device, DeviceError, Scanner, Template, cpu_device, fp64
from assay_kernels.device import NONCES
from assay_kernels.epochs import EPOCH_PLACE
from assay_kernels.opencl.device import OpenClDevice
from assay_kernels.scanning import with_nonce

_VALUES = 2**256
_SAMPLE = 256
"""Digests, or winners of a launch, that the CPU can check without leaving a GPU idle."""
_COSTLY_SAMPLE = 32
_CPU_ONLY_SAMPLE = 4


class Comparison(NamedTuple):
    results: int
    errors: int


class Workload(Protocol):
    """It belongs to one thread. Making one compiles and tunes its kernels."""

    def check(self) -> str:
        """Raise `DeviceError` at a wrong answer. Otherwise say what was measured, if anything."""

    def load(self, seconds: float) -> list[Comparison]:
        """Keep the device busy for about so long, and compare its results with the CPU's."""


class Hashing:
    def __init__(self, device: Device, algorithm: Algorithm) -> None:
        self._device = device
        self._algorithm = algorithm
        self._scanner = device.scanner(algorithm) if algorithm.hash.can_scan else None
        # The CPU is held against its own plainest code.
        self._referee = cpu_device("portable") if device is cpu_device() else cpu_device()
        self._sample = _COSTLY_SAMPLE if algorithm.hash.costly else _SAMPLE
        if algorithm.hash.cpu_only or algorithm.epochs:
            self._sample = _CPU_ONLY_SAMPLE
        self._random = random.Random()

    def check(self) -> str:
        (digest,) = self._device.hash(self._algorithm.hash, self._algorithm.hash.known_header)
        # A user's own algorithm has none, so it is only compared with the referee.
        if self._algorithm.known_answer not in ("", digest.hex()):
            raise DeviceError(f"the known answer came out as {digest.hex()}")
        comparisons = {"shares": self._shares()}
        if self._scanner:
            comparisons["nonces"] = self._short_scan(self._scanner)
        for what, comparison in comparisons.items():
            if comparison.errors:
                raise DeviceError(
                    f"{comparison.errors} of {comparison.results} {what} came out wrong"
                )
        return ""

    def load(self, seconds: float) -> list[Comparison]:
        deadline = time.monotonic() + seconds
        comparisons = [self._shares()]
        if scanner := self._scanner:
            return [*comparisons, self._short_scan(scanner), *self._full_scans(scanner, deadline)]
        while time.monotonic() < deadline:
            comparisons.append(self._shares())
        return comparisons

    def _random_header(self) -> bytes:
        """An epoch is left at the first, whose tables are the smallest."""
        function = self._algorithm.hash
        size = EPOCH_PLACE.start if function.has_epochs else function.header_size
        return self._random.randbytes(size) + function.known_header[size:]

    def _values(self, headers: Sequence[bytes]) -> list[int]:
        digests = self._referee.hash(self._algorithm.hash, b"".join(headers))
        return list(map(self._algorithm.value_of, digests))

    def _true_winners(self, header: bytes, target: int, nonces: Sequence[int]) -> set[int]:
        values = self._values([with_nonce(self._algorithm, header, nonce) for nonce in nonces])
        return {nonce for nonce, value in zip(nonces, values, strict=True) if value <= target}

    def _shares(self) -> Comparison:
        """Whole shares of a random job, as the validator hashes them."""
        noise = self._random.randbytes
        algorithm, layout = self._algorithm, self._algorithm.layout
        header = self._random_header()
        if layout.has_coinbase:
            job = Template(algorithm, header, noise(90), noise(70), (noise(32),), 8)
        else:
            job = Template(algorithm, header, b"", b"", (), layout.extranonce_size)
        rows = noise(job.row_size * self._sample)
        values = self._device.hash_shares(job, rows)
        expected = algorithm.as_values(self._referee.hash(algorithm.hash, job.headers_of(rows)))
        return Comparison(len(values), sum(a != b for a, b in zip(values, expected, strict=True)))

    def _short_scan(self, scanner: Scanner) -> Comparison:
        """A scan that the CPU repeats in full, which shows a winner that is missed every time."""
        header, target = self._random_header(), _VALUES // 2
        first = self._random.randrange(NONCES - self._sample)
        winners = scanner.launch(header, target, first, self._sample).winners()
        expected = self._true_winners(header, target, range(first, first + self._sample))
        return Comparison(self._sample, len(expected.symmetric_difference(winners)))

    def _full_scans(self, scanner: Scanner, deadline: float) -> list[Comparison]:
        """One launch over and over, faster than any CPU could follow.

        The CPU rehashes whatever is found, and each launch should have found all that holds up.
        """
        header, count = self._random_header(), scanner.launch_size
        target = min(_VALUES * self._sample // count, _VALUES // 4)
        first = self._random.randrange(NONCES // count) * count
        found = []
        running = scanner.launch(header, target, first, count)
        while time.monotonic() < deadline:
            queued = scanner.launch(header, target, first, count)
            found.append(set(running.winners()))
            running = queued
        found.append(set(running.winners()))
        expected = self._true_winners(header, target, [*set().union(*found)])
        return [Comparison(len(winners | expected), len(winners ^ expected)) for winners in found]


class DoublePrecision:
    def __init__(self, device: OpenClDevice, form: fp64.Form) -> None:
        self._ulp_limit = fp64.ULP_LIMITS[form]
        self._program = fp64.Fp64Program(device, form)
        self._integrator = fp64.Integrator(self._program)
        self._copies = 0

    def check(self) -> str:
        ulps = fp64.ulp_errors(self._program)
        error = self._integrator.relative_errors().max()
        measured = ", ".join(f"{function} {ulp:.3g}" for function, ulp in ulps.items())
        measured = f"{measured} ulp; integrals within {error:.0e}"
        if max(ulps.values()) > self._ulp_limit or error > fp64.TOLERANCE:
            limits = f"{self._ulp_limit} ulp and {fp64.TOLERANCE}"
            raise DeviceError(f"{measured}, where the limits are {limits}")
        return measured

    def load(self, seconds: float) -> list[Comparison]:
        deadline = time.monotonic() + seconds
        self._copies = self._copies or self._integrator.busy_copies()
        comparisons: list[Comparison] = []
        while not comparisons or time.monotonic() < deadline:
            wrong = self._integrator.relative_errors(self._copies) > fp64.TOLERANCE
            comparisons.append(Comparison(wrong.size, int(wrong.sum())))
        return comparisons
