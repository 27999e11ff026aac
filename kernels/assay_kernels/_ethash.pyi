"""Ethash and KawPow on the CPU. Whatever is given a cache releases the GIL."""

CACHE_PASSES: int
PERIOD_BLOCKS: int
"""How many blocks share one of KawPow's programs."""

def next_seed(seed: bytes, /) -> bytes: ...
def fill(cache: memoryview, seed: bytes, pass_number: int, first: int, count: int, /) -> None:
    """Take some items through one pass of a cache's making. Calls must come in order."""

def l1(cache: memoryview, /) -> bytes:
    """The first 16 KB of KawPow's dataset."""

def program(height: int, /) -> bytes:
    """KawPow's program, as the `Instruction`s of hashes/ethash/program.h."""

def hash(
    cache: memoryview, rows: int, l1: bytes | None, headers: bytes, portable: bool, /
) -> bytes:
    """Each header's digest and mix: by KawPow if there is an `l1`, and otherwise by Ethash."""
