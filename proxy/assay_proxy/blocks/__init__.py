"""What a block is made of: addresses, the coinbase, and merged-mining proofs. There is no I/O."""
