"""Judges records of shares: lines of JSON, each a submit with the job and terms it was made on.

`framing` finds the records in a stream, and `reader` puts them in columns. A `RecordBatch` judges
those by the daemon's own rules, and the `Checker` adds what it remembers of earlier ones.
"""

from assay_validator.recorded.checker import BATCH_LINES, Checker
from assay_validator.recorded.shapes import CheckResult, ShareRecord

__all__ = ["BATCH_LINES", "CheckResult", "Checker", "ShareRecord"]
