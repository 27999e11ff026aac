"""The order in which prefixes are given out on chains with no coinbase.

A pool that gives no prefix may send one header to all its connections, and then only Assay's
prefixes keep miners apart. So a process's connections count on from each other, and each process
has numbers of its own.
"""

from itertools import count


class Prefixes:
    def __init__(self) -> None:
        self._turns = count()
        self._own = 0
        self._stride = 1

    def divide(self, process: int, processes: int) -> None:
        """`process` counts from zero."""
        self._own = process
        # Only a power of two keeps the processes apart when the numbers wrap round.
        self._stride = 1 << (processes - 1).bit_length()

    def capacity(self, slots: int, pools_prefix: bytes) -> int:
        return slots if pools_prefix else slots // self._stride or 1

    def take(self, slots: int, pools_prefix: bytes) -> int:
        turn = next(self._turns)
        return (turn if pools_prefix else turn * self._stride + self._own) % slots
