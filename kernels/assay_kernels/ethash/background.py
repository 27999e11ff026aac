"""Runs the work that is done ahead of need."""

import logging
import threading
from collections import deque
from collections.abc import Callable

from assay_kernels.device import DeviceError

THREAD_NAME = "assay-epochs"
_MOST_WAITING = 4
"""If a pool hops between epochs faster than they can be built, the oldest tasks are forgotten."""

_log = logging.getLogger(__name__)


def stop_if_exiting() -> None:
    """Long work calls this often, so that it does not keep a finished program waiting."""
    if threading.current_thread().name == THREAD_NAME and not threading.main_thread().is_alive():
        raise SystemExit


class Background:
    """Runs tasks one at a time, the newest first, in a thread that ends when none is left."""

    def __init__(self) -> None:
        self._waiting: deque[Callable[[], object]] = deque(maxlen=_MOST_WAITING)
        self._is_running = False
        self._lock = threading.Lock()

    def start(self, task: Callable[[], object]) -> None:
        with self._lock:
            self._waiting.append(task)
            if not self._is_running:
                # Not a daemon: drivers crash if the process ends while they compile.
                threading.Thread(target=self._run, name=THREAD_NAME, daemon=False).start()
                self._is_running = True

    def _take(self) -> Callable[[], object] | None:
        with self._lock:
            self._is_running = bool(self._waiting)
            return self._waiting.pop() if self._waiting else None

    def _run(self) -> None:
        while task := self._take():
            stop_if_exiting()
            try:
                task()
            except DeviceError as error:
                _log.warning("%s", error)
            except Exception:  # Later tasks must run even so.
                _log.exception("an epoch could not be prepared")
