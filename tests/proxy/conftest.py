import contextlib

import pytest

from tests.support.daemon import Served
from tests.support.miner import ScriptedMiner
from tests.support.pool import Pool


class Farm(contextlib.ExitStack):
    """Starts pools, daemons and miners, and stops them when the test ends."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def pool(self, *arguments, **options):
        return self.enter_context(Pool(*arguments, **options))

    def serve(self, *flags, **options):
        self.daemon = self.enter_context(Served(self.folder, *flags, **options))
        return self.daemon

    def miner(self, *arguments, **options):
        return self.enter_context(ScriptedMiner(self.daemon.port, *arguments, **options))


@pytest.fixture
def farm(tmp_path):
    with Farm(tmp_path) as farm:
        yield farm
        # Shown only if the test has failed.
        print(getattr(farm, "daemon", None) and farm.daemon.log)


@pytest.fixture(scope="module")
def shared_farm(tmp_path_factory):
    """One daemon for a whole module: one hash in 4 is a share, and one in 64 pays upstream."""
    with Farm(tmp_path_factory.mktemp("farm")) as farm:
        farm.upstream = farm.pool(2**-26)
        farm.serve("--difficulty", 2**-30, pools=[farm.upstream])
        yield farm
