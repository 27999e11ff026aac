"""The settings that are in force for one port."""

from assay_proxy.config.names import matches
from assay_proxy.config.settings import DEFAULT_ROUTE, Limits, PortSettings


class PortConfig:
    """The parts of a port share this, so that a reload reaches all of them at once."""

    __slots__ = ("limits", "name", "port")

    def __init__(self, name: str, port: PortSettings, limits: Limits) -> None:
        self.name = name
        self.port = port
        self.limits = limits

    def route_for(self, login: str) -> str | None:
        """The name of the first route that takes it."""
        for route in self.port.route:
            if matches(login, route.workers):
                return route.name
        return DEFAULT_ROUTE if self.port.upstream else None

    def reload(self, port: PortSettings, limits: Limits) -> None:
        self.port = port
        self.limits = limits
