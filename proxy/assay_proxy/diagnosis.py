"""Finds out, off the accept path, why a miner's shares are rejected."""

from __future__ import annotations

from typing import TYPE_CHECKING

from assay_proxy.snapshot import FindingState
from assay_proxy.sources.interface import Outcome, Solution
from assay_validator import Verdict

if TYPE_CHECKING:
    from assay_proxy.daemon import Daemon
    from assay_proxy.judging import MinerShare
    from assay_proxy.miner import Miner
    from assay_proxy.port import Port
    from assay_proxy.upstream import Upstream


class LiveDiagnosis:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self.seconds = 0.0

    def observe(self, port: Port, shares: list[MinerShare], verdicts: list[Verdict]) -> None:
        """Called with each batch, before its replies."""

    def reject_text(self, share: MinerShare, verdict: Verdict) -> str:
        return verdict.detail

    def upstream_answered(
        self, port: Port, upstream: Upstream, solution: Solution, outcome: Outcome
    ) -> None:
        """Called for each share that was forwarded."""

    def forget(self, miner: Miner) -> None:
        """The miner has gone, though a batch may still hold shares of its."""

    def tick(self, elapsed: float) -> None:
        """Called about once a second."""

    def findings(self) -> list[FindingState]:
        return []
