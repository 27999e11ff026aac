"""The open findings, each logged once however many connections and reconnects show it."""

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import structlog
from msgspec.structs import asdict

from assay_proxy.shares.workers import Worker
from assay_proxy.snapshot import FindingState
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
    port: str
    latest: Finding
    since: float
    shares: dict[Hashable, int]
    """For each source that still shows it."""
    earlier_shares: int = 0

    def state(self) -> FindingState:
        finding, shares = self.latest, self.earlier_shares + sum(self.shares.values())
        facts: dict[str, Any] = {**asdict(finding), "cause": finding.cause.value, "shares": shares}
        return FindingState(port=self.port, since=self.since, **facts)


class OpenFindings:
    def __init__(self, record: Callable[[FindingState], object]) -> None:
        """`record` is told of a finding when it is made, and when nothing shows it any more."""
        self._record = record
        self._postings: dict[Key, _Posting] = {}
        self._by_source: dict[Hashable, Key] = {}
        self._lingering: dict[Key, tuple[Worker, int, float]] = {}

    def post(self, source: Hashable, port: str, finding: Finding | None) -> None:
        """Say what `source` shows now, in place of what it showed before."""
        key = (port, finding.worker, finding.kind) if finding else None
        if self._by_source.get(source) != key and (unshown := self._release(source)):
            self._clear(unshown)
        if not (key and finding):
            return
        self._by_source[source] = key
        self._lingering.pop(key, None)
        if posting := self._postings.get(key):
            posting.latest = finding
            posting.shares[source] = finding.shares
            return
        self._postings[key] = _Posting(port, finding, time.time(), {source: finding.shares})
        self._record(self._postings[key].state())
        log.warning(
            "finding",
            port=port,
            worker=finding.worker,
            cause=finding.cause.value,
            miner_algorithm=finding.miner_algorithm,
            message=finding.message,
            fix=finding.fix,
        )

    def depart(self, source: Hashable, worker: Worker) -> None:
        """`source` has gone without recovering."""
        if unshown := self._release(source):
            self._lingering[unshown] = worker, worker.accepted, time.monotonic()
        if len(self._lingering) > MOST_LINGERING:
            self._clear(next(iter(self._lingering)))

    def expire(self) -> None:
        now = time.monotonic()
        for key, (worker, accepted, left_at) in list(self._lingering.items()):
            if worker.accepted >= accepted + RECOVERY_SHARES or now - left_at > LINGER_SECONDS:
                self._clear(key)

    def has_any(self, port: str) -> bool:
        return any(key[0] == port for key in self._postings)

    def lingering(self, port: str) -> list[Finding]:
        """The findings about miners that have left."""
        return [self._postings[key].latest for key in self._lingering if key[0] == port]

    def states(self) -> list[FindingState]:
        return [posting.state() for posting in self._postings.values()]

    def _release(self, source: Hashable) -> Key | None:
        """Returns the key of its posting, if no other source shows that."""
        if (key := self._by_source.pop(source, None)) is None:
            return None
        posting = self._postings[key]
        posting.earlier_shares += posting.shares.pop(source)
        if posting.shares:
            return None
        self._record(posting.state())
        return key

    def _clear(self, key: Key) -> None:
        self._lingering.pop(key, None)
        finding = self._postings.pop(key).latest
        log.info("finding cleared", port=key[0], worker=finding.worker, cause=finding.cause.value)
