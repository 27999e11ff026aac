"""From an upstream's settings to its name and its source."""

from collections import Counter
from collections.abc import Callable, Iterable
from urllib.parse import urlsplit

from assay_kernels import Algorithm
from assay_proxy.settings import Settings, UpstreamSettings
from assay_proxy.sources.interface import WorkSource
from assay_proxy.sources.stratum import StratumSource
from assay_stratum.address import PoolAddress, host_and_port

SourceOpener = Callable[[UpstreamSettings, Algorithm, Settings], WorkSource]


def open_source(upstream: UpstreamSettings, algorithm: Algorithm, settings: Settings) -> WorkSource:
    if upstream.is_node:
        from assay_proxy.sources.node import NodeSource

        return NodeSource(upstream, algorithm, settings.data_dir)
    return StratumSource(upstream, algorithm)


def upstream_name(upstream: UpstreamSettings) -> str:
    """The URL without its secrets. Raises `ValueError`, which quotes none of it."""
    if not upstream.is_node:
        return str(PoolAddress.parse(upstream.url.reveal))
    try:
        parts = urlsplit(upstream.url.reveal.strip())
        if parts.hostname and parts.port:
            return f"{parts.scheme}://{host_and_port(parts.hostname, parts.port)}"
    except ValueError:
        pass
    raise ValueError(
        "a node's URL must be http://USER:PASSWORD@HOST:PORT, with any / ? or # in the password "
        "percent-encoded"
    )


def upstream_names(upstreams: Iterable[UpstreamSettings]) -> list[str]:
    """One pool may be listed twice, under two accounts."""
    seen: Counter[str] = Counter()
    names = []
    for name in map(upstream_name, upstreams):
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return names
