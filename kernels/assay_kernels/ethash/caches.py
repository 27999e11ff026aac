"""An epoch's cache: from memory, or else from disk, or else newly built."""

import mmap
import threading
from functools import cached_property

import cachetools

from assay_kernels import _ethash
from assay_kernels.device import DeviceError
from assay_kernels.epochs import ITEM_SIZE, Epoch, epoch_in
from assay_kernels.ethash import cache_files
from assay_kernels.ethash.background import stop_if_exiting

_ITEMS_AT_ONCE = 2**17
"""About 50 ms of building, after which Python may notice a signal or the program's end."""


class Cache:
    def __init__(self, items: memoryview) -> None:
        self.items = items

    @cached_property
    def l1(self) -> bytes:
        return _ethash.l1(self.items)


_in_memory = cachetools.LRUCache[Epoch, Cache](cache_files.KEPT_EPOCHS)


@cachetools.cached(_in_memory, key=lambda epoch: epoch, condition=threading.Condition())
def cache_of(epoch: Epoch) -> Cache:
    """It may take seconds. Whoever asks meanwhile, in any process, waits for the same build."""
    if items := cache_files.load(epoch.checked()):
        return Cache(items)
    with cache_files.locked(epoch):
        if items := cache_files.load(epoch):
            return Cache(items)
        items = _build(epoch)
        cache_files.store(epoch, items)
    return Cache(cache_files.load(epoch) or items)


def private_cache(epoch: Epoch) -> Cache:
    """For an epoch that no pool is on. It pushes no other out of memory, and none off the disk."""
    return cache_of(epoch) if epoch in _in_memory else Cache(_build(epoch.checked()))


def keep_ready(epoch: Epoch) -> None:
    """Have a cache that will be needed, and save it from being the next to go."""
    if epoch.is_within_limits:
        cache_of(epoch)
        cache_files.mark_used(epoch)


def is_ready(header: bytes) -> bool:
    """Whether the header can be hashed without building a cache."""
    try:
        epoch = epoch_in(header)
    except ValueError:
        return False
    return epoch in _in_memory or cache_files.exists(epoch)


def _build(epoch: Epoch) -> memoryview:
    try:
        memory = mmap.mmap(-1, epoch.cache_size, flags=mmap.MAP_PRIVATE)
    except OSError as error:
        raise DeviceError(f"there is no memory for epoch {epoch.number}: {error}") from error
    cache_files.use_huge_pages(memory)
    items = memoryview(memory)
    for pass_number in range(_ethash.CACHE_PASSES):
        for first in range(0, len(items) // ITEM_SIZE, _ITEMS_AT_ONCE):
            stop_if_exiting()
            _ethash.fill(items, epoch.seed, pass_number, first, _ITEMS_AT_ONCE)
    return items
