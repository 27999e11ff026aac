"""POST /api/v1/validate. It runs in the process that serves HTTP, of which a daemon has one.

So there is one memory of duplicates whatever `--workers` says, and no verdict crosses a pipe,
which would cost more than the verdict does.
"""

from assay_proxy.web.validation.route import Validation

__all__ = ["Validation"]
