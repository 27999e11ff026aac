"""Finds the upstreams that accept clearly less than they are sent."""

from dataclasses import dataclass, field

from assay_proxy.health.evidence import Evidence
from assay_proxy.snapshot import PortState, UpstreamState

# The part of its shares that a sound pool turns down at most, and that a faulty one is taken to.
SOUND_LOSS = 0.01
FAULTY_LOSS = 0.1
# What is known of a pool lapses when it has been sent nothing for so many seconds.
LAPSE_SECONDS = 600

Key = tuple[str, str, str]


@dataclass(slots=True)
class _Record:
    accepted: int = 0
    lost: int = 0
    idle_seconds: float = 0.0
    evidence: Evidence = field(default_factory=Evidence)


class PoolLosses:
    def __init__(self) -> None:
        self._records: dict[Key, _Record] = {}

    def is_underpaying(self, port: str, upstream: UpstreamState) -> bool:
        record = self._records.get((port, upstream.route, upstream.name))
        is_refusing_all = bool(upstream.connections and upstream.error)
        return is_refusing_all or bool(record and record.evidence.is_proven)

    def look(self, ports: list[PortState], seconds: float) -> None:
        upstreams = {(port.name, it.route, it.name): it for port in ports for it in port.upstreams}
        self._records = {key: self._records.get(key) or _Record() for key in upstreams}
        for key, record in self._records.items():
            shares = upstreams[key].shares
            accepted = shares.get("accepted", 0)
            lost = sum(shares.values()) - accepted
            good, bad = max(accepted - record.accepted, 0), max(lost - record.lost, 0)
            record.accepted = accepted
            record.lost = lost
            record.idle_seconds = 0.0 if good or bad else record.idle_seconds + seconds
            record.evidence.add_outcomes(good, bad, SOUND_LOSS, FAULTY_LOSS)
            if record.idle_seconds > LAPSE_SECONDS:
                record.evidence = Evidence()
