"""Watches every verdict, has a sample of the bad shares examined, and delivers the findings."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

import structlog
from msgspec.structs import replace

from assay_proxy.diagnosis.bulletin import Bulletin
from assay_proxy.diagnosis.consensus import consensus
from assay_proxy.diagnosis.rota import Rota
from assay_proxy.snapshot import FindingState
from assay_proxy.sources.interface import Outcome, Solution
from assay_stratum import difficulty_of
from assay_validator import History, Investigation, Verdict
from assay_validator.diagnosis import (
    REMEMBERED,
    UpstreamAnswer,
    UpstreamRejects,
    has_missed,
    is_far_too_hard,
    with_newest,
)

if TYPE_CHECKING:
    from assay_proxy.daemon import Daemon
    from assay_proxy.judging import MinerShare
    from assay_proxy.miner import Miner
    from assay_proxy.port import Port
    from assay_proxy.upstream import Upstream

log = structlog.get_logger()

# Worker names whose last extranonces are kept, in case one is used again after a reconnect.
MOST_DEPARTED = 10_000


class Suspect(Investigation):
    """One worker on one connection, for as long as something may be wrong with it."""

    __slots__ = ("told",)

    def __init__(self, agent: str) -> None:
        super().__init__(History(agent))
        self.told: tuple[Hashable, ...] = ()
        """The kinds of finding that the miner has been shown."""


class LiveDiagnosis:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._rota = Rota(self._examine, lambda: daemon.settings.limits.diagnosis_cpu)
        self._bulletin = Bulletin(self._record)
        self._disputes: dict[Upstream, tuple[Port, UpstreamRejects]] = {}
        self._ports: list[Port] = []
        self._last_extranonces: dict[tuple[str, str], tuple[bytes, ...]] = {}

    @property
    def seconds(self) -> float:
        return self._rota.seconds

    def observe(self, shares: list[MinerShare], verdicts: list[Verdict]) -> None:
        """Called with each batch, before its replies."""
        for share, verdict in zip(shares, verdicts):  # noqa: B905 (`strict` is slow to parse)
            miner = share.miner
            if miner.passed and verdict.reason is None:
                miner.passed += 1
            else:
                self._look_at(share, verdict)

    def reject_text(self, share: MinerShare, verdict: Verdict) -> str:
        suspect = share.miner.suspects.get(share.worker)
        if suspect and (finding := suspect.finding) and has_missed(verdict):
            return f"{verdict.detail}. {finding.message} {finding.fix}"
        return verdict.detail

    def upstream_answered(
        self, port: Port, upstream: Upstream, solution: Solution, outcome: Outcome
    ) -> None:
        """Called for each share that was forwarded."""
        if outcome.accepted is None or (outcome.accepted and upstream not in self._disputes):
            return
        if upstream not in self._disputes:
            name, accepted = f"The upstream {upstream.name}", upstream.shares["accepted"]
            self._disputes[upstream] = (
                port,
                UpstreamRejects(port.algorithm, name, accepted=accepted),
            )
        _, dispute = self._disputes[upstream]
        difficulty = difficulty_of(int.from_bytes(solution.value), port.algorithm.multiplier)
        surplus = difficulty / solution.work.difficulty
        rolled = solution.version != solution.work.job.version
        dispute.hear(UpstreamAnswer(outcome.accepted, surplus, rolled, outcome.code, outcome.text))
        self._bulletin.post(upstream, port.name, dispute.finding)
        if dispute.is_over:
            del self._disputes[upstream]

    def forget(self, miner: Miner) -> None:
        """The miner has gone, though a batch may still hold shares of its."""
        self._rota.withdraw(miner)
        for worker, suspect in miner.suspects.items():
            self._bulletin.depart(suspect, worker)
        miner.suspects.clear()
        if miner.worker and miner.terms:
            key = miner.port.name, miner.worker.name
            earlier = self._last_extranonces.pop(key, ())
            self._last_extranonces[key] = with_newest(miner.terms.seat.extranonce1, earlier)
            if len(self._last_extranonces) > MOST_DEPARTED:
                del self._last_extranonces[next(iter(self._last_extranonces))]

    def tick(self) -> None:
        """Called about once a second."""
        self._bulletin.expire()
        ports, troubled = list(self._daemon.ports.values()), self._bulletin.ports()
        for port in dict.fromkeys(self._ports + ports):
            if port.name in troubled:
                departed = self._bulletin.lingering(port.name)
                finding = consensus(port, departed) if port in ports else None
                self._bulletin.post(port, port.name, finding)
        self._ports = ports
        for upstream, (port, _) in list(self._disputes.items()):
            if port not in ports or upstream not in port.upstreams:
                self._bulletin.post(upstream, port.name, None)
                del self._disputes[upstream]

    def findings(self) -> list[FindingState]:
        self.tick()
        return self._bulletin.states()

    def _record(self, finding: FindingState) -> None:
        if self._daemon.ledger:
            self._daemon.ledger.record_finding(finding)

    def _look_at(self, share: MinerShare, verdict: Verdict) -> None:
        miner = share.miner
        suspect = miner.suspects.get(share.worker) or self._suspect(share, verdict)
        if suspect is None:
            if verdict.reason is None and not miner.suspects:
                miner.passed = 1
        elif suspect.count(verdict):
            self._rota.offer(miner, (suspect, share, verdict))
        elif verdict.reason is None:
            self._deliver(suspect, share)
            if not suspect.is_open:
                del miner.suspects[share.worker]
                miner.passed = 0 if miner.suspects else 1

    def _suspect(self, share: MinerShare, verdict: Verdict) -> Suspect | None:
        """Open an investigation, if this share gives cause."""
        miner = share.miner
        if not (is_far_too_hard(verdict) if verdict.reason is None else has_missed(verdict)):
            return None
        if miner not in miner.port.miners or not self._daemon.settings.limits.diagnosis_cpu:
            return None
        suspect = Suspect(miner.agent)
        # The good shares so far count only if it is known whose they were, and how hard.
        if len(miner.workers) == 1 and miner.terms and not miner.terms.earlier:
            suspect.count_earlier_passes(miner.passed, miner.terms)
        miner.suspects[share.worker], miner.passed = suspect, 0
        return suspect

    def _examine(self, piece: tuple[Suspect, MinerShare, Verdict]) -> None:
        suspect, share, verdict = piece
        if not suspect.is_open:
            return
        try:
            self._recall(suspect.history, share)
            suspect.examine(verdict)
        except Exception:  # The batch that brought this share must still be answered.
            log.exception("diagnosis failed", worker=share.worker.name)
        self._deliver(suspect, share)

    def _recall(self, history: History, share: MinerShare) -> None:
        """Nothing is noted as jobs are sent: the miner's terms and its lane's book have it all."""
        miner = share.miner
        if miner.terms is None or miner.lane is None or share.job is None:
            return
        history.extranonces = self._last_extranonces.get((miner.port.name, share.worker.name), ())
        history.difficulties = ()
        for terms in reversed(miner.terms.history()):
            history.extranonces = with_newest(terms.seat.extranonce1, history.extranonces)
            history.difficulties = with_newest(terms.difficulty, history.difficulties)
        serial, book = share.job.serial, miner.lane.book.by_id.values()
        nearest = sorted(book, key=lambda job: abs(job.serial - serial))
        history.jobs = tuple(job.job for job in nearest[: REMEMBERED + 1])

    def _deliver(self, suspect: Suspect, share: MinerShare) -> None:
        finding, miner = suspect.finding, share.miner
        if finding and finding.worker != share.worker.name:
            finding = replace(finding, worker=share.worker.name)
        self._bulletin.post(suspect, miner.port.name, finding)
        if finding and finding.kind not in suspect.told:
            suspect.told += (finding.kind,)
            miner.show_message(f"Assay: {finding.message} {finding.fix}")
