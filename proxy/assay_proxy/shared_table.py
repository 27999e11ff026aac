"""A bounded map that all of a machine's processes have in memory, and that outlasts them."""

import mmap
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from hashlib import blake2b
from pathlib import Path

from filelock import FileLock, Timeout

# A bucket forgets its oldest entry when it gets one more than this.
BUCKET_ENTRIES = 256
# The lock is held for microseconds. A process that is frozen with it must not stop the others.
LOCK_SECONDS = 0.02
LOCK_POLL_SECONDS = 0.0002

_KEY_SIZE = 8


class SharedTable:
    def __init__(self, path: Path | None, buckets: int, value_size: int = 0) -> None:
        """With no path it is this process's alone. Raises `OSError`."""
        self._buckets = buckets
        self._entry_size = _KEY_SIZE + value_size
        size = buckets * BUCKET_ENTRIES * self._entry_size
        self._memory = _mapped(path, size) if path else mmap.mmap(-1, size)
        self._lock = FileLock(path.with_suffix(".lock")) if path else None

    @contextmanager
    def locked(self) -> Iterator[None]:
        with ExitStack() as stack:
            if self._lock:
                with suppress(Timeout):
                    stack.enter_context(self._lock.acquire(LOCK_SECONDS, LOCK_POLL_SECONDS))
            yield

    def get(self, key: bytes) -> bytes | None:
        digest, start, end = self._place_of(key)
        if (at := self._memory.find(digest, start, end)) < 0:
            return None
        return self._memory[at + _KEY_SIZE : at + self._entry_size]

    def put(self, key: bytes, value: bytes = b"") -> None:
        digest, start, end = self._place_of(key)
        if (at := self._memory.find(digest, start, end)) < 0:
            self._memory.move(start + self._entry_size, start, end - start - self._entry_size)
            at = start
        self._memory[at : at + self._entry_size] = digest + value

    def _place_of(self, key: bytes) -> tuple[bytes, int, int]:
        digest = blake2b(key, digest_size=_KEY_SIZE).digest()
        size = BUCKET_ENTRIES * self._entry_size
        start = int.from_bytes(digest) % self._buckets * size
        return digest, start, start + size


def _mapped(path: Path, size: int) -> mmap.mmap:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        # On a full disk, a write to a page that the file lacks would kill the process.
        os.posix_fallocate(file.fileno(), 0, size)
        return mmap.mmap(file.fileno(), size)
