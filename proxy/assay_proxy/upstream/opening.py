"""From an upstream's settings to its name and its source."""

from collections import Counter
from collections.abc import Callable, Iterable

from assay_kernels import Algorithm
from assay_proxy.config.settings import Settings, UpstreamSettings
from assay_proxy.upstream.node import NodeSource
from assay_proxy.upstream.pool import PoolSource
from assay_proxy.upstream.source import WorkSource

SourceOpener = Callable[[UpstreamSettings, Algorithm, Settings], WorkSource]


def open_source(upstream: UpstreamSettings, algorithm: Algorithm, settings: Settings) -> WorkSource:
    if upstream.is_node:
        return NodeSource(upstream, algorithm, settings.data_dir)
    return PoolSource(upstream, algorithm)


def upstream_names(upstreams: Iterable[UpstreamSettings]) -> list[str]:
    """One pool may be listed twice, under two accounts."""
    seen: Counter[str] = Counter()
    names = []
    for upstream in upstreams:
        name = str(upstream.address)
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return names
