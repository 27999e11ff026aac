"""Measurements kept between runs. Losing one only means that it is taken again."""

import contextlib
import hashlib
from pathlib import Path
from typing import TypeVar

import msgspec
import platformdirs

from assay_kernels.files import write_atomically

_Record = TypeVar("_Record")


def directory() -> Path:
    return platformdirs.user_cache_path("assay")


def _path(key: object) -> Path:
    name = hashlib.sha256(repr(key).encode()).hexdigest()[:32]
    return directory() / f"{name}.json"


def recall(key: object, kind: type[_Record]) -> _Record | None:
    try:
        return msgspec.json.decode(_path(key).read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError):
        return None


def remember(key: object, record: object) -> None:
    with contextlib.suppress(OSError):
        write_atomically(_path(key), msgspec.json.encode(record))
