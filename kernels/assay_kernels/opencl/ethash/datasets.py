"""Builds datasets in a device's memory, where each stays for as long as anybody holds it."""

import contextlib
import struct
import threading
import weakref
from dataclasses import dataclass

import pyopencl as cl

from assay_kernels.algorithms import HashFunction
from assay_kernels.cpu import cpu_device
from assay_kernels.device import DeviceError
from assay_kernels.epochs import ITEM_SIZE, Epoch
from assay_kernels.ethash.background import stop_if_exiting
from assay_kernels.ethash.caches import Cache, cache_of
from assay_kernels.ethash.light import row_count
from assay_kernels.known_answers import check_epoch
from assay_kernels.opencl import waiting
from assay_kernels.opencl.ethash import forms
from assay_kernels.opencl.ethash.hasher import Hasher, as_array, headers_of
from assay_kernels.opencl.kernels import Program
from assay_kernels.opencl.pieces import Split
from assay_kernels.opencl.programs import device_errors, hash_source
from assay_kernels.template import Template

MEMORY_SHARE = 0.9
"""The datasets leave the rest of a device's memory to its driver, its display and the cache."""
_ITEMS_PER_UNIT = 1024
"""A dataset is built in launches of a millisecond or two, so that other work can run between."""


class NoRoomError(DeviceError):
    def __init__(self, device_name: str, epoch: Epoch) -> None:
        super().__init__(
            f"{device_name} has no room for the dataset of epoch {epoch.number}, "
            f"which takes {epoch.dataset_size / 2**30:.1f} GiB"
        )


@dataclass(frozen=True, eq=False)
class Dataset:
    device_name: str
    epoch: Epoch
    pieces: tuple[cl.Buffer, ...]
    sizes: bytes
    """The `Sizes` of hashes/ethash/dataset.cl."""
    hasher: Hasher

    def hash(self, headers: bytes) -> list[bytes]:
        with device_errors(self.device_name):
            return self.hasher.hash(self.pieces, self.sizes, as_array(headers))

    def hash_shares(self, template: Template, rows: bytes) -> list[bytes]:
        with device_errors(self.device_name):
            return self.hasher.hash(self.pieces, self.sizes, headers_of(template, rows))


class DatasetBuilder:
    """One for each device. It builds one dataset at a time, and none that is already there."""

    def __init__(self, device_name: str, context: cl.Context) -> None:
        self._name = device_name
        self._context = context
        self._device = context.devices[0]
        self._hashers: dict[tuple[HashFunction, Split], Hasher] = {}
        self._built = weakref.WeakValueDictionary[tuple[HashFunction, Epoch], Dataset]()
        self._lock = threading.Lock()

    def dataset(self, function: HashFunction, epoch: Epoch) -> Dataset:
        if dataset := self._built.get((function, epoch)):
            return dataset
        cache = cache_of(epoch)
        with self._lock, device_errors(self._name):
            dataset = self._built.get((function, epoch)) or self._build(function, epoch, cache)
            self._built[function, epoch] = dataset
        return dataset

    def _build(self, function: HashFunction, epoch: Epoch, cache: Cache) -> Dataset:
        counts = (row_count(function, epoch), len(cache.items) // ITEM_SIZE)
        sizes = b"".join(struct.pack("<2I", count, 2**32 // count) for count in counts)
        split = forms.split_of(self._device, epoch)
        if forms.is_light(self._device):
            pieces: tuple[cl.Buffer, ...] = (self._upload(cache.l1 + cache.items),)
        else:
            self._check_room(epoch)
            try:
                pieces = split.allocate(self._context, epoch.dataset_size)
                self._fill(self._program(function, split), pieces, sizes, cache)
            except cl.MemoryError as error:  # other programs have taken the room
                raise NoRoomError(self._name, epoch) from error
        if (function, split) not in self._hashers:
            program = self._program(function, split)
            self._hashers[function, split] = Hasher(program, forms.team_size(function))
        dataset = Dataset(self._name, epoch, pieces, sizes, self._hashers[function, split])
        check_epoch(self._name, function, epoch, dataset.hash, cpu_device().hash)
        return dataset

    def _program(self, function: HashFunction, split: Split) -> Program:
        """On a queue of its own. The source is compiled only once."""
        macros = {**forms.hash_form(self._device, function), "HASH": 1}
        source = split.definitions + hash_source(function.kernel)
        return Program(cl.CommandQueue(self._context), source, macros)

    def _upload(self, data: bytes | memoryview) -> cl.Buffer:
        flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
        return cl.Buffer(self._context, flags, hostbuf=data)

    def _check_room(self, epoch: Epoch) -> None:
        taken = sum(piece.size for dataset in self._built.values() for piece in dataset.pieces)
        if taken + epoch.dataset_size > MEMORY_SHARE * self._device.global_mem_size:
            raise NoRoomError(self._name, epoch)

    def _fill(
        self, program: Program, pieces: tuple[cl.Buffer, ...], sizes: bytes, cache: Cache
    ) -> None:
        items = self._upload(cache.items)
        end = sum(piece.size for piece in pieces) // ITEM_SIZE
        step = _ITEMS_PER_UNIT * self._device.max_compute_units
        for first in range(0, end, step):
            stop_if_exiting()
            program.run(program.kernel("build"), step, *pieces, sizes, items, first, end)
            waiting.finish(program.queue)


class DatasetPair:
    """What one user of a device holds: the dataset in use, and a spare that is built ahead."""

    def __init__(self, builder: DatasetBuilder, function: HashFunction) -> None:
        self._builder = builder
        self._function = function
        self._current: Dataset | None = None
        self._spare: Dataset | None = None

    def ready(self, epoch: Epoch) -> Dataset | None:
        held = (self._current, self._spare)
        return next((dataset for dataset in held if dataset and dataset.epoch == epoch), None)

    def is_spare(self, epoch: Epoch) -> bool:
        return (spare := self._spare) is not None and spare.epoch == epoch

    def use(self, epoch: Epoch) -> Dataset:
        """The spare changes places with the one in use. Any other epoch takes the room of both."""
        dataset = self.ready(epoch)
        if dataset is None:
            self.clear()
            dataset = self._builder.dataset(self._function, epoch)
        if dataset is not self._current:
            self._spare = self._current
            self._current = dataset
        return dataset

    def build_spare(self, epoch: Epoch) -> None:
        """If there is room. Otherwise it is built when it is needed, in the other's place."""
        if epoch.is_within_limits and not self.ready(epoch):
            self._spare = None
            with contextlib.suppress(NoRoomError):
                self._spare = self._builder.dataset(self._function, epoch)

    def clear(self) -> None:
        self._current = None
        self._spare = None
