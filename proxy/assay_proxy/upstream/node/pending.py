"""Blocks on disk, from before they are submitted until the node has answered."""

from collections.abc import Callable, Iterator
from pathlib import Path

import structlog

from assay_proxy import damage
from assay_proxy.world.disk import REAL_DISK, Disk

log = structlog.get_logger()


class PendingBlocks:
    """One file of hex for each block. Processes may share the folder.

    Every method blocks. None raises: a disk's failure is logged, and is no reason to stop.
    """

    def __init__(
        self, data_dir: Path, chain: str, name_of: Callable[[bytes], str], disk: Disk = REAL_DISK
    ) -> None:
        folder = data_dir / "blocks" / chain
        self._data_dir = data_dir
        self._disk = disk
        self._name_of = name_of
        self._pending = folder / "pending"
        self._last_refused = folder / "last-refused.hex"

    def put(self, block: bytes) -> None:
        try:
            self._disk.write_atomically(self._path(block), f"{block.hex()}\n".encode())
        except OSError as error:
            log.error("cannot save a block; submitting it all the same", error=str(error))

    def remove(self, block: bytes, *, refused: bool) -> bool:
        """False if the block was not there."""
        try:
            if refused:
                self._path(block).replace(self._last_refused)
            else:
                self._path(block).unlink()
        except (FileNotFoundError, NotADirectoryError):
            return False  # It was never saved, or another process has resubmitted it too.
        except OSError as error:
            log.error("cannot remove a block that the node has answered", error=str(error))
        return True

    def blocks(self) -> Iterator[bytes]:
        try:
            paths = sorted(self._pending.glob("*.hex"))
        except OSError as error:
            log.error("cannot look for saved blocks", error=str(error))
            return
        for path in paths:
            try:
                block = bytes.fromhex(path.read_text())
                if path != self._path(block):
                    raise ValueError("it does not hold the block that it is named after")
            except FileNotFoundError:
                continue
            except (OSError, ValueError) as error:
                damage.note(self._data_dir, path, f"cannot be submitted: {error}")
                damage.set_aside(self._data_dir, path)
            else:
                yield block

    def _path(self, block: bytes) -> Path:
        return self._pending / f"{self._name_of(block)}.hex"
