"""What is remembered of a port from one run to the next, besides the ledger."""

from pathlib import Path
from typing import Generic, TypeVar
from urllib.parse import quote

import msgspec
import structlog
from msgspec import Struct

from assay_proxy.health.rig import Rig
from assay_proxy.snapshot import RigState, SplitState

log = structlog.get_logger()


R = TypeVar("R", Rig, msgspec.Raw)


class PortMemory(Struct, Generic[R]):
    """Every later release must read this, so a field may be added but none renamed."""

    rigs: dict[str, R] = {}
    """They are encoded a few at a time before they are written."""
    preferred: dict[str, str] = {}
    """The upstream that an operator has put first, by route. Likewise `splits`."""
    splits: dict[str, list[SplitState]] = {}
    told_rigs: dict[str, RigState] = {}
    """The trouble of which `notify` has told, so that a restart does not tell of it again."""
    told_problems: list[tuple[tuple[str, ...], str]] = []


def path_of(data_dir: Path, port: str) -> Path:
    return data_dir / "ports" / f"{quote(port, safe='')}.json"


def read(path: Path) -> PortMemory[Rig]:
    """A file that cannot be read is no reason to keep miners waiting."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=PortMemory[Rig])
    except FileNotFoundError:
        return PortMemory()
    except (OSError, ValueError) as error:
        log.error("starting without the list of rigs", file=str(path), cause=str(error))
        return PortMemory()
