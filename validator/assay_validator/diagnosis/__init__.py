"""Why a share is bad. docs/diagnosis.md lists the causes and explains the evidence rule."""

from assay_validator.diagnosis.exhibit import History
from assay_validator.diagnosis.finding import Cause, Finding
from assay_validator.diagnosis.investigation import Investigation

__all__ = ["Cause", "Finding", "History", "Investigation"]
