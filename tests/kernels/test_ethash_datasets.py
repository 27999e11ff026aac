"""Whole datasets on an OpenCL device, and what is built ahead, in epochs of a few kilobytes."""

import random

import pyopencl as cl
import pytest

from assay_kernels import ALGORITHMS, DeviceError, ShareHasher, Template, cpu_device, discovery
from assay_kernels.epochs import Epoch, epoch_header
from assay_kernels.ethash import is_ready, lookahead
from assay_kernels.opencl import pieces
from assay_kernels.opencl.device import OpenClDevice
from assay_kernels.opencl.ethash import datasets, forms, hasher, scans
from assay_kernels.scanning import with_nonce
from tests.kernels.small_epochs import finish_background, shrunk

ETCHASH, KAWPOW = ALGORITHMS["etchash"], ALGORITHMS["kawpow"]
NOISE = random.Random(1).randbytes(40 * 37)
FORMS = {
    "etchash": {"WIDTH": 1, "GROUP_SIZE": 16, "AT_ONCE": 2, "COMPACT": 1},
    "kawpow": {
        "WIDTH": 1,
        "GROUP_SIZE": 16,
        "AT_ONCE": 1,
        "COMPILED": 1,
        "GROUPS_PER_UNIT": 1,
        "L1_COPIES": 2,
    },
}
"""Like a GPU's, but quicker to compile."""


def job(number, algorithm=ETCHASH, height=0):
    header = epoch_header(NOISE[:32], Epoch(number, number), height)
    return Template(algorithm, header, b"", b"", (), 4)


@pytest.fixture
def patch(tmp_path):
    with shrunk(tmp_path) as patch:
        yield patch


@pytest.fixture
def gpu(opencl, patch):
    """The OpenCL device, with no datasets yet. It builds whole ones even if it is a CPU."""
    gpu = OpenClDevice(0, opencl.device)
    gpu.context, gpu.is_gpu = opencl.context, True
    patch.setattr(forms, "is_light", lambda device: False)
    patch.setattr(discovery, "may_have_gpu", lambda: True)
    patch.setattr(discovery, "_all_opencl", lambda: [gpu])
    return gpu


@pytest.fixture
def on_gpu(patch):
    """The epoch of each batch of shares that reached a dataset."""
    epochs, hash_shares = [], datasets.Dataset.hash_shares

    def recorded(dataset, template, rows):
        epochs.append(dataset.epoch.number)
        return hash_shares(dataset, template, rows)

    patch.setattr(datasets.Dataset, "hash_shares", recorded)
    return epochs


def built(gpu):
    return sorted(epoch.number for _, epoch in gpu._dataset_builder._built)


def leave_room_for(count, gpu, patch):
    room = (count + 0.5) * Epoch(0, 0).dataset_size
    patch.setattr(datasets, "MEMORY_SHARE", room / gpu.device.global_mem_size)


def prepare(share_hasher, number):
    share_hasher.prepare(job(number))
    finish_background()


def validate(share_hasher, *numbers):
    for template in map(job, numbers):
        rows = NOISE[: 2 * template.row_size]
        assert share_hasher.hash_shares(template, rows) == cpu_device().hash_shares(template, rows)


def scan(scanner, template, count=37):
    algorithm, first = template.algorithm, 2**32 - count
    header = template.header_of(NOISE[:40])
    headers = b"".join(with_nonce(algorithm, header, first + at) for at in range(count))
    digests = cpu_device().hash(algorithm.hash, headers)
    expected = [first + at for at, digest in enumerate(digests) if digest[0] < 0x80]
    assert list(scanner.launch(header, 2**255 - 1, first, count).winners()) == expected


@pytest.mark.parametrize("algorithm", [ETCHASH, KAWPOW], ids=lambda it: it.name)
def test_shares_agree_with_the_cpu(gpu, patch, algorithm):
    patch.setattr(hasher, "_MAX_BATCH", 16)
    template = job(5, algorithm, 40_000)
    assert gpu.hash_shares(template, NOISE) == cpu_device().hash_shares(template, NOISE)
    assert gpu.hash_shares(template, b"") == []
    with pytest.raises(ValueError, match="row size"):
        gpu.hash_shares(template, NOISE[:41])


@pytest.mark.parametrize("algorithm", [ETCHASH, KAWPOW], ids=lambda it: it.name)
def test_a_dataset_above_the_largest_buffer_is_split(gpu, patch, algorithm):
    patch.setattr(pieces, "largest_buffer", lambda device: 17_000)
    template = job(5, algorithm)
    assert gpu.hash_shares(template, NOISE) == cpu_device().hash_shares(template, NOISE)
    (dataset,) = gpu._dataset_builder._built.values()
    assert [piece.size for piece in dataset.pieces] == [16_896, 16_896, 5_376]
    scan(gpu.scanner(algorithm, FORMS[algorithm.name]), template)


