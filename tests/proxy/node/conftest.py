import pytest

from tests.proxy.node.driver import Driver
from tests.support.litecoin import network


@pytest.fixture(scope="package")
def node(tmp_path_factory):
    """Shared by the tests that leave it running and need no particular height."""
    with network(tmp_path_factory.mktemp("chain")) as node:
        yield node


@pytest.fixture
def driver(node, tmp_path):
    return Driver(node.url, tmp_path, payout=node.own_address)
