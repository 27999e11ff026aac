"""Stratum: messages, framing, jobs, targets, and both roles. Only `link` opens sockets."""

from assay_stratum.dialects import dialect_of
from assay_stratum.difficulty import difficulty_of, target_of
from assay_stratum.errors import MalformedError
from assay_stratum.job import Job
from assay_stratum.messages import Submit

__all__ = ["Job", "MalformedError", "Submit", "dialect_of", "difficulty_of", "target_of"]
