"""Stratum v1 without I/O."""