def test_a_scan_goes_on_when_the_dataset_outgrows_one_buffer(gpu, patch):
    patch.setattr(pieces, "largest_buffer", lambda device: Epoch(5, 5).dataset_size)
    scanner = gpu.scanner(ETCHASH, FORMS["etchash"])
    for number, count in ((5, 1), (9, 2), (5, 1)):
        scan(scanner, job(number))
        assert (
            len(gpu._dataset_builder.dataset(ETCHASH.hash, Epoch(number, number)).pieces) == count
        )


def test_a_dataset_that_comes_out_wrong_is_not_used(gpu, patch):
    def blank(builder, program, buffers, sizes, cache):
        cl.enqueue_copy(program.queue, buffers[0], bytes(buffers[0].size))

    patch.setattr(datasets.DatasetBuilder, "_fill", blank)
    with pytest.raises(DeviceError, match="wrong answer for Ethash in epoch 5"):
        gpu.hash_shares(job(5), NOISE)


@pytest.mark.parametrize(("room", "held"), [(2, [6, 7]), (1, [6])])
def test_a_scanner_builds_the_next_dataset_if_it_fits(gpu, patch, room, held):
    leave_room_for(room, gpu, patch)
    patch.setattr(lookahead, "SETTLING_SECONDS", 0)
    scanner = gpu.scanner(ETCHASH, FORMS["etchash"])
    for number in (5, 6):
        finish_background()
        scan(scanner, job(number))
    finish_background()
    assert (built(gpu), is_ready(job(7).header)) == (held, True)


def test_a_scanner_compiles_the_next_period_ahead(gpu, patch):
    patch.setattr(lookahead, "SETTLING_SECONDS", 0)
    scanner = gpu.scanner(KAWPOW, FORMS["kawpow"])
    finish_background()
    patch.setattr(lookahead.Lookahead, "notice", lambda *_: None)
    patch.setattr(scans, "_definition", None)
    for height in (2, 3, 5):
        scan(scanner, job(0, KAWPOW, height))


def test_the_cpu_scanner_builds_the_next_cache(patch):
    scanner = cpu_device().scanner(ETCHASH)
    patch.setattr(lookahead, "SETTLING_SECONDS", 0)
    scan(scanner, job(5))
    finish_background()
    assert [is_ready(job(number).header) for number in (5, 6, 7)] == [True, True, False]


def test_preparing_builds_the_caches_of_this_epoch_and_the_next(patch):
    prepare(ShareHasher("cpu", [ETCHASH]), 5)
    assert [is_ready(job(number).header) for number in (4, 5, 6, 7)] == [False, True, True, False]


@pytest.mark.parametrize("spec", ["auto", "gpu"])
def test_shares_go_to_the_gpu_once_their_epoch_is_prepared(gpu, on_gpu, spec):
    share_hasher = ShareHasher(spec, [ETCHASH])
    validate(share_hasher, 5)
    assert (on_gpu, built(gpu)) == ([], [])
    prepare(share_hasher, 5)
    validate(share_hasher, 4, 5, 6, 7)
    assert (on_gpu, gpu.name in share_hasher.name) == ([5, 6], True)


def test_the_last_epoch_stays_for_a_while_after_a_change(gpu, on_gpu):
    share_hasher = ShareHasher("auto", [ETCHASH])
    prepare(share_hasher, 5)
    prepare(share_hasher, 6)
    jobs = [(job(number), NOISE[:80]) for number in (5, 6)]
    assert share_hasher.hash_several(jobs) == cpu_device().hash_several(jobs)
    assert on_gpu == [5, 6]

    share_hasher._epochs._reviewed.clear()
    prepare(share_hasher, 6)
    assert built(gpu) == [6, 7]
    prepare(share_hasher, 20)
    assert built(gpu) == [20, 21]


def test_the_cpu_validates_if_the_dataset_does_not_fit(gpu, on_gpu, patch, caplog):
    leave_room_for(0, gpu, patch)
    share_hasher = ShareHasher("gpu", [ETCHASH])
    prepare(share_hasher, 5)
    validate(share_hasher, 5)
    assert (on_gpu, is_ready(job(6).header)) == ([], True)
    assert "no room for the dataset of epoch 5" in caplog.text


def test_a_failed_batch_is_redone_and_the_datasets_are_dropped(gpu, patch):
    def fail(*_):
        raise DeviceError("it fell off the bus")

    share_hasher = ShareHasher("gpu", [ETCHASH])
    prepare(share_hasher, 5)
    patch.setattr(datasets.Dataset, "hash_shares", fail)
    validate(share_hasher, 5, 5)
    assert (share_hasher.fallbacks, share_hasher._epochs.dataset_for(job(6))) == (1, None)
