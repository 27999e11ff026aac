"""The daemon's own recordings: one JSON record for each line that was sent."""

from typing import Literal

import msgspec

Direction = Literal["miner->pool", "pool->miner"]
TO_POOL: Direction = "miner->pool"
TO_MINER: Direction = "pool->miner"


class Record(msgspec.Struct, kw_only=True, gc=False):
    t: object = None
    """Seconds since the connection was made."""
    direction: Direction
    line: str
