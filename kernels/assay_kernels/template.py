"""What all the shares of one job have in common."""

from dataclasses import dataclass

from assay_kernels.algorithms import Algorithm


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

    @property
    def row_size(self) -> int:
        layout = self.algorithm.layout
        return self.extranonce_size + layout.version_size + 2 * layout.field_size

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
