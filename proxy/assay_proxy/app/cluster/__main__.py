"""A member's entry point. Its standard input is a socket to the supervisor."""

import ctypes
import signal
import sys

PR_SET_PDEATHSIG = 1

# A terminal sends these to the whole process group, and it is the supervisor that acts on them.
signal.signal(signal.SIGINT, signal.SIG_IGN)
signal.signal(signal.SIGHUP, signal.SIG_IGN)
signal.signal(signal.SIGUSR2, signal.SIG_IGN)
# A member stops when its socket closes. This covers one that is too stuck to notice.
if sys.platform == "linux":
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)

from assay_proxy.app.cluster.member import main  # noqa: E402 (slow, so the signals come first)

main()
