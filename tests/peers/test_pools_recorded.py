"""What real pools said to the daemon, said again. They must be sent the shares that they accepted.

After a deliberate change of what Assay says to pools, record them anew: see pools.py.
"""

import pytest

from tests.peers.pool_replay import ReplayedPool
from tests.peers.pools import RECORDED, SolvingMiner, mine_two_blocks
from tests.proxy.conftest import Farm
from tests.support.transcripts import load


@pytest.mark.parametrize("name", RECORDED)
def test_the_pool_is_sent_the_shares_that_it_accepted(tmp_path, monkeypatch, name):
    transcripts = load(name)
    proofs = [params[-1] for it in transcripts for params in it.params("mining.submit")]
    monkeypatch.setattr(SolvingMiner, "solve", lambda *_: proofs)
    with ReplayedPool(transcripts) as replayed, Farm(tmp_path) as farm:
        mine_two_blocks(farm, RECORDED[name], replayed.port)
