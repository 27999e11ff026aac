"""The settings that are in force for one port."""

from assay_proxy.config.settings import Limits, PortSettings


class PortConfig:
    """The parts of a port share this, so that a reload reaches all of them at once."""

    __slots__ = ("limits", "name", "port")

    def __init__(self, name: str, port: PortSettings, limits: Limits) -> None:
        self.name = name
        self.port = port
        self.limits = limits

    def reload(self, port: PortSettings, limits: Limits) -> None:
        self.port = port
        self.limits = limits
