"""Hashes on the CPU, with the cache alone."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from assay_kernels import _ethash
from assay_kernels.algorithms import HashFunction
from assay_kernels.algorithms.ethash import KAWPOW
from assay_kernels.epochs import ROW_SIZE, Epoch, epoch_in
from assay_kernels.ethash.caches import Cache, cache_of
from assay_kernels.layouts import DIGEST_SIZE, ETHASH

PROOF_SIZE = 2 * DIGEST_SIZE
"""A digest and its mix."""


def row_count(function: HashFunction, epoch: Epoch) -> int:
    """KawPow's rows are twice as long as Ethash's."""
    return epoch.dataset_size // (2 * ROW_SIZE if function == KAWPOW else ROW_SIZE)


def hash_by_epoch(run: Callable[[Epoch, bytes], list[bytes]], headers: bytes) -> list[bytes]:
    """Give `run` each epoch's headers together, once all the epochs are known to be in range."""
    each = [headers[at : at + ETHASH.size] for at in range(0, len(headers), ETHASH.size)]
    places = defaultdict[Epoch, list[int]](list)
    for place, header in enumerate(each):
        places[epoch_in(header)].append(place)
    proofs = [b""] * len(each)
    for epoch, its in places.items():
        for place, proof in zip(its, run(epoch, b"".join(each[at] for at in its)), strict=True):
            proofs[place] = proof
    return proofs


def hash_headers(function: HashFunction, headers: bytes, portable: bool) -> list[bytes]:
    return hash_by_epoch(partial(_hash, function, portable), headers)


def _hash(function: HashFunction, portable: bool, epoch: Epoch, headers: bytes) -> list[bytes]:
    return hash_with(cache_of(epoch), epoch, function, headers, portable)


def hash_with(
    cache: Cache, epoch: Epoch, function: HashFunction, headers: bytes, portable: bool = False
) -> list[bytes]:
    l1 = cache.l1 if function == KAWPOW else None
    proofs = _ethash.hash(cache.items, row_count(function, epoch), l1, headers, portable)
    return [proofs[at : at + PROOF_SIZE] for at in range(0, len(proofs), PROOF_SIZE)]
