"""A member's entry point. Its argument is its number."""

import ctypes
import signal
import sys

PR_SET_PDEATHSIG = 1

# A service manager may send these to every process, and it is the supervisor that acts on them.
signal.signal(signal.SIGINT, signal.SIG_IGN)
signal.signal(signal.SIGHUP, signal.SIG_IGN)
signal.signal(signal.SIGUSR2, signal.SIG_IGN)
# A member stops when its pipe closes. This covers one that is too stuck to notice.
if sys.platform == "linux":
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)

from assay_proxy.app.cluster.member import main  # noqa: E402 (slow, so the signals come first)

main(int(sys.argv[1]))
