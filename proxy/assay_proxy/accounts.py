"""Acts on a port's verdicts: forwards what pays, counts everything, and writes the ledger."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

import structlog

from assay_kernels import ALGORITHMS
from assay_proxy.jobs import IssuedJob
from assay_proxy.judging import MinerShare
from assay_proxy.ledger import entry
from assay_proxy.snapshot import BlockState
from assay_proxy.sources.interface import Outcome, SavedBlock, Solution
from assay_proxy.upstream import Upstream
from assay_proxy.workers import Worker, WorkRate
from assay_stratum import difficulty_of
from assay_stratum.difficulty import network_target
from assay_validator import Reason, Verdict

if TYPE_CHECKING:
    from assay_proxy.port import Port

log = structlog.get_logger()

_UPSTREAM_OUTCOMES = {True: "accepted", False: "rejected", None: "unanswered"}


class Accounts:
    def __init__(self, port: Port) -> None:
        self.accepted = self.blocks = self.blocks_refused = 0
        self.rejected = dict.fromkeys(Reason, 0)
        self.work = 0.0
        self.rate = WorkRate()
        self._port, self._ledger = port, port.daemon.ledger
        # The ledger counts in the algorithm's own unit, so that ports with other units add up.
        self._algorithm = ALGORITHMS[port.algorithm.name]
        self._scale = self._algorithm.multiplier / port.algorithm.multiplier

    def count(self, shares: list[MinerShare], verdicts: list[Verdict]) -> None:
        """Once this returns the shares are in the ledger, and may be answered."""
        entries: list[bytes] = []
        accepted, work = len(shares), 0.0
        for share, verdict in zip(shares, verdicts):  # noqa: B905 (`strict` is slow to parse)
            worker, job = share.worker, share.job
            if verdict.reason is None:
                credit = verdict.credit
                worker.accepted += 1
                worker.work += credit
                work += credit
                if credit != worker.credit:
                    worker.credit, worker.entry = (
                        credit,
                        self._entry(worker.name, "accepted", credit),
                    )
                entries.append(worker.entry)
                if job is not None and verdict.value <= job.forward_target:
                    self._forward(job, verdict, worker, entries)
            else:
                accepted -= 1
                worker.rejected += 1
                self.rejected[verdict.reason] += 1
                entries.append(self._entry(worker.name, verdict.reason, share.terms.difficulty))
                # A duplicate has gone upstream already.
                if job is not None and verdict.is_block and verdict.reason is not Reason.DUPLICATE:
                    self._forward(job, verdict, worker, entries)
        self.accepted += accepted
        self.work += work
        self._record(entries)

    def answered(
        self, upstream: Upstream, solution: Solution | SavedBlock, outcome: Outcome
    ) -> None:
        word = _UPSTREAM_OUTCOMES[outcome.accepted]
        if isinstance(solution, SavedBlock):
            self._note_block(f"block {word}", upstream, solution, outcome)
            return
        port, difficulty = self._port, solution.work.difficulty
        upstream.shares[word] += 1
        if outcome.accepted:
            upstream.accepted_work += difficulty
        elif not solution.is_block:
            log.warning(
                f"share {word} upstream", port=port.name, upstream=upstream.name, cause=outcome.text
            )
        self._record([self._entry(solution.worker, f"upstream-{word}", difficulty)])
        if solution.is_block:
            self._note_block(f"block {word}", upstream, solution, outcome)
        port.daemon.diagnosis.upstream_answered(port, upstream, solution, outcome)

    def _forward(
        self, job: IssuedJob, verdict: Verdict, worker: Worker, entries: list[bytes]
    ) -> None:
        if not job.feed.source.wants(job.work):
            return
        solution = job.solution(verdict, worker.name)
        job.feed.source.submit(solution)
        if solution.is_block:
            # The ledger ends a round at each block, and the winning share belongs to it.
            self._record(entries)
            entries.clear()
            self._note_block("block found", job.feed.upstream, solution, Outcome(None))

    def _entry(self, worker: str, outcome: str, difficulty: float) -> bytes:
        return entry(worker, self._algorithm.name, outcome, difficulty * self._scale)

    def _record(self, entries: list[bytes]) -> None:
        if self._ledger is not None and entries:
            self._ledger.record(entries)

    def _note_block(
        self, event: str, upstream: Upstream, solution: Solution | SavedBlock, outcome: Outcome
    ) -> None:
        self.blocks += outcome.accepted is True
        self.blocks_refused += outcome.refused
        if isinstance(solution, SavedBlock):
            worker, nbits = "", solution.nbits
        else:
            worker, nbits = solution.worker, solution.work.job.nbits
        port, name = self._port, solution.value.hex()
        earlier = port.daemon.blocks.get(name)
        if earlier and earlier.accepted:
            return
        found_at = earlier.time if earlier else time.time()
        block = BlockState(
            found_at,
            port.name,
            upstream.name,
            worker,
            name,
            outcome.accepted,
            outcome.text,
        )
        log.info(event, port=port.name, worker=worker, hash=name, detail=outcome.text)
        port.daemon.note_block(block)
        if self._ledger is not None:
            target = network_target(nbits)
            difficulty = difficulty_of(target, self._algorithm.multiplier)
            self._ledger.record_block(block, self._algorithm.name, difficulty)
