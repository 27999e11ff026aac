"""All that the daemon takes from outside itself. The simulator gives it another such world.

Timers, threads and connections to pools come from the event loop, which the simulator replaces too.
The public page, which only shows figures, goes by the real clock.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import TextIO

from assay_proxy.world.disk import REAL_DISK, Disk
from assay_proxy.world.processes import Processes
from assay_proxy.world.sockets import Sockets
from assay_stratum.backoff import SYSTEM_RANDOM
from assay_stratum.clock import SYSTEM_CLOCK, Clock
from assay_validator import Validator


@dataclass(frozen=True, slots=True)
class World:
    clock: Clock = SYSTEM_CLOCK
    random: Random = SYSTEM_RANDOM
    sockets: Sockets = field(default_factory=Sockets)
    disk: Disk = REAL_DISK
    processes: Processes = field(default_factory=Processes)
    log_stream: Callable[[], TextIO] = lambda: sys.stderr
    validator: Callable[..., Validator] = Validator
    """It brings the devices that hash."""


REAL_WORLD = World()
