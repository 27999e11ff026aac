"""A port's upstreams, in order of preference."""

from collections.abc import Callable
from typing import NamedTuple

from assay_proxy.config.live import PortConfig
from assay_proxy.upstream.connection import OnChange, UpstreamConnection
from assay_proxy.upstream.opening import upstream_names
from assay_proxy.upstream.record import Upstream
from assay_stratum.job import Work


class Connector(NamedTuple):
    """How routing gets its connections, and is rid of them. It does no I/O itself."""

    open: Callable[[Upstream, OnChange], UpstreamConnection]
    close: Callable[[UpstreamConnection], None]


class UpstreamList:
    def __init__(self, config: PortConfig) -> None:
        self.configured: list[Upstream] = []
        self.in_order: list[Upstream] = []
        self.preferred: str | None = None
        self._config = config
        self.reload()

    def reload(self) -> None:
        """An upstream whose settings are unchanged keeps its connections and its counts."""
        kept = {(upstream.name, upstream.settings): upstream for upstream in self.configured}
        listed = self._config.port.upstream
        self.configured = [
            kept.get((name, settings)) or Upstream(self._config.name, name, settings)
            for name, settings in zip(upstream_names(listed), listed, strict=True)
        ]
        self._sort()

    def prefer(self, name: str | None) -> bool:
        """Put an upstream first, or with None restore the order. False if there is no such."""
        if name not in (None, *(upstream.name for upstream in self.configured)):
            return False
        self.preferred = name
        self._sort()
        return True

    def known_work(self) -> list[Work]:
        return [upstream.last_work for upstream in self.configured if upstream.last_work]

    def _sort(self) -> None:
        self.in_order = sorted(self.configured, key=lambda each: each.name != self.preferred)
