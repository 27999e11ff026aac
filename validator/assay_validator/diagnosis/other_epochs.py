"""The caches of epochs that a miner may be using by mistake."""

from time import thread_time

from assay_kernels import DeviceError, HashFunction
from assay_kernels.epochs import Epoch, epoch_in
from assay_kernels.ethash.caches import Cache, private_cache
from assay_kernels.ethash.light import hash_with

# Room for every mistake about one epoch of today's chains. It bounds the time for building too.
MOST_BYTES = 768 * 2**20


class OtherEpochs:
    """Each is built when it is first needed, which takes seconds, and kept in memory alone.

    None gives way to another, so no run of shares can have one built twice.
    """

    def __init__(self) -> None:
        self.building_seconds = 0.0
        """Of CPU time."""
        self._caches: dict[Epoch, Cache] = {}
        self._room = MOST_BYTES

    def hash(self, function: HashFunction, header: bytes) -> bytes:
        """Raises `DeviceError` if there is no room for the header's epoch."""
        epoch = epoch_in(header)
        cache = self._caches.get(epoch) or self._build(epoch)
        return hash_with(cache, epoch, function, header)[0]

    def clear(self) -> None:
        self._caches = {}
        self._room = MOST_BYTES

    def close(self) -> None:
        """Build no more, so that an examination in another thread soon ends."""
        self._room = 0

    def _build(self, epoch: Epoch) -> Cache:
        if epoch.cache_size > self._room:
            raise DeviceError(f"there is no room for the cache of epoch {epoch.number}")
        self._room -= epoch.cache_size
        started = thread_time()
        cache = self._caches[epoch] = private_cache(epoch)
        self.building_seconds += thread_time() - started
        return cache
