"""The open findings, each logged once however many connections and reconnects show it."""

import time
from collections.abc import Hashable
from dataclasses import dataclass, field

import structlog

from assay_proxy.snapshot import FindingState
from assay_proxy.workers import Worker
from assay_validator import Finding

log = structlog.get_logger()

# A miner whose shares are rejected often hangs up, and its finding must be there to be read.
LINGER_SECONDS = 600
MOST_LINGERING = 1000
# Shares accepted under the same name after which such a miner is taken to have been put right.
RECOVERY_SHARES = 5

Key = tuple[str, str, Hashable]
"""Port, worker and kind."""


@dataclass(slots=True)
class _Posting:
    latest: Finding
    since: float
    shares: dict[Hashable, int] = field(default_factory=dict)
    """For each source that still shows it."""
    departed_shares: int = 0


class Bulletin:
    def __init__(self) -> None:
        self._postings: dict[Key, _Posting] = {}
        self._by_source: dict[Hashable, Key] = {}
        self._lingering: dict[Key, tuple[Worker, int, float]] = {}

    def post(self, source: Hashable, port: str, finding: Finding | None) -> None:
        """Say what `source` shows now, in place of what it showed before."""
        key = (port, finding.worker, finding.kind) if finding else None
        before = self._by_source.get(source)
        if before and before != key:
            del self._by_source[source], self._postings[before].shares[source]
            if not self._postings[before].shares:
                self._clear(before)
        if not (key and finding):
            return
        if key not in self._postings:
            self._postings[key] = _Posting(finding, time.time())
            log.warning(
                "finding",
                port=port,
                worker=finding.worker,
                cause=finding.cause.value,
                miner_algorithm=finding.miner_algorithm,
                message=finding.message,
                fix=finding.fix,
            )
        posting = self._postings[key]
        posting.latest, posting.shares[source] = finding, finding.shares
        self._by_source[source] = key
        self._lingering.pop(key, None)

    def depart(self, source: Hashable, worker: Worker) -> None:
        """`source` has gone without recovering."""
        if (key := self._by_source.pop(source, None)) is None:
            return
        posting = self._postings[key]
        posting.departed_shares += posting.shares.pop(source)
        if not posting.shares:
            self._lingering[key] = worker, worker.accepted, time.monotonic()
        if len(self._lingering) > MOST_LINGERING:
            self._clear(next(iter(self._lingering)))

    def expire(self) -> None:
        now = time.monotonic()
        for key, (worker, accepted, left_at) in list(self._lingering.items()):
            if worker.accepted >= accepted + RECOVERY_SHARES or now - left_at > LINGER_SECONDS:
                self._clear(key)

    def ports(self) -> set[str]:
        """Those that have a finding."""
        return {port for port, _, _ in self._postings}

    def states(self) -> list[FindingState]:
        return [
            FindingState(
                port,
                worker,
                posting.latest.cause.value,
                posting.latest.miner_algorithm,
                posting.departed_shares + sum(posting.shares.values()),
                posting.latest.message,
                posting.latest.fix,
                posting.since,
            )
            for (port, worker, _), posting in self._postings.items()
        ]

    def _clear(self, key: Key) -> None:
        self._lingering.pop(key, None)
        finding = self._postings.pop(key).latest
        log.info("finding cleared", port=key[0], worker=finding.worker, cause=finding.cause.value)
