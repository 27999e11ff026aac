"""Writes transcripts of the chosen workers' conversations."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from assay_proxy.daemon import Daemon


class Tap:
    """One connection's bytes, from its first on."""

    def heard(self, data: bytes) -> None: ...

    def said(self, data: bytes) -> None: ...

    def logged_in(self, worker: str) -> None: ...

    def close(self) -> None: ...


class Recorder:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon

    def tap(self) -> Tap | None:
        """For a new connection; None if nobody is being recorded."""
        return None
