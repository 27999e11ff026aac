"""Which upstream each miner works for, and its part of the search space there."""
