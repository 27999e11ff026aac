"""Carries the accepted shares and the ids' answers over a restart or an upgrade. Both block."""

from pathlib import Path

import structlog
from msgspec import DecodeError, msgpack

from assay_proxy.world.disk import Disk
from assay_validator.recorded import Checker
from assay_validator.recorded.checker import Memory

log = structlog.get_logger()

FILE_NAME = "validated.msgpack"


def recall(checker: Checker, data_dir: Path) -> None:
    path = data_dir / FILE_NAME
    try:
        checker.resume(msgpack.decode(path.read_bytes(), type=Memory))
    except FileNotFoundError:
        pass
    except (OSError, DecodeError) as error:
        words = "shares that were validated before the start may be accepted again"
        log.error(words, cannot_read=str(path), cause=str(error))


def keep(checker: Checker, disk: Disk, data_dir: Path) -> None:
    path = data_dir / FILE_NAME
    try:
        disk.write_atomically(path, msgpack.encode(checker.save()))
    except OSError as error:
        words = "shares that were validated may be accepted again after the next start"
        log.error(words, cannot_write=str(path), cause=str(error))
