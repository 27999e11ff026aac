"""Epochs whose caches and datasets take milliseconds to build."""

import contextlib
import threading

import pytest

from assay_kernels import ALGORITHMS, cache, cpu_device
from assay_kernels.epochs import Epoch
from assay_kernels.ethash import background, caches


def finish_background():
    for thread in threading.enumerate():
        if thread.name == background.THREAD_NAME:
            thread.join()


@contextlib.contextmanager
def shrunk(directory):
    for name in ("ethash", "kawpow"):  # The known answers need the real sizes.
        cpu_device().hash(ALGORITHMS[name].hash, b"")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cache, "directory", lambda: directory)
        patch.setattr(Epoch, "cache_size", property(lambda it: 64 * (101 + it.number)))
        patch.setattr(Epoch, "dataset_size", property(lambda it: 128 * (301 + it.number)))
        caches.cache_of.cache_clear()
        try:
            yield patch
        finally:
            finish_background()
            caches.cache_of.cache_clear()
