"""The miner against a scripted pool of each chain that has no coinbase."""

import pytest

from tests.miner.running import mining, until
from tests.support import chain_pools as pools


class ShortDecredPool(pools.DecredPool):
    def _subscribed(self, session):
        return [*super()._subscribed(session)[:2], 5]


@pytest.mark.parametrize(
    ("kind", "prefix_size"),
    [
        *((pools.KaspaPool, size) for size in (0, 2, 3, 4)),
        (ShortDecredPool, 3),
        (pools.DecredPool, 4),
        *((pools.EtchashPool, size) for size in (2, 3, 4)),
        (pools.EthProxyPool, 0),
        *((pools.KawPowPool, size) for size in (2, 3, 4)),
    ],
)
async def test_every_share_is_accepted_on_one_job_and_the_next(kind, prefix_size):
    one_in_four = kind.difficulty_one * 4 / 2**256
    with kind(one_in_four, prefix_size=prefix_size) as pool:
        async with mining(pool, algorithm=pool.algorithm) as miner:
            await until(lambda: pool.good >= 3)
            pool.push_job()
            name = f"0x{pool.content}" if kind is pools.EthProxyPool else pool.job_id
            await until(lambda: pool.shares[-1].params[1] == name)
    assert pool.bad == miner.counters.rejected == 0
