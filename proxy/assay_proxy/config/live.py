"""The settings that are in force for one port."""

from assay_proxy.config.algorithms import algorithms_of
from assay_proxy.config.names import Patterns
from assay_proxy.config.settings import DEFAULT_ROUTE, Limits, PortSettings


class PortConfig:
    """The parts of a port share this, so that a reload reaches all of them at once."""

    __slots__ = ("_routes", "defined", "is_pool", "limits", "name", "pays_miners", "port")

    def __init__(self, name: str, port: PortSettings, limits: Limits) -> None:
        self.name = name
        self.reload(port, limits)

    def route_for(self, login: str) -> str | None:
        """The name of the first route that takes it."""
        if (index := self._routes.first_match(login)) is not None:
            return self.port.route[index].name
        return DEFAULT_ROUTE if self.port.upstream else None

    def reload(self, port: PortSettings, limits: Limits) -> None:
        self.port = port
        self.limits = limits
        self.defined = algorithms_of(port.algorithms)
        self.is_pool = bool(port.nodes)
        self.pays_miners = any(node.pays_miners for node in port.nodes)
        self._routes = Patterns(route.workers for route in port.route)
