"""Stratum V2 miners. A connection has any number of channels, and each channel is a miner."""
