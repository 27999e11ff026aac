"""Time as Assay is given it. The `time` module is a `Clock`, and the simulator has another."""

import time
from typing import Protocol


class Clock(Protocol):
    def time(self) -> float: ...

    def monotonic(self) -> float: ...

    def thread_time(self) -> float: ...


SYSTEM_CLOCK: Clock = time
