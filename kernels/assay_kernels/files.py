"""Writes that outlast a crash, for every package."""

import os
from functools import partial
from pathlib import Path


def write_atomically(path: Path, *pieces: bytes | memoryview, mode: int = 0o666) -> None:
    """A reader, or a power cut, finds the old file or the whole new one. Raises `OSError`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Other processes may be writing the same file.
    draft = path.with_name(f"{path.name}.{os.urandom(8).hex()}")
    try:
        with open(draft, "xb", opener=partial(os.open, mode=mode)) as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Make the folder's new, renamed and deleted names outlast a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
