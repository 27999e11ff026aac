"""Writes one port's shares and blocks to the ledger, and lists the latest blocks."""

import time

import structlog
from cachetools import FIFOCache

from assay_kernels import ALGORITHMS
from assay_proxy.ledger import Ledger, Place, entry
from assay_proxy.shares.forwarder import FoundBlock
from assay_proxy.shares.verdicts import Assignment, VerdictBatch
from assay_proxy.snapshot import BlockState
from assay_proxy.upstream.record import Upstream
from assay_proxy.upstream.source import Outcome, SavedBlock, Solution
from assay_validator.chain import Chain

log = structlog.get_logger()

RecentBlocks = FIFOCache[str, BlockState]


class Accounting:
    def __init__(
        self, port: str, chain: Chain, ledger: Ledger | None, recent_blocks: RecentBlocks
    ) -> None:
        self._port = port
        self._ledger = ledger
        self._recent_blocks = recent_blocks
        # The ledger counts in the algorithm's own unit, so that ports with other units add up.
        self._chain = Chain.of(ALGORITHMS[chain.algorithm.name])
        self._scale = self._chain.algorithm.multiplier / chain.algorithm.multiplier

    def entry(
        self, worker: str, outcome: str, difficulty: float, route: str, upstream: Upstream | None
    ) -> bytes:
        place = Place(self._port, route)
        if upstream:
            split = "" if upstream.route == route else upstream.route
            place = Place(self._port, route, upstream.name, split)
        return entry(worker, self._chain.algorithm.name, outcome, difficulty * self._scale, place)

    def record(self, batch: VerdictBatch, blocks: list[FoundBlock]) -> None:
        assignments = batch.assignments
        entries = [assignment.ledger_entry for assignment in assignments]
        for index in batch.uncredited:
            entries[index] = self._entry_for(assignments[index], "accepted", 0.0)
        for index, rejection in batch.rejections.items():
            it = assignments[index]
            entries[index] = self._entry_for(it, rejection.reason, it.terms.difficulty)
        start = 0
        for position, upstream, solution in blocks:
            # The ledger ends a round at each block, and the winning share belongs to it.
            self._write(entries[start : position + 1])
            self._note_block("block found", upstream, solution, Outcome(None))
            start = position + 1
        self._write(entries[start:] if start else entries)

    def record_answer(self, upstream: Upstream, solution: Solution, outcome: Outcome) -> None:
        word, difficulty = f"upstream-{outcome.word}", solution.work.difficulty
        self._write([self.entry(solution.worker, word, difficulty, solution.route, upstream)])

    def record_block_answer(
        self, upstream: Upstream, block: Solution | SavedBlock, outcome: Outcome
    ) -> None:
        self._note_block(f"block {outcome.word}", upstream, block, outcome)

    def _entry_for(self, it: Assignment, outcome: str, difficulty: float) -> bytes:
        upstream = it.job.destination.upstream if it.job else None
        return self.entry(it.worker.name, outcome, difficulty, it.part.home, upstream)

    def _write(self, entries: list[bytes]) -> None:
        if self._ledger is not None and entries:
            self._ledger.record(entries)

    def _note_block(
        self, event: str, upstream: Upstream, block: Solution | SavedBlock, outcome: Outcome
    ) -> None:
        name = block.value.hex()
        earlier = self._recent_blocks.get(name)
        if earlier and earlier.accepted:
            return
        if isinstance(block, SavedBlock):
            worker, nbits = "", block.nbits
        else:
            worker, nbits = block.worker, block.work.job.nbits
        state = self._recent_blocks[name] = BlockState(
            time=earlier.time if earlier else time.time(),
            port=self._port,
            upstream=upstream.name,
            worker=worker,
            hash=name,
            accepted=outcome.accepted,
            detail=outcome.text,
        )
        log.info(event, port=self._port, worker=worker, hash=name, detail=outcome.text)
        if self._ledger is not None:
            chain = self._chain
            self._ledger.record_block(state, chain.algorithm.name, chain.network_difficulty(nbits))
