"""The settings that are in force. A process has one owner of them, which all its parts read."""

from assay_proxy.config.algorithms import algorithms_of
from assay_proxy.config.names import Patterns
from assay_proxy.config.settings import DEFAULT_ROUTE, Endpoint, Limits, PortSettings, Settings


class PortConfig:
    """One port's part of them, with what follows from it worked out once."""

    __slots__ = ("_routes", "defined", "is_pool", "limits", "name", "pays_miners", "port")

    def __init__(self, port: PortSettings, limits: Limits) -> None:
        self.adopt(port, limits)
        self.note_number(port.listen.port)

    def note_number(self, number: int) -> None:
        """A port that is set to listen on 0 has its number only once it listens."""
        self.name = self.port.name or str(number)

    def route_for(self, login: str) -> str | None:
        """The name of the first route that takes it."""
        if self.port.route and (index := self._routes.first_match(login)) is not None:
            return self.port.route[index].name
        return DEFAULT_ROUTE if self.port.upstream else None

    def adopt(self, port: PortSettings, limits: Limits) -> None:
        self.port = port
        self.limits = limits
        self.defined = algorithms_of(port.algorithms)
        self.is_pool = bool(port.nodes)
        self.pays_miners = any(node.pays_miners for node in port.nodes)
        self._routes = Patterns(route.workers for route in port.route)


class LiveSettings:
    def __init__(self, settings: Settings) -> None:
        self.ports: dict[Endpoint, PortConfig] = {}
        """In the order of the settings. A port keeps its object for as long as it is listed."""
        self.adopt(settings)

    def adopt(self, settings: Settings) -> None:
        self.current = settings
        earlier, self.ports = self.ports, {}
        for port in settings.port:
            config = earlier.get(port.listen) or PortConfig(port, settings.limits)
            config.adopt(port, settings.limits)
            self.ports[port.listen] = config
