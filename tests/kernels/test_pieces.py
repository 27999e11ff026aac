"""Arrays above a driver's largest buffer. test_ethash_datasets.py has the datasets."""

import hashlib
import random
from types import SimpleNamespace

import pyopencl as cl
from hypothesis import given
from hypothesis import strategies as st

from assay_kernels import ALGORITHMS
from assay_kernels.opencl import pieces
from assay_kernels.opencl.pieces import Split

SCRYPT_TABLE = 128 * 1024


@given(st.integers(1, 5000), st.integers(64, 5000), st.integers(1, 64))
def test_a_split_has_the_fewest_pieces_that_cut_no_unit(opencl, size, limit, unit):
    device = SimpleNamespace(max_mem_alloc_size=limit, platform=SimpleNamespace(vendor="AMD"))
    split = Split.of(device, size, unit)
    sizes = [buffer.size for buffer in split.allocate(opencl.context, size)]
    assert sum(sizes) == size
    assert max(sizes) <= limit
    assert all(each % unit == 0 and each + unit > limit for each in sizes[:-1])


def test_scrypts_tables_are_split_and_no_fewer_hashes_are_in_flight(opencl, monkeypatch):
    form = {"WIDTH": 1, "GROUP_SIZE": 8, "COALESCE": 0, "GROUPS_PER_UNIT": 5}
    in_flight = 8 * 5 * opencl.device.max_compute_units
    limit, allocate = 2 * in_flight // 5 * SCRYPT_TABLE + 1000, cl.Buffer

    def refusing(context, flags, size):
        assert size <= limit
        return allocate(context, flags, size)

    monkeypatch.setattr(pieces, "largest_buffer", lambda device: limit)
    monkeypatch.setattr(pieces, "cl", SimpleNamespace(Buffer=refusing, mem_flags=cl.mem_flags))
    function = ALGORITHMS["scrypt"].hash
    headers = [random.Random(seed).randbytes(80) for seed in range(in_flight)]
    expected = [hashlib.scrypt(it, salt=it, n=1024, r=1, p=1, dklen=32) for it in headers]
    for count in (1, in_flight):
        assert opencl.hash(function, b"".join(headers[:count]), form) == expected[:count]
    assert opencl._runner(function, form, scans=False).max_count == in_flight
