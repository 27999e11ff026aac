import pytest

from tests.proxy.conftest import Farm


class ChainFarm(Farm):
    def pool_of(self, kind, *arguments, **options):
        return self.enter_context(kind(*arguments, **options))

    def serve_for(self, *pools, flags=(), **options):
        return self.serve("--algorithm", pools[0].algorithm, *flags, pools=pools, **options)

    def miner_of(self, kind, *arguments, **options):
        return self.enter_context(kind(self.daemon.port, *arguments, **options))


@pytest.fixture
def farm(tmp_path):
    with ChainFarm(tmp_path) as farm:
        yield farm
        # Shown only if the test has failed.
        print(getattr(farm, "daemon", None) and farm.daemon.log)
