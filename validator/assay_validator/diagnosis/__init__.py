"""Why a share is bad. docs/diagnosis.md lists the causes and explains the evidence rule."""

from assay_validator.diagnosis.finding import Cause, Finding

__all__ = ["Cause", "Finding"]
