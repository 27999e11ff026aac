"""The ways in which hashes/ethash.cl and hashes/kawpow.cl can be built.

AT_ONCE          hashes that a team has in flight
COMPACT          keep one copy of Keccak
COMPILED         compile KawPow's program for each period
GROUPS_PER_UNIT  start only so many groups on each compute unit, and have them loop over the nonces
L1_COPIES        copies of KawPow's L1 in local memory
LIGHT            make each row from the cache, with no dataset
"""

import pyopencl as cl

from assay_kernels.algorithms import HashFunction
from assay_kernels.algorithms.ethash import KAWPOW
from assay_kernels.epochs import Epoch
from assay_kernels.opencl.kernels import Form, is_cpu, is_nvidia
from assay_kernels.opencl.pieces import Split

_PLAIN = {"WIDTH": 1, "GROUP_SIZE": 64, "AT_ONCE": 1}
_LONGEST_ROW = 256
"""Each row lies in one buffer, so that a team reads it at once."""


def team_size(function: HashFunction) -> int:
    return 16 if function == KAWPOW else 8


def is_light(device: cl.Device) -> bool:
    """A CPU would take many minutes over a dataset."""
    return is_cpu(device)


def split_of(device: cl.Device, epoch: Epoch) -> Split:
    return Split() if is_light(device) else Split.of(device, epoch.dataset_size, _LONGEST_ROW)


def hash_form(device: cl.Device, function: HashFunction) -> Form:
    for_cpu = {"GROUP_SIZE": team_size(function), "COMPACT": 1} if is_cpu(device) else {}
    return {**_PLAIN, **for_cpu, "LIGHT": int(is_light(device))}


def scan_forms(device: cl.Device, function: HashFunction) -> list[Form]:
    if is_cpu(device):
        return [hash_form(device, function)]
    if function != KAWPOW:
        return [{**_PLAIN, "GROUP_SIZE": 128, "AT_ONCE": count} for count in (1, 4, 8)]
    compiled = {**_PLAIN, "COMPILED": 1}
    forms: list[Form] = [{**compiled, "GROUP_SIZE": size} for size in (128, 256)]
    if is_nvidia(device):
        paired = {**compiled, "AT_ONCE": 2, "MOST_REGISTERS": 96}
        # The second fills a data-centre card's local memory, and fails to build on the others.
        forms.append({**paired, "GROUP_SIZE": 128})
        forms.append({**paired, "GROUP_SIZE": 640, "GROUPS_PER_UNIT": 1, "L1_COPIES": 8})
    return forms
