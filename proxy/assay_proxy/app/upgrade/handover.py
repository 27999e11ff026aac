"""What one version tells the next, in a file in memory whose descriptor is in the environment.

A later release must read all of this, and so every type that it names, or else refuse `FORMAT`
in its trial. tests/proxy/upgrade/ holds a sample.
"""

import os
import signal
import sys
from collections.abc import Iterator, Sequence
from typing import NoReturn

import msgspec
from msgspec import Struct

from assay_proxy.config import ConfigError
from assay_proxy.jobs.extranonce import ExtranonceLayout
from assay_proxy.jobs.store import SavedJob
from assay_proxy.session.session import LoggedIn, Session
from assay_proxy.upstream.pool import SavedPool
from assay_validator.duplicates import SavedShares

FORMAT = 1
VARIABLE = "ASSAY_HANDOVER"
SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGUSR2)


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


def write(handover: Handover) -> int:
    """Returns the descriptor. The state holds passwords, so it never touches a disk."""
    descriptor = os.memfd_create("assay-handover")
    with os.fdopen(descriptor, "wb", closefd=False) as file:
        file.write(msgspec.msgpack.encode(handover))
        file.seek(0)
    return descriptor


def decode(data: bytes) -> Handover:
    if (version := msgspec.msgpack.decode(data, type=_Versioned).format) != FORMAT:
        raise ConfigError(f"this version cannot take over from handover format {version}; restart")
    return msgspec.msgpack.decode(data, type=Handover)


def receive() -> Handover | None:
    """None unless an earlier version started this one."""
    if (descriptor := os.environ.pop(VARIABLE, None)) is None:
        return None
    with os.fdopen(int(descriptor), "rb") as file:
        handover = decode(file.read())
    for inherited in handover.descriptors:
        os.set_inheritable(inherited, False)
    return handover


def become(command: Sequence[str], handover: Handover) -> NoReturn:
    descriptor = write(handover)
    for kept in (descriptor, *handover.descriptors):
        os.set_inheritable(kept, True)
    # They would end a program that has yet to set its handlers. It calls `accept_signals`.
    signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
    sys.stderr.flush()
    os.execve(command[0], list(command), {**os.environ, VARIABLE: str(descriptor)})


def accept_signals() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)
