"""Sets up a process that is to serve miners."""

import gc
import resource
import sys
from contextlib import suppress

# How long a reply may wait for a thread, such as the ledger's, to give up the interpreter.
# Python's own 5 ms is paid again after every system call.
THREAD_TURN_SECONDS = 100e-6
# The collector runs after this many new objects, and looks at the survivors of this many runs once
# more. Python's own 700 and 10 make logins dearer, and larger figures hold up replies.
YOUNG_OBJECTS = 2000
YOUNG_RUNS = 2
# It looks at everything no sooner than after this many of those second looks.
FULL_RUNS = 50


def prepare_process() -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # macOS reports no hard limit, and then refuses it.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    # What the imports made lives for ever; the collector need not pause shares to look at it.
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS, YOUNG_RUNS, FULL_RUNS)
    sys.setswitchinterval(THREAD_TURN_SECONDS)
