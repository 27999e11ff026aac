"""What all the jobs of one port are made with."""

from collections.abc import Callable
from dataclasses import dataclass

from assay_proxy.config.live import PortConfig
from assay_proxy.jobs.ids import Serials
from assay_proxy.jobs.machine import Machine, OpenHeaders
from assay_proxy.jobs.records import WorkRecords
from assay_proxy.upstream.merging import MergedChains
from assay_validator import Validator
from assay_validator.chain import Chain


@dataclass(frozen=True, slots=True)
class JobContext:
    config: PortConfig
    chain: Chain
    validator: Validator
    merged: MergedChains
    open_headers: OpenHeaders | None
    """None unless some of the chain's miners choose their own nonces."""
    clock: Callable[[], float]
    serials: Serials
    records: WorkRecords
    machine: Machine
