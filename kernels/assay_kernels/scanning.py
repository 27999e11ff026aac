"""What scans have in common on every back end.

A kernel compares only the top 32 bits of each value, and reports the *candidates* that pass.
"""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from assay_kernels.algorithms import Algorithm
from assay_kernels.device import NONCES, Device

LAUNCH_SECONDS = 0.016
"""Two launches are pending at once, and a new job should wait no more than 50 ms for them."""
MAX_LAUNCH = 2**31
_BELOW_TOP = 224


def with_nonce(algorithm: Algorithm, header: bytes, nonce: int) -> bytes:
    at = algorithm.layout.nonce.start
    return header[:at] + nonce.to_bytes(4, "little") + header[at + 4 :]


@dataclass(frozen=True, slots=True)
class Search:
    """The arguments of one launch, checked."""

    algorithm: Algorithm
    header: bytes
    target: int
    first: int
    count: int
    exhaustive: bool

    def __post_init__(self) -> None:
        if len(self.header) != (size := self.algorithm.layout.size):
            raise ValueError(f"a header is {size} bytes, not {len(self.header)}")
        if not 0 <= self.first <= self.first + self.count <= NONCES:
            raise ValueError(f"{self.count} nonces from {self.first} do not fit in 32 bits")
        if self.target < 0:
            raise ValueError("a target cannot be negative")

    @property
    def blank_header(self) -> bytes:
        return with_nonce(self.algorithm, self.header, 0)

    @property
    def top(self) -> int:
        return min(self.target >> _BELOW_TOP, NONCES - 1)

    def winners(self, candidates: Iterable[int], referee: Device) -> list[int]:
        """Drop the candidates that tie with the target in the top bits and lose below them.

        One that should never have been reported stays, for the caller to count as a device's error.
        """
        nonces = sorted(candidates)
        headers = b"".join(with_nonce(self.algorithm, self.header, nonce) for nonce in nonces)
        digests = referee.hash(self.algorithm.hash, headers)
        values = map(self.algorithm.value_of, digests)
        last_tie = self.target | (1 << _BELOW_TOP) - 1
        return [
            nonce
            for nonce, value in zip(nonces, values, strict=True)
            if not self.target < value <= last_tie
        ]


def fit_launch(
    scan: Callable[[int], object], step: int, clock: Callable[[], float] = time.perf_counter
) -> tuple[int, float]:
    """The multiple of `step` nonces that `scan` does in `LAUNCH_SECONDS`, and its rate."""

    def seconds(count: int) -> float:
        start = clock()
        scan(count)
        return max(clock() - start, 1e-9)

    most = MAX_LAUNCH // step * step
    count = step
    while count < most and min(seconds(count), seconds(count)) < LAUNCH_SECONDS / 4:
        count = min(4 * count, most)
    fitting = int(count * LAUNCH_SECONDS / min(seconds(count), seconds(count)))
    count = min(max(fitting // step, 1) * step, most)
    return count, count / min(seconds(count) for _ in range(3))
