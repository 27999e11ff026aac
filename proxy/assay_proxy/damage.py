"""Stored files that cannot be used. They are kept, and are a problem until they are removed.

Every function blocks. None raises, since damage is no reason to keep miners waiting.
"""

from itertools import count
from pathlib import Path

import structlog

from assay_stratum.text import printable

log = structlog.get_logger()

NOTES = "what-happened.txt"
LONGEST_NOTE = 400


def folder_in(data_dir: Path) -> Path:
    return data_dir / "damaged"


def note(data_dir: Path, path: Path, fault: str) -> None:
    """`fault` completes a sentence that begins with the file's name."""
    log.error("a stored file is damaged", file=str(path), fault=fault)
    try:
        folder_in(data_dir).mkdir(exist_ok=True)
        with (folder_in(data_dir) / NOTES).open("a") as notes:
            print(path.relative_to(data_dir), fault, file=notes)
    except OSError as error:
        log.error("cannot note the damage", cause=error.strerror)


def set_aside(data_dir: Path, path: Path) -> bool:
    """False if the file is still where it was."""
    folder = folder_in(data_dir)
    names = (folder / (f"{path.name}.{n}" if n > 1 else path.name) for n in count(1))
    try:
        folder.mkdir(exist_ok=True)
        path.rename(next(it for it in names if not it.exists()))
    except FileNotFoundError:
        pass  # Another process has found it too.
    except OSError as error:
        log.error("cannot set a damaged file aside", file=str(path), cause=error.strerror)
        return False
    return True


def describe(data_dir: Path) -> str | None:
    """For the operator, if anything has been noted or set aside."""
    folder = folder_in(data_dir)
    try:
        names = sorted(it.name for it in folder.iterdir())
        notes = (folder / NOTES).read_text(errors="replace") if NOTES in names else ""
    except OSError:
        return None
    if not names:
        return None
    latest = printable((notes.strip().splitlines() or names)[-1], LONGEST_NOTE)
    return f"Stored data was damaged: {latest}. See {folder}, and then remove it."
