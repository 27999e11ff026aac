"""Hashes headers whose chains differ, as X16R's do from one block to the next."""

from collections import defaultdict
from collections.abc import Callable

from assay_kernels.algorithms import ORDER_PLACE, HashFunction
from assay_kernels.layouts import HEADER_SIZE


def hash_by_order(
    run: Callable[[HashFunction, bytes], list[bytes]], function: HashFunction, headers: bytes
) -> list[bytes]:
    """Give `run` one plain chain at a time, with all the headers that choose it."""
    if len(headers) % HEADER_SIZE:
        raise ValueError(f"headers are {HEADER_SIZE} bytes each")
    each = [bytes(headers[at : at + HEADER_SIZE]) for at in range(0, len(headers), HEADER_SIZE)]
    groups = defaultdict(list)
    for header in each:
        groups[header[ORDER_PLACE]].append(header)
    digests = {
        order: iter(run(function.for_header(group[0]), b"".join(group)))
        for order, group in groups.items()
    }
    return [next(digests[header[ORDER_PLACE]]) for header in each]
