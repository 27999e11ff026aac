"""Which algorithms a test takes, and on which devices."""

import pytest

from assay_kernels import ALGORITHMS, instruction_sets

_ETHASH_HEADER_SIZE = 52
WITHOUT_EPOCHS = [
    name for name, record in ALGORITHMS.items() if record.hash.header_size != _ETHASH_HEADER_SIZE
]
"""A header of Ethash's family names an epoch, so it cannot be random. They have their own tests."""
ONE_FOR_EACH_HASH = sorted({ALGORITHMS[name].hash: name for name in WITHOUT_EPOCHS}.values())
_OF_EACH_KIND = ["quark", "x16rv2", "myr-gr", "yescrypt", "yespowertide"]
ONE_FOR_EACH_LOOP = [
    name
    for name in ONE_FOR_EACH_HASH
    if name in _OF_EACH_KIND or ALGORITHMS[name].hash.kernel not in ("chain", "yespower")
]
"""The other chains, and the other yespowers, go through the same loops with other data."""
ONE_FOR_EACH_SCAN = [name for name in ONE_FOR_EACH_LOOP if ALGORITHMS[name].hash.can_scan]


def for_opencl(names):
    return [name for name in names if not ALGORITHMS[name].hash.cpu_only]


def on_every_device(names):
    """Parametrizes `device` and `name` with each pair that can run."""
    pairs = [(device, name) for device in instruction_sets() for name in names]
    pairs += [("opencl", name) for name in for_opencl(names)]
    return pytest.mark.parametrize(("device", "name"), pairs, indirect=["device"])
