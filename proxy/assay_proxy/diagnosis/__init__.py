"""Finds out, off the accept path, why a miner's shares are rejected. See docs/diagnosis.md."""

from assay_proxy.diagnosis.live import LiveDiagnosis

__all__ = ["LiveDiagnosis"]
