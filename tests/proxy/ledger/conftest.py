import pytest
import structlog

from assay_proxy.ledger import Ledger
from tests.proxy.ledger.helpers import Clock


@pytest.fixture(autouse=True)
def unfiltered_log():
    """Another test may have run a command in this process, and raised the log's level."""
    structlog.reset_defaults()


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def open_ledger(tmp_path, clock):
    """Each call stands for another process on the same directory, unless given its own."""
    opened = []

    def open_one(data_dir=tmp_path, nats_url=None):
        opened.append(Ledger(data_dir, nats_url, clock))
        return opened[-1]

    yield open_one
    for ledger in opened:
        ledger.close()


@pytest.fixture
def ledger(open_ledger):
    return open_ledger()
