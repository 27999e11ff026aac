"""Verdicts on shares, and why the bad ones are bad. See docs/library.md."""

from assay_validator.shares import OpenJob, Reason, Share, Terms, Verdict
from assay_validator.validator import Validator

__all__ = ["OpenJob", "Reason", "Share", "Terms", "Validator", "Verdict"]
