"""Queues scans against a dataset, and has the next epoch and KawPow's next program ready."""

import struct
import threading
from functools import partial

import cachetools
import pyopencl as cl

from assay_kernels import _ethash
from assay_kernels.algorithms import Algorithm
from assay_kernels.compilations import note_compiled
from assay_kernels.epochs import Epoch, EpochRule, epoch_in, height_in
from assay_kernels.ethash.lookahead import Lookahead
from assay_kernels.opencl import waiting
from assay_kernels.opencl.ethash.datasets import DatasetPair
from assay_kernels.opencl.ethash.forms import split_of
from assay_kernels.opencl.kernels import FOUND_CAPACITY, Form
from assay_kernels.opencl.pieces import Split
from assay_kernels.opencl.programs import build_options, device_errors, hash_source
from assay_kernels.scanning import MAX_LAUNCH

_KEPT_PERIODS = 3
"""The current one, the next, and the last in case its block is replaced."""


class ScanPrograms:
    """Compiles one form. A COMPILED one is new for each period, so none is kept for ever."""

    def __init__(self, device_name: str, context: cl.Context, kernel: str, form: Form) -> None:
        self._name = device_name
        self._context = context
        self._source = hash_source(kernel)
        self._is_compiled = bool(form.get("COMPILED"))
        self._options = list(build_options(context, {**form, "FOUND_CAPACITY": FOUND_CAPACITY}))
        self._kernels = cachetools.LRUCache[tuple[int, Split], cl.Kernel](_KEPT_PERIODS)
        self._compiling = threading.Condition()

    def kernel(self, epoch: Epoch, height: int) -> cl.Kernel:
        period = height // _ethash.PERIOD_BLOCKS if self._is_compiled else 0
        return self._kernel(period, split_of(self._context.devices[0], epoch))

    @cachetools.cachedmethod(lambda self: self._kernels, condition=lambda self: self._compiling)
    def _kernel(self, period: int, split: Split) -> cl.Kernel:
        source = _definition(period) + self._source if self._is_compiled else self._source
        with device_errors(self._name):
            program = cl.Program(self._context, split.definitions + source)
            # pyopencl's cache on disk is never pruned. Its published type forgets this value.
            program.build(self._options, cache_dir=False)  # type: ignore[arg-type]
            note_compiled()
            return cl.Kernel(program, "scan")


def _definition(period: int) -> str:
    steps = struct.iter_unpack("6B", _ethash.program(period * _ethash.PERIOD_BLOCKS))
    return f"#define PROGRAM {' '.join(f'STEP{step}' for step in steps)}\n"


def _prepare(rule: EpochRule, datasets: DatasetPair, programs: ScanPrograms, header: bytes) -> None:
    epoch = epoch_in(header)
    programs.kernel(epoch, height_in(header) + _ethash.PERIOD_BLOCKS)
    datasets.build_spare(rule.after(epoch))


class DatasetScans:
    max_count = MAX_LAUNCH

    def __init__(
        self,
        device_name: str,
        queue: cl.CommandQueue,
        algorithm: Algorithm,
        form: Form,
        datasets: DatasetPair,
    ) -> None:
        assert algorithm.epochs
        self.queue = queue
        self.form = form
        self._datasets = datasets
        self._programs = ScanPrograms(device_name, queue.context, algorithm.hash.kernel, form)
        self._lookahead = Lookahead(partial(_prepare, algorithm.epochs, datasets, self._programs))
        self._units = queue.device.max_compute_units

    @property
    def launch_step(self) -> int:
        return self._units * self.form.get("GROUPS_PER_UNIT", 1) * self.form["GROUP_SIZE"]

    def buffer(self, size: int) -> cl.Buffer:
        return cl.Buffer(self.queue.context, cl.mem_flags.READ_WRITE, size)

    def scan(
        self, header: bytes, first: int, count: int, top: int, found: cl.Buffer, exhaustive: bool
    ) -> None:
        epoch = epoch_in(header)
        if not self._datasets.ready(epoch):
            waiting.finish(self.queue)  # A pending scan keeps the last dataset's memory taken.
        dataset = self._datasets.use(epoch)
        kernel = self._programs.kernel(epoch, height_in(header))
        self._lookahead.notice(header)

        group_size = self.form["GROUP_SIZE"]
        threads = count + -count % group_size
        if "GROUPS_PER_UNIT" in self.form:
            threads = min(threads, self.launch_step)
        words = (number.to_bytes(4, "little") for number in (first, count, top))
        kernel.set_args(*dataset.pieces, dataset.sizes, header, *words, found)
        cl.enqueue_nd_range_kernel(self.queue, kernel, (threads,), (group_size,))
