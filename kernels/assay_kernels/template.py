"""What all the shares of one job have in common."""

from dataclasses import dataclass
from functools import cached_property

from assay_kernels.algorithms import Algorithm
from assay_kernels.packing import pack

SLOW_BATCH_BLOCKS = 100_000
"""A batch is slow from this many 64-byte blocks on: some milliseconds of a CPU's time."""
_HEADER_BLOCKS = 25
"""What a header's own hash is reckoned at, unless it is costly."""


@dataclass(frozen=True, eq=False)
class Template:
    """A job as the kernels see it. A share is then one *row* of `row_size` bytes:

        extranonce || version || time || nonce

    The last three are written in the layout's `field_order`, and Sia has no version.
    The coinbase is `before || extranonce || after`.
    """

    algorithm: Algorithm
    header: bytes
    """80 bytes, of which the previous block's hash and the bits count."""
    before: bytes
    after: bytes
    branches: tuple[bytes, ...]
    extranonce_size: int

    @cached_property
    def row_size(self) -> int:
        layout = self.algorithm.layout
        return self.extranonce_size + layout.version_size + 2 * layout.field_size

    @cached_property
    def packed(self) -> bytes:
        """The form that kernels read, with the coinbase hashed as far as the extranonce."""
        return pack(self)

    @cached_property
    def slow_count(self) -> int:
        """The count of shares from which a batch is too long for an event loop to wait for."""
        if self.algorithm.hash.costly:
            return 1
        blocks = len(self.after) // 64 + 3 * len(self.branches) + _HEADER_BLOCKS
        return SLOW_BATCH_BLOCKS // blocks + 1

    def coinbase(self, row: bytes) -> bytes:
        return self.before + row[: self.extranonce_size] + self.after

    def header_of(self, row: bytes) -> bytes:
        """One share's header, in plain Python: for blocks, diagnosis and the start of a scan."""
        layout = self.algorithm.layout
        leaf = self.algorithm.coinbase_hash(self.coinbase(row))
        header = bytearray(self.header)
        header[layout.root] = layout.merkle_root(leaf, self.branches)
        start = self.extranonce_size
        for place in (layout.version, layout.time, layout.nonce):
            end = start + place.stop - place.start
            header[place] = row[start:end][::-1] if layout.field_order == "big" else row[start:end]
            start = end
        return bytes(header)
