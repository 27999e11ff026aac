"""Stratum V2's mining protocol, in both roles and without I/O."""
