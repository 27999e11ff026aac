import pytest

from tests.proxy.scenes.scene import Scene


@pytest.fixture
def scene():
    with Scene() as scene:
        yield scene
        assert not scene.evidence.breaches
