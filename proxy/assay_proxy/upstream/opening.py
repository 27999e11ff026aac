"""From an upstream's settings to its source."""

from collections.abc import Callable
from pathlib import Path

from assay_kernels import Algorithm
from assay_proxy.config.settings import UpstreamSettings
from assay_proxy.upstream.node import NodeSource
from assay_proxy.upstream.pool import PoolSource
from assay_proxy.upstream.source import WorkSource
from assay_proxy.world import World
from assay_stratum.link import LinkContext

SourceOpener = Callable[[UpstreamSettings, Algorithm], WorkSource]


def source_opener(world: World, data_dir: Path) -> SourceOpener:
    links = LinkContext(world.clock, world.random)

    def open_source(upstream: UpstreamSettings, algorithm: Algorithm) -> WorkSource:
        if upstream.is_node:
            return NodeSource(upstream, algorithm, data_dir, world)
        return PoolSource(upstream, algorithm, links)

    return open_source
