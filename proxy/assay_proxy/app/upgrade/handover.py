"""What one version tells the next, in a file in memory whose descriptor is in the environment.

A later release must read all of this, and so every type that it names, or else refuse `FORMAT`
in its trial. tests/proxy/upgrade/ holds a sample.
"""

from collections.abc import Iterator, Sequence
from typing import NoReturn

import msgspec
from msgspec import Struct

from assay_proxy.config import ConfigError
from assay_proxy.jobs.extranonce import ExtranonceLayout
from assay_proxy.jobs.store import SavedJob
from assay_proxy.session.session import LoggedIn, Session
from assay_proxy.upstream.pool import SavedPool
from assay_proxy.world import World
from assay_validator.duplicates import SavedShares

FORMAT = 1


class SavedGroup(Struct):
    route: str
    index: int
    """Its place among the groups of its route."""
    layout: ExtranonceLayout
    login: tuple[str, str] | None
    """That of a miner with a connection of its own."""
    upstream: str = ""
    """A digest of the pool's address and account."""
    pool: SavedPool | None = None
    jobs: list[list[SavedJob]] = []
    is_dedicated: bool = False
    """Whether it is one miner's own. On an `unsplit` port all are, whatever this says."""


class SavedStay(Struct):
    group: int
    """An index into the port's groups."""
    home: str
    after: int
    through: float


class SavedMiner(Struct):
    descriptor: int
    address: str
    session: Session
    unread: bytes
    stays: list[SavedStay]
    """The latest first."""
    login: LoggedIn | None = None
    """One that came before the subscribe."""


class SavedPort(Struct):
    descriptor: int
    groups: list[SavedGroup]
    miners: list[SavedMiner]
    seen: list[SavedShares]

    @property
    def descriptors(self) -> Iterator[int]:
        yield self.descriptor
        yield from (group.pool.descriptor for group in self.groups if group.pool)
        yield from (miner.descriptor for miner in self.miners)


class SavedMember(Struct):
    pid: int
    descriptor: int


class _Versioned(Struct):
    format: int = FORMAT


class Handover(_Versioned):
    fixed: dict[str, str] = {}
    """The settings that only a restart can change."""
    listening: list[str] = []
    http_port: int = 0
    last_job: int = 0
    ports: dict[str, SavedPort] = {}
    """By the address that each is set to listen on."""
    members: dict[int, SavedMember] = {}

    @property
    def descriptors(self) -> list[int]:
        of_ports = [it for port in self.ports.values() for it in port.descriptors]
        return of_ports + [member.descriptor for member in self.members.values()]


def decode(data: bytes) -> Handover:
    if (version := msgspec.msgpack.decode(data, type=_Versioned).format) != FORMAT:
        raise ConfigError(f"this version cannot take over from handover format {version}; restart")
    return msgspec.msgpack.decode(data, type=Handover)


def receive(world: World) -> Handover | None:
    """None unless an earlier version started this one."""
    return decode(data) if (data := world.processes.inheritance()) else None


def become(world: World, command: Sequence[str], handover: Handover) -> NoReturn:
    world.processes.become(command, msgspec.msgpack.encode(handover), handover.descriptors)
