"""Where jobs come from and solutions go: a stratum pool, a coin node or the demo chain."""
