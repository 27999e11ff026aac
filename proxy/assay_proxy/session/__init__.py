"""One miner's state, without I/O."""
