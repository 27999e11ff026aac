"""Counts the OpenCL programs that this process has built, for whoever shows its progress."""

import threading

_count = 0
_lock = threading.Lock()


def note_compiled() -> None:
    global _count
    with _lock:
        _count += 1


def compiled_programs() -> int:
    return _count
