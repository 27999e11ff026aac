"""Has each job's epoch, and the one after, ready for the shares that will come."""

import logging
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import cachetools

from assay_kernels.algorithms import HashFunction
from assay_kernels.device import DeviceError
from assay_kernels.epochs import EPOCH_PLACE, Epoch, EpochRule, epoch_in
from assay_kernels.ethash import caches
from assay_kernels.ethash.background import Background
from assay_kernels.template import Template

if TYPE_CHECKING:
    from assay_kernels.opencl.device import OpenClDevice
    from assay_kernels.opencl.ethash.datasets import Dataset, DatasetPair

REVIEW_SECONDS = 60.0
"""So often, a job has its epoch prepared again, which restores whatever has failed or gone."""
_REMEMBERED_EPOCHS = 4

_log = logging.getLogger(__name__)


class EpochPreparer:
    """`find_gpu` is called in the background, since loading a driver takes time."""

    def __init__(self, find_gpu: Callable[[], "OpenClDevice | None"]) -> None:
        self.gpu_name = ""
        """Set once a GPU has had a dataset."""
        self._find_gpu = find_gpu
        self._background = Background()
        self._reviewed = cachetools.TTLCache[tuple[str, bytes], bool](
            _REMEMBERED_EPOCHS, REVIEW_SECONDS
        )
        self._datasets: dict[HashFunction, DatasetPair] = {}
        self._complaint = ""

    def prepare(self, template: Template, rule: EpochRule) -> None:
        function = template.algorithm.hash
        key = (function.kernel, template.header[EPOCH_PLACE])
        if key not in self._reviewed:
            epoch = epoch_in(template.header)
            self._reviewed[key] = True
            self._background.start(partial(self._build, function, epoch, rule.after(epoch)))

    def dataset_for(self, template: Template) -> "Dataset | None":
        datasets = self._datasets.get(template.algorithm.hash)
        return datasets.ready(epoch_in(template.header)) if datasets else None

    def drop_datasets(self) -> None:
        """What a device held when it failed cannot be trusted."""
        self._datasets = {}

    def _build(self, function: HashFunction, epoch: Epoch, following: Epoch) -> None:
        caches.keep_ready(epoch)
        try:
            if gpu := self._find_gpu():
                self._build_datasets(gpu, function, epoch, following)
        except DeviceError as error:
            if str(error) != self._complaint:
                self._complaint = str(error)
                _log.warning("%s; shares with no dataset are validated on the CPU", error)
        caches.keep_ready(following)

    def _build_datasets(
        self, gpu: "OpenClDevice", function: HashFunction, epoch: Epoch, following: Epoch
    ) -> None:
        datasets = self._datasets.setdefault(function, gpu.datasets(function))
        has_just_changed = datasets.is_spare(epoch)
        datasets.use(epoch)
        self.gpu_name = gpu.name
        # The last epoch's shares are still arriving, so it keeps its place until the next review.
        if not has_just_changed:
            datasets.build_spare(following)
