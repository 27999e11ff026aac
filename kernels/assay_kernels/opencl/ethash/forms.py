"""The ways in which hashes/ethash.cl and hashes/kawpow.cl can be built.

AT_ONCE          hashes that a team has in flight
LIGHT            make each row from the cache, with no dataset
COMPILED         compile KawPow's program for each period
L1_COPIES        copies of KawPow's L1 in local memory
GROUPS_PER_UNIT  keep so many groups on each compute unit, and have them loop over the nonces
STREAMING        read the dataset past NVIDIA's nearest cache
"""

import pyopencl as cl

from assay_kernels.algorithms import HashFunction
from assay_kernels.algorithms.ethash import KAWPOW
from assay_kernels.opencl.kernels import Form, is_cpu, is_nvidia

_PLAIN = {"WIDTH": 1, "GROUP_SIZE": 64, "AT_ONCE": 1}


def team_size(function: HashFunction) -> int:
    return 16 if function == KAWPOW else 8


def is_light(device: cl.Device) -> bool:
    """A CPU would take many minutes over a dataset."""
    return is_cpu(device)


def hash_form(device: cl.Device, function: HashFunction) -> Form:
    small_groups = {"GROUP_SIZE": team_size(function)} if is_cpu(device) else {}
    return {**_PLAIN, **small_groups, "LIGHT": int(is_light(device))}


def scan_forms(device: cl.Device, function: HashFunction) -> list[Form]:
    if is_cpu(device):
        return [hash_form(device, function)]
    if function == KAWPOW:
        forms = [{"COMPILED": 1, "GROUP_SIZE": size} for size in (128, 256)]
    else:
        forms = [{"AT_ONCE": count} for count in (1, 4)]
    if is_nvidia(device):
        pass
    return [{**_PLAIN, **form} for form in forms]
