"""Helpers for hashes that have forms of their own on NVIDIA."""
