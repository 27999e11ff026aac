"""One thread that keeps one scanner busy, and trusts nothing that it finds."""

from collections.abc import Callable
from time import monotonic
from typing import NamedTuple

from assay_kernels import Algorithm, Device, DeviceError, Launch, Scanner
from assay_miner.assignment import Assignment, Find, Stretch
from assay_miner.board import Board
from assay_miner.counters import Tally
from assay_stratum.link import Backoff


class Pending(NamedTuple):
    stretch: Stretch
    launch: Launch


class Scanning:
    """Making one tunes the scanner, which may take seconds, and raises `DeviceError`."""

    def __init__(
        self,
        algorithm: Algorithm,
        device: Device,
        cpu: Device,
        board: Board,
        complain: Callable[[str], object],
    ) -> None:
        self._algorithm, self._device, self._cpu = algorithm, device, cpu
        self._board, self._complain = board, complain
        self._scanner: Scanner | None = device.scanner(algorithm)
        self._scanned: Assignment | None = None
        self.tally = Tally(device.name)

    def run(self) -> None:
        """Until the board closes. A device that fails is given a new scanner after a pause."""
        backoff = Backoff()
        while not self._board.closed.is_set():
            started = monotonic()
            try:
                self._scanner = self._scanner or self._device.scanner(self._algorithm)
                self._scan(self._scanner)
            except DeviceError as error:
                self._scanner = None
                self._count_errors(1, f"failed: {error}")
                self._board.closed.wait(backoff.after(monotonic() - started))

    def _scan(self, scanner: Scanner) -> None:
        running: Pending | None = None
        while running or not self._board.closed.is_set():
            # The next launch is queued before this one is read, so the device never waits.
            queued = None
            if stretch := self._board.take(scanner.launch_size, wait=running is None):
                span = stretch.assignment.target, stretch.first, stretch.count
                queued = Pending(stretch, scanner.launch(stretch.header, *span, exhaustive=False))
            if running:
                self._collect(*running)
            if queued and queued.stretch.assignment is not self._scanned:
                self._scanned = queued.stretch.assignment
                self.tally.job_delay = monotonic() - self._scanned.given_at
            running = queued

    def _collect(self, stretch: Stretch, launch: Launch) -> None:
        winners = launch.winners()
        self.tally.hashes += launch.finished_hashes
        if len(winners):
            finds = self._recheck(stretch, {int(nonce) for nonce in winners})
            self.tally.finds += len(finds)
            self._board.post(finds)
            if false := len(winners) - len(finds):
                self._count_errors(false, "reported a share that the CPU does not confirm")

    def _recheck(self, stretch: Stretch, winners: set[int]) -> list[Find]:
        nonces = sorted(nonce for nonce in winners if 0 <= nonce - stretch.first < stretch.count)
        digests = self._cpu.hash(self._algorithm.hash, b"".join(map(stretch.header_with, nonces)))
        values = (int.from_bytes(digest, self._algorithm.digest_order) for digest in digests)
        return [
            Find(stretch, nonce, value)
            for nonce, value in zip(nonces, values, strict=True)
            if value <= stretch.assignment.target
        ]

    def _count_errors(self, errors: int, what: str) -> None:
        self.tally.errors += errors
        self._complain(f"{self._device.name} {what}")
