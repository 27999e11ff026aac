"""From an upstream's settings to its source."""

from collections.abc import Callable

from assay_kernels import Algorithm
from assay_proxy.config.settings import Settings, UpstreamSettings
from assay_proxy.upstream.pool import PoolSource
from assay_proxy.upstream.source import WorkSource

SourceOpener = Callable[[UpstreamSettings, Algorithm, Settings], WorkSource]


def open_source(upstream: UpstreamSettings, algorithm: Algorithm, settings: Settings) -> WorkSource:
    if upstream.is_node:
        # Its HTTP client is a third of all the importing, for which miners wait in an upgrade.
        from assay_proxy.upstream.node import NodeSource

        return NodeSource(upstream, algorithm, settings.data_dir)
    return PoolSource(upstream, algorithm)
