import pytest

from tests.proxy.web.farm import Farm, client_of


@pytest.fixture
def farm():
    return Farm()


@pytest.fixture
async def client(farm):
    async with client_of(farm) as session:
        yield session
