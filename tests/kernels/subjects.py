"""Which algorithms a test takes, and on which devices."""

import pytest

from assay_kernels import ALGORITHMS, instruction_sets

ONE_FOR_EACH_HASH = sorted({record.hash: name for name, record in ALGORITHMS.items()}.values())
_OF_EACH_KIND = ["quark", "x16rv2", "myr-gr", "yescrypt", "yespowertide"]
ONE_FOR_EACH_LOOP = [
    name
    for name in ONE_FOR_EACH_HASH
    if name in _OF_EACH_KIND or ALGORITHMS[name].hash.kernel not in ("chain", "yespower")
]
"""The other chains, and the other yespowers, go through the same loops with other data."""


def for_opencl(names):
    return [name for name in names if not ALGORITHMS[name].hash.cpu_only]


def on_every_device(names):
    """Parametrizes `device` and `name` with each pair that can run."""
    pairs = [(device, name) for device in instruction_sets() for name in names]
    pairs += [("opencl", name) for name in for_opencl(names)]
    return pytest.mark.parametrize(("device", "name"), pairs, indirect=["device"])
