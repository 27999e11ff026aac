def add(table: bytearray, key: int, values: list[bytes], /) -> list[int]:
    """Add the last 8 bytes of each value. Returns the indexes of those that were there already.

    A table starts as zeros, has 8 bytes for each fingerprint, and is always given the same key.
    """

def move(old: bytearray, new: bytearray, /) -> None:
    """Add every fingerprint of one table to another."""
