"""Splits a byte stream into lines."""

from assay_stratum.errors import LineTooLongError

# A submit takes about 150 bytes; ckpool allows a miner 1 KiB and node-stratum-pool 10 KiB.
LONGEST_MINER_LINE = 16 * 1024
# A notify holds the coinbase in hex, and a pool that pays miners from it may fill 16 KB.
LONGEST_POOL_LINE = 128 * 1024


class LineBuffer:
    """Holds the unfinished line. Each byte is searched once, however slowly it trickles in."""

    __slots__ = ("_limit", "_unfinished")

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._unfinished: bytearray | None = None

    @property
    def is_empty(self) -> bool:
        return self._unfinished is None

    @property
    def unfinished(self) -> bytes:
        return bytes(self._unfinished or b"")

    def feed(self, data: bytes) -> list[bytes]:
        """The lines that `data` completes, blank ones included, without their `\\n`.

        After `LineTooLongError` the stream cannot be read further; the lines that came before
        the long one are in the error's `lines`.
        """
        lines = data.split(b"\n")
        rest = lines.pop()
        if not rest and self._unfinished is None and len(data) <= self._limit:
            return lines
        unfinished = self._unfinished or bytearray()
        if lines:
            lines[0], unfinished = bytes(unfinished + lines[0]), bytearray()
        unfinished += rest
        self._unfinished = unfinished or None
        for index, size in enumerate([*map(len, lines), len(unfinished)]):
            if size > self._limit:
                self._unfinished = None
                raise LineTooLongError(self._limit, lines[:index])
        return lines
