import pytest

from assay_proxy.shares import queue


@pytest.fixture(autouse=True)
def batches_end_with_the_turn(monkeypatch):
    """Otherwise where a batch ends would depend on the speed of the machine."""
    monkeypatch.setattr(queue, "LULL_SECONDS", float("inf"))
