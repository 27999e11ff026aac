"""Which epoch a job belongs to, and where its cache is kept."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from assay_kernels import ALGORITHMS, cache, cpu_device
from assay_kernels.epochs import EPOCH_LIMIT, SEED_LIMIT, Epoch, epoch_header, epoch_in
from assay_kernels.ethash import background, cache_files, caches, is_ready
from tests.kernels.small_epochs import finish_background, shrunk

ETHASH, ETCHASH, KAWPOW = (ALGORITHMS[name].epochs for name in ("ethash", "etchash", "kawpow"))
EPOCH = Epoch(3, 3)
HEADER = epoch_header(bytes(32), EPOCH)


@pytest.mark.parametrize(
    ("rule", "height", "epoch", "following"),
    [
        (ETHASH, 29_999, (0, 0), (1, 1)),
        (ETHASH, 11_700_000, (390, 390), (391, 391)),
        (ETCHASH, 30_000, (1, 1), (2, 2)),
        (ETCHASH, 11_699_999, (389, 389), (195, 390)),
        (ETCHASH, 11_700_000, (195, 390), (196, 392)),
        (ETCHASH, 11_759_999, (195, 390), (196, 392)),
        (ETCHASH, 11_760_000, (196, 392), (197, 394)),
        (KAWPOW, 7499, (0, 0), (1, 1)),
        (KAWPOW, 7500 * 400, (400, 400), (401, 401)),
    ],
)
def test_a_height_and_a_seed_give_the_same_epoch(rule, height, epoch, following):
    found = rule.at_height(height)
    assert (found, rule.of_seed(found.seed), rule.after(found)) == (epoch, epoch, following)


def test_a_seed_from_mid_epoch_stands_for_that_epoch():
    assert ETCHASH.of_seed(Epoch(391, 391).seed) == Epoch(195, 390)


def test_seeds_and_sizes_are_the_specified_ones():
    assert Epoch(0, 0).seed == bytes(32)
    assert Epoch(1, 1).seed.hex().startswith("290decd9548b62a8d60345a988386fc8")
    assert (Epoch(0, 0).cache_size, Epoch(0, 0).dataset_size) == (16776896, 1073739904)
    assert (Epoch(2047, 0).cache_size, Epoch(2047, 0).dataset_size) == (285081536, 18245220736)


@pytest.mark.parametrize("rule", [ETHASH, ETCHASH, KAWPOW])
def test_absurd_seeds_and_heights_are_refused(rule):
    for seed in (b"\x01" * 32, b"", bytes(10_000)):
        with pytest.raises(ValueError, match="not the seed"):
            rule.of_seed(seed)
    for height in (-1, 60_000 * EPOCH_LIMIT, 10**5000):
        with pytest.raises(ValueError, match="height"):
            rule.at_height(height)


def test_only_etchash_reaches_the_last_seeds():
    seed = Epoch(0, SEED_LIMIT - 1).seed
    assert ETCHASH.of_seed(seed).number == EPOCH_LIMIT - 1
    assert not ETCHASH.after(ETCHASH.of_seed(seed)).is_within_limits
    with pytest.raises(ValueError, match="not the seed"):
        ETHASH.of_seed(seed)


def test_a_header_carries_its_epoch_and_height():
    header = epoch_header(b"\xaa" * 32, Epoch(195, 390), 0x010203)
    assert header.hex() == "aa" * 32 + "00" * 8 + "c3000000" + "86010000" + "03020100"
    assert epoch_in(header) == (195, 390)
    for arguments in (
        (bytes(31), EPOCH),
        (bytes(32), Epoch(EPOCH_LIMIT, 0)),
        (bytes(32), EPOCH, -1),
    ):
        with pytest.raises(ValueError):
            epoch_header(*arguments)


@pytest.fixture
def builds(tmp_path):
    """The epochs that have been built, in order."""
    built, build = [], caches._build
    with shrunk(tmp_path) as patch:
        patch.setattr(caches, "_build", lambda epoch: built.append(epoch) or build(epoch))
        yield built


def in_a_new_process(epoch=EPOCH):
    caches.cache_of.cache_clear()
    return bytes(caches.cache_of(epoch).items)


def test_an_absurd_header_builds_nothing(builds):
    absurd = HEADER[:40] + b"\xff" * 12
    with pytest.raises(ValueError, match="out of range"):
        cpu_device().hash(ALGORITHMS["ethash"].hash, HEADER + absurd)
    assert (builds, is_ready(absurd)) == ([], False)


def test_a_cache_is_built_once_and_then_mapped(builds):
    assert not is_ready(HEADER)
    first = in_a_new_process()
    assert caches.cache_of(EPOCH).items.readonly
    caches.cache_of.cache_clear()
    assert is_ready(HEADER)
    assert (in_a_new_process(), builds) == (first, [EPOCH])


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda data: data[:-1], lambda data: data[:99] + b"damage" + data[105:]],
)
def test_a_damaged_file_is_rebuilt(builds, damage):
    first = in_a_new_process()
    (path,) = cache.directory().glob("epochs/*.cache")
    path.write_bytes(damage(path.read_bytes()))
    assert [in_a_new_process(), in_a_new_process()] == [first, first]
    assert builds == [EPOCH, EPOCH]


def test_an_unwritable_directory_leaves_the_cache_in_memory(builds, tmp_path):
    first = in_a_new_process()
    (tmp_path / "epochs").rename(tmp_path / "elsewhere")
    (tmp_path / "epochs").touch()  # Permissions would not stop a test that runs as root.
    assert (in_a_new_process(), is_ready(HEADER)) == (first, True)
    caches.cache_of(EPOCH)
    assert builds == [EPOCH, EPOCH]


def test_threads_share_one_build(builds):
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(caches.cache_of, [EPOCH] * 8))) == 1
    assert builds == [EPOCH]


def test_a_process_waits_for_the_one_that_is_building(builds, monkeypatch):
    is_waiting = threading.Event()
    monkeypatch.setattr(cache_files, "stop_if_exiting", is_waiting.set)
    with ThreadPoolExecutor(1) as pool, cache_files.locked(EPOCH):
        waiter = pool.submit(caches.cache_of, EPOCH)
        is_waiting.wait()
        cache_files.store(EPOCH, memoryview(bytes(EPOCH.cache_size)))
    assert (bytes(waiter.result().items), builds) == (bytes(EPOCH.cache_size), [])


def test_a_lock_that_is_never_released_is_passed_by(builds, monkeypatch):
    monkeypatch.setattr(cache_files, "LOCK_SECONDS", 0)
    with cache_files.locked(EPOCH):
        caches.cache_of(EPOCH)
    assert builds == [EPOCH]


def test_hopping_between_epochs_keeps_only_the_last(builds):
    epochs = [Epoch(number, number) for number in range(3 * cache_files.KEPT_EPOCHS)]
    for age, epoch in enumerate(epochs):
        caches.cache_of(epoch)
        for path in cache.directory().glob(f"epochs/{epoch.number}-*"):
            os.utime(path, (age, age))
    ready = [epoch for epoch in epochs if is_ready(epoch_header(bytes(32), epoch))]
    assert ready == epochs[-cache_files.KEPT_EPOCHS :]
    assert len(list(cache.directory().glob("epochs/*"))) == 2 * cache_files.KEPT_EPOCHS


def test_the_background_takes_the_newest_tasks_and_survives_failures():
    done, is_busy, may_go_on = [], threading.Event(), threading.Event()
    worker = background.Background()
    worker.start(lambda: (is_busy.set(), may_go_on.wait(), 1 / 0))
    is_busy.wait()
    for number in range(10):
        worker.start(partial(done.append, number))
    may_go_on.set()
    finish_background()
    assert done == [9, 8, 7, 6]


def test_a_program_ends_without_finishing_a_build(tmp_path):
    program = f"""
import pathlib, time
from assay_kernels import *
from assay_kernels import cache, epochs
cache.directory = lambda: pathlib.Path({str(tmp_path)!r})
header = epochs.epoch_header(bytes(32), epochs.Epoch(2000, 2000))
ShareHasher("cpu", []).prepare(Template(ALGORITHMS["ethash"], header, b"", b"", (), 4))
while not any(cache.directory().glob("epochs/*")):
    time.sleep(0.01)
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert ended.stderr == b""
    assert [path.name for path in tmp_path.glob("epochs/*")] == ["2000-2000.lock"]
