"""Lets a scanner get ready for the jobs that follow the one it is scanning."""

import time
from collections.abc import Callable
from functools import partial

from assay_kernels.epochs import EPOCH_PLACE
from assay_kernels.ethash.background import Background

SETTLING_SECONDS = 5.0
"""A younger scanner may only be under test or being timed, which background work would disturb."""


class Lookahead:
    """Calls `prepare` in the background with each header that brings a new epoch or height."""

    def __init__(self, prepare: Callable[[bytes], object]) -> None:
        self._prepare = prepare
        self._background = Background()
        self._settled_at: float | None = None
        self._position = b""

    def notice(self, header: bytes) -> None:
        position = header[EPOCH_PLACE.start :]
        if self._settled_at is None:
            self._settled_at = time.monotonic() + SETTLING_SECONDS
        if position != self._position and time.monotonic() >= self._settled_at:
            self._position = position
            self._background.start(partial(self._prepare, header))
