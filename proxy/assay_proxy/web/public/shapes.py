"""All that the public is told. Nothing else of the daemon's state reaches it."""

from msgspec import Struct

from assay_proxy.snapshot import CoinbaseState, Fate, MergedPayout, PoolState
from assay_proxy.web.history import Sample


class Best(Struct):
    miner: str
    """The ends of an address."""
    difficulty: float
    time: float


class PublicBlock(Struct):
    time: float
    id: str
    chain: str
    height: int | None
    reward: int | None
    state: Fate | None
    miner: str
    """The ends of an address."""


class PublicPort(PoolState, kw_only=True):
    name: str
    number: int
    algorithm: str
    ready: bool
    hashrate: float
    connections: int
    merged: dict[str, bool]
    """Whether each merged chain has work."""
    best_shares: list[Best]


class Pool(Struct):
    time: float
    ports: list[PublicPort]
    blocks: list[PublicBlock]


class Rig(Struct):
    worker: str
    connections: int
    agent: str = ""
    difficulty: float | None = None
    hashrate: float = 0.0
    accepted: int = 0
    rejected: int = 0
    last_share: float | None = None
    best_share: float | None = None


class Advice(Struct):
    worker: str
    cause: str
    message: str
    fix: str


class AddressOnPort(Struct):
    port: str
    hashrate: float
    best_share: float | None
    daily_odds: float | None
    """The chance of at least one block in a day, at this hashrate and difficulty."""
    seconds_per_block: float | None
    rigs: list[Rig]
    history: list[Sample]
    coinbase: CoinbaseState | None
    merged: list[MergedPayout]


class Address(Struct):
    time: float
    address: str
    ports: list[AddressOnPort]
    findings: list[Advice]
    blocks: list[PublicBlock]
