"""Carries the saved state across the `exec`, in a file in memory."""

from collections.abc import Sequence
from typing import NoReturn

import msgspec

from assay_proxy.app.upgrade.state import FORMAT, OLDEST_FORMAT, Handover
from assay_proxy.config import ConfigError
from assay_proxy.world import World


class _Versioned(msgspec.Struct):
    format: int


def decode(data: bytes) -> Handover:
    """Raises `ConfigError`."""
    version = msgspec.msgpack.decode(data, type=_Versioned).format
    if not OLDEST_FORMAT <= version <= FORMAT:
        raise ConfigError(
            f"this version cannot take over the running one's state, which has format {version}: "
            "restart Assay once, in place of SIGUSR2"
        )
    return msgspec.msgpack.decode(data, type=Handover)


def receive(world: World) -> Handover | None:
    """None unless an earlier version started this one."""
    return decode(data) if (data := world.processes.inheritance()) else None


def become(world: World, command: Sequence[str], handover: Handover) -> NoReturn:
    world.processes.become(command, msgspec.msgpack.encode(handover), handover.descriptors)
