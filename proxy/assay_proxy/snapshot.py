"""The daemon's state at one moment: all that /metrics, the API and the status page are told."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

# Upper bounds; a histogram has one more count, for what exceeds the last.
LATENCY_BUCKETS = (25e-6, 50e-6, 1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.05, 0.25, 1.0)
BATCH_BUCKETS = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 4096)
BLOCKS_LISTED = 100


class Histogram(Struct):
    counts: list[int]
    """For each bucket alone, not cumulative."""
    total: float = 0.0

    @classmethod
    def with_edges(cls, edges: Sequence[float]) -> "Histogram":
        return cls([0] * (len(edges) + 1))

    def observe(self, edges: Sequence[float], value: float) -> None:
        self.counts[bisect_left(edges, value)] += 1
        self.total += value


class UpstreamState(Struct):
    name: str
    """Unique within its port, and free of passwords."""
    connections: int
    """Those that have work."""
    active: bool
    preferred: bool
    """Whether an operator has put it first."""
    difficulty: float | None
    error: str | None
    """Why the last connection failed, while there is none or the pool does not pay."""
    failures: int
    shares: dict[str, int]
    """Forwarded shares by outcome: accepted, rejected, unanswered."""
    accepted_work: float
    last_rejection: str | None = None
    """What it said when it last rejected a share."""


class WorkerState(Struct, gc=False):
    worker: str
    port: str
    connections: int
    agent: str
    difficulty: float
    accepted: int
    rejected: int
    work: float
    hashrate: float
    last_share: float | None
    """Unix time, to the second or two."""


class BlockState(Struct):
    time: float
    port: str
    upstream: str
    worker: str
    hash: str
    """The proof of work, most significant byte first."""
    accepted: bool | None
    detail: str


class PortState(Struct):
    name: str
    algorithm: str
    listen: str
    device: str
    ready: bool
    """Whether a miner that connected now would be given work."""
    connections: int
    shares: dict[str, int]
    """By verdict: `accepted`, and each reason for a rejection."""
    work: float
    hashrate: float
    blocks: int
    blocks_refused: int
    failovers: int
    gpu_fallbacks: int
    disconnects: dict[str, int]
    """Connections that Assay ended or refused, by cause."""
    latency: Histogram
    """Seconds from a batch's first share to its last reply."""
    batch_size: Histogram
    upstreams: list[UpstreamState]


class FindingState(Struct):
    """An open finding. `worker` is empty if it is about the port or its upstream."""

    port: str
    worker: str
    cause: str
    miner_algorithm: str | None
    shares: int
    message: str
    fix: str
    since: float


class Snapshot(Struct):
    ports: list[PortState]
    findings: list[FindingState]
    blocks: list[BlockState]
    """The latest, newest last."""
    ledger_failing: bool
    ledger_errors: int
    diagnosis_seconds: float
    reload_failed: bool
    """Whether the last SIGHUP found a bad configuration."""
    stopping: bool


class Control(Protocol):
    """A running daemon, in this process or spread over several."""

    async def snapshot(self) -> Snapshot: ...

    async def workers(self) -> list[WorkerState]: ...

    async def prefer_upstream(self, port: str, upstream: str | None) -> bool:
        """Put an upstream first, or with None restore the order. False if there is no such."""

    async def disconnect_worker(self, worker: str) -> int:
        """Returns how many connections were ended."""
