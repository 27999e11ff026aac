"""Each primitive of the chains alone, on messages of every size that a chain can give it."""

import hashlib
import json

import pyopencl as cl
import pytest

from assay_kernels import PRIMITIVES, _native, chain_hash
from assay_kernels.opencl.chain import ChainKernels
from assay_kernels.opencl.programs import HASHES
from assay_kernels.opencl.stages import Stage
from tests.support import vectors

SIZES = json.loads((vectors.VECTORS / "primitive-sizes.json").read_text())


def vectors_of(name):
    """Messages and digests, with Tiger's extended as a chain extends them."""
    given = [(each["input"], each["digest"]) for each in vectors.PRIMITIVES.get(name, [])]
    for size, digest in SIZES["digests_by_size"][name].items():
        given.append((SIZES["message"][: 2 * int(size)], digest))
    return [
        (bytes.fromhex(message), bytes.fromhex(digest).ljust(PRIMITIVES[name].digest_size, b"\0"))
        for message, digest in given
        if len(message) // 2 in (32, 64, 80)
    ]


def on_cpu(device, name, message):
    links = bytearray(chain_hash([name, "sha256"]).links)
    links[2] = len(message)
    handle = _native.find("chain", device._instruction_set)
    return _native.hash(handle, 0, bytes(links), message.ljust(80, b"\xaa") * 19, False)


def on_opencl(kernels, name, message):
    kernels._reserve(19)
    headers, digests = kernels.buffer(19 * 80), kernels.buffer(19 * 32)
    cl.enqueue_copy(kernels.queue, headers, message.ljust(80) * 19)
    cl.enqueue_copy(kernels.queue, kernels._states, message[:64].ljust(64, b"\xaa") * 19)
    last = Stage(("sha256",), PRIMITIVES[name].digest_size, is_last=True)
    kernels._run((Stage((name,), len(message)), last), 19, (0, 0, b""), (headers, digests, None))
    cl.enqueue_copy(kernels.queue, result := bytearray(19 * 32), digests)
    return [bytes(result[at : at + 32]) for at in range(0, len(result), 32)]


def kernels_for(opencl, **macros):
    function = chain_hash(["sha256"])
    form = {**opencl.forms(function)[0], **macros}
    return ChainKernels(cl.CommandQueue(opencl.context), function, form)


def assert_agrees(run, subject, name):
    """A chain gives only 32 bytes, so SHA-256 follows the primitive to take in all of its own."""
    for message, digest in vectors_of(name):
        assert run(subject, name, message) == [hashlib.sha256(digest).digest()] * 19, len(message)


def test_every_step_has_a_record():
    assert {path.name for path in (HASHES / "steps").iterdir()} == {f"{n}.h" for n in PRIMITIVES}


@pytest.mark.parametrize("name", PRIMITIVES)
def test_vectors(device, name):
    if device.name.startswith("opencl"):
        assert_agrees(on_opencl, kernels_for(device), name)
    else:
        assert_agrees(on_cpu, device, name)


@pytest.mark.parametrize(("name", "turns"), [("whirlpool", 1), ("fugue512", 2)])
def test_the_banked_tables_of_a_gpu(opencl, name, turns):
    kernels = kernels_for(opencl, BANKED_BANK_BYTES=32, BANKED_TABLE_TURNS=turns)
    assert_agrees(on_opencl, kernels, name)
