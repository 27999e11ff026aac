"""What all the shares of one job have in common."""

import struct
from dataclasses import dataclass
from functools import cached_property, lru_cache

from assay_kernels import _native
from assay_kernels.algorithms import Algorithm
from assay_kernels.layouts import DIGEST_SIZE, HEADER_SIZE, SIA, CoinbaseHash, Layout

SLOW_BATCH_BLOCKS = 100_000
"""A batch is slow from this many 64-byte blocks on: some milliseconds of a CPU's time."""
_BLOCKS_PER_MICROSECOND = 25
_JOB = struct.Struct("<64x80s16s12I136s")
"""The `Job` of hashes/common/job.h."""
LEAF_HASHES = (CoinbaseHash.SHA256D, CoinbaseHash.SHA256, CoinbaseHash.SIA_LEAF, CoinbaseHash.SHA3D)
"""In the order in which job.h numbers them."""
_SHA3_BLOCK_SIZE = 136
_BYTES_FOR_A_ROW = 6
"""Placing one row in its header takes as long as placing this many bytes of every row."""


@dataclass(frozen=True, eq=False)
class Template:
    """A job as the kernels see it. A share is then one *row* of `row_size` bytes:

        extranonce || version || time || nonce || proof

    Version, time and nonce are written in the layout's `field_order`, and what it lacks is left
    out. The coinbase is `before || extranonce || after`. With none, the extranonce is a field too.
    """

    algorithm: Algorithm
    header: bytes
    """Whatever it holds in the place of a share's fields, or of a merkle root, does not count."""
    before: bytes
    after: bytes
    branches: tuple[bytes, ...]
    extranonce_size: int

    @cached_property
    def row_size(self) -> int:
        return _row_size(self.algorithm.layout, self.extranonce_size)

    @cached_property
    def packed(self) -> bytes:
        """The form that kernels read, with the coinbase hashed as far as the extranonce."""
        return _pack(self)

    @cached_property
    def slow_count(self) -> int:
        """The count of shares from which a batch is too long for an event loop to wait for."""
        if self.algorithm.hash.costly:
            return 1
        header_blocks = int(_BLOCKS_PER_MICROSECOND * self.algorithm.hash.microseconds)
        blocks = len(self.after) // 64 + 3 * len(self.branches) + header_blocks
        return SLOW_BATCH_BLOCKS // blocks + 1

    def coinbase(self, row: bytes) -> bytes:
        return self.before + row[: self.extranonce_size] + self.after

    def header_of(self, row: bytes) -> bytes:
        """One share's header, in plain Python: for blocks, diagnosis and the start of a scan."""
        layout = self.algorithm.layout
        header = bytearray(self.header)
        if layout.has_coinbase:
            leaf = self.algorithm.coinbase_hash(self.coinbase(row))
            header[layout.root] = layout.merkle_root(leaf, self.branches)
        for place, source in _fields(layout, self.extranonce_size):
            header[place] = row[source]
        return bytes(header)

    def headers_of(self, rows: bytes) -> bytes:
        size, layout = self.row_size, self.algorithm.layout
        count, rest = divmod(len(rows), size)
        if rest:
            raise ValueError("the rows are not of the template's row size")
        if layout.has_coinbase or count * _BYTES_FOR_A_ROW < size:
            return b"".join(
                [self.header_of(rows[at : at + size]) for at in range(0, len(rows), size)]
            )
        headers = bytearray(self.header * count)
        for place, source in _columns(layout, self.extranonce_size):
            headers[place] = rows[source]
        return bytes(headers)


@lru_cache(maxsize=256)
def _fields(layout: Layout, extranonce_size: int) -> list[tuple[slice, slice]]:
    """Each field's place in a header, and the slice of a row that gives its bytes in order."""
    places = [layout.version, layout.time, layout.nonce, layout.proof]
    start, fields = extranonce_size, []
    if not layout.has_coinbase:
        places.insert(0, slice(layout.extranonce.start, layout.extranonce.start + start))
        start = 0
    for place in places:
        end = start + place.stop - place.start
        if end > start:
            backwards = slice(end - 1, start - 1 if start else None, -1)
            fields.append((place, backwards if layout.field_order == "big" else slice(start, end)))
        start = end
    return fields


@lru_cache(maxsize=256)
def _columns(layout: Layout, extranonce_size: int) -> list[tuple[slice, slice]]:
    """The same for many headers and rows at once, one byte of a field at a time."""
    row_size = _row_size(layout, extranonce_size)
    return [
        (slice(to, None, layout.size), slice(at, None, row_size))
        for place, source in _fields(layout, extranonce_size)
        for to, at in zip(range(layout.size)[place], range(row_size)[source], strict=True)
    ]


def _row_size(layout: Layout, extranonce_size: int) -> int:
    fields = layout.version_size + layout.time_size + layout.field_size
    return extranonce_size + fields + layout.proof_size


def _field_places(layout: Layout) -> bytes:
    step = -1 if layout.field_order == "big" else 1
    fields = (layout.version, layout.time, layout.nonce)
    return b"".join(bytes(range(HEADER_SIZE)[field])[::step] for field in fields)


def _padding(coinbase_hash: CoinbaseHash, size: int) -> bytes:
    if coinbase_hash is CoinbaseHash.SIA_LEAF:
        return bytes(-size % 128)
    if coinbase_hash is CoinbaseHash.SHA3D:
        length = _SHA3_BLOCK_SIZE - size % _SHA3_BLOCK_SIZE
        return (0x06 | 1 << 8 * length - 1).to_bytes(length, "little")
    return b"\x80" + bytes(-(size + 9) % 64) + (8 * size).to_bytes(8, "big")


def _pack(template: Template) -> bytes:
    if len(template.header) != HEADER_SIZE:
        raise ValueError(f"a header is {HEADER_SIZE} bytes, not {len(template.header)}")
    if any(len(branch) != DIGEST_SIZE for branch in template.branches):
        raise ValueError(f"a merkle branch is {DIGEST_SIZE} bytes")
    algorithm = template.algorithm
    before = b"\x00" * (algorithm.coinbase_hash is CoinbaseHash.SIA_LEAF) + template.before
    coinbase = before + bytes(template.extranonce_size) + template.after
    padded = coinbase + _padding(algorithm.coinbase_hash, len(coinbase))
    job = _JOB.pack(
        template.header,
        _field_places(algorithm.layout),
        LEAF_HASHES.index(algorithm.coinbase_hash),
        algorithm.layout is SIA,
        0,
        len(coinbase),
        len(padded),
        len(before),
        template.extranonce_size,
        template.row_size,
        algorithm.layout.root.start,
        len(template.branches),
        algorithm.hash.variant,
        algorithm.digest_order == "little",
        algorithm.hash.for_header(template.header).links,
    )
    return _native.absorb(b"".join((job, padded, *template.branches)))
