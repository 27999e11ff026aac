"""A miner for Assay's algorithms: `await Miner(MinerSettings(...)).run()`, until cancelled."""

from assay_miner.faults import FaultError
from assay_miner.miner import Miner
from assay_miner.settings import MinerSettings, Pool

__all__ = ["FaultError", "Miner", "MinerSettings", "Pool"]
