"""The entry point of the page's process."""

import os

import uvloop

from assay_proxy.app.public.page import serve
from assay_proxy.world import REAL_WORLD

# Where cores are scarce, miners come first.
NICENESS = 19

os.nice(NICENESS)
uvloop.run(serve(REAL_WORLD))
