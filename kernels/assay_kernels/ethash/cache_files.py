"""Keeps caches on disk, where every process maps the same copy.

A file is a cache and then its checksum. It appears whole, by a rename, and is never written again.
"""

import contextlib
import mmap
import os
import zlib
from collections.abc import Iterator
from pathlib import Path

from assay_kernels import cache
from assay_kernels.epochs import Epoch
from assay_kernels.ethash.background import stop_if_exiting
from assay_kernels.files import write_atomically

KEPT_EPOCHS = 8
"""Enough for the current and the next epoch of four chains."""
LOCK_SECONDS = 30.0
"""A process that holds a lock for longer has probably been suspended, and is not waited for."""
_CHECKSUM_SIZE = 4


def _directory() -> Path:
    return cache.directory() / "epochs"


def _path(epoch: Epoch) -> Path:
    return _directory() / f"{epoch.number}-{epoch.seed_number}.cache"


def _checksum(epoch: Epoch, items: memoryview) -> bytes:
    return zlib.crc32(items, zlib.crc32(epoch.seed)).to_bytes(_CHECKSUM_SIZE, "little")


def use_huge_pages(memory: mmap.mmap) -> None:
    """Otherwise nearly every read of a cache lands on a page that the TLB has forgotten."""
    with contextlib.suppress(AttributeError, OSError):  # not every system has them
        memory.madvise(mmap.MADV_HUGEPAGE)


def exists(epoch: Epoch) -> bool:
    try:
        return _path(epoch).stat().st_size == epoch.cache_size + _CHECKSUM_SIZE
    except OSError:
        return False


def load(epoch: Epoch) -> memoryview | None:
    """None if the file is missing or damaged."""
    try:
        with _path(epoch).open("rb") as file:
            mapped = mmap.mmap(
                file.fileno(), epoch.cache_size + _CHECKSUM_SIZE, prot=mmap.PROT_READ
            )
    except (OSError, ValueError):  # the latter if it is too short
        return None
    use_huge_pages(mapped)
    items = memoryview(mapped)[:-_CHECKSUM_SIZE]
    if mapped[-_CHECKSUM_SIZE:] != _checksum(epoch, items):
        return None
    mark_used(epoch)
    return items


def mark_used(epoch: Epoch) -> None:
    with contextlib.suppress(OSError):
        os.utime(_path(epoch))


def store(epoch: Epoch, items: memoryview) -> None:
    """Does nothing if the directory is unwritable or full."""
    with contextlib.suppress(OSError):
        _prune()
        write_atomically(_path(epoch), items, _checksum(epoch, items))


@contextlib.contextmanager
def locked(epoch: Epoch) -> Iterator[None]:
    """Wait for any other process that is building the epoch, if the directory allows locks."""
    # Every command imports this module, and few ever build an epoch.
    from filelock import FileLock

    def is_called_off() -> bool:
        stop_if_exiting()
        return False

    lock = FileLock(_path(epoch).with_suffix(".lock"))
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # A timeout is one too.
            stack.enter_context(lock.acquire(LOCK_SECONDS, cancel_check=is_called_off))
        yield


def _prune() -> None:
    """Delete all but the epochs that were used last. Whoever has mapped one can go on with it."""
    used_at: dict[Path, float] = {}
    for path in _directory().iterdir():
        with contextlib.suppress(FileNotFoundError):  # another process is pruning too
            used_at[path] = path.stat().st_mtime
    epoch_of = {path: path.name.partition(".")[0] for path in used_at}
    newest_first = sorted(used_at, key=used_at.__getitem__, reverse=True)
    kept = list(dict.fromkeys(epoch_of[path] for path in newest_first))[:KEPT_EPOCHS]
    for path, epoch in epoch_of.items():
        if epoch not in kept:
            path.unlink(missing_ok=True)
