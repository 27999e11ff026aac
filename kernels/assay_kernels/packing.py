"""Lays a template out as the `Job` of hashes/common/job.h."""

import struct
from typing import TYPE_CHECKING

from assay_kernels import _native
from assay_kernels.layouts import DIGEST_SIZE, HEADER_SIZE, SIA, CoinbaseHash, Layout

if TYPE_CHECKING:
    from assay_kernels.template import Template

_JOB = struct.Struct("<64x80s16s12I")
_LEAF_HASHES = (CoinbaseHash.SHA256D, CoinbaseHash.SHA256, CoinbaseHash.SIA_LEAF)


def _field_places(layout: Layout) -> bytes:
    step = -1 if layout.field_order == "big" else 1
    fields = (layout.version, layout.time, layout.nonce)
    return b"".join(bytes(range(HEADER_SIZE)[field])[::step] for field in fields)


def _padding(coinbase_hash: CoinbaseHash, size: int) -> bytes:
    if coinbase_hash is CoinbaseHash.SIA_LEAF:
        return bytes(-size % 128)
    return b"\x80" + bytes(-(size + 9) % 64) + (8 * size).to_bytes(8, "big")


def pack(template: "Template") -> bytes:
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
        _LEAF_HASHES.index(algorithm.coinbase_hash),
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
    )
    return _native.absorb(b"".join((job, padded, *template.branches)))
