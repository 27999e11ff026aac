"""How each chain's miners and pools speak. A dialect has both roles, and no state."""

from assay_kernels import Algorithm
from assay_kernels.layouts import BITCOIN, DECRED, ETHASH, KASPA, SIA, ZCASH, Layout
from assay_stratum.dialects.bitcoin import Dialect
from assay_stratum.dialects.decred import Decred
from assay_stratum.dialects.ethash import EthereumStratum, EthProxy
from assay_stratum.dialects.kaspa import Bitmain, BzMiner, IceRiver, Kaspa, KaspaMiner
from assay_stratum.dialects.kawpow import KawPow
from assay_stratum.dialects.sia import Sia
from assay_stratum.dialects.zcash import NheqMiner, Zcash
from assay_stratum.job import JOB_FORMS, for_chain

__all__ = ["Dialect", "dialect_of", "dialects_of"]

_DIALECTS: dict[Layout | str, tuple[Dialect, ...]] = {
    BITCOIN: (Dialect(),),
    SIA: (Sia(),),
    KASPA: (Kaspa(), KaspaMiner(), BzMiner(), IceRiver(), Bitmain()),
    ZCASH: (Zcash(), NheqMiner()),
    DECRED: (Decred(),),
    ETHASH: (EthereumStratum(), EthProxy()),
    "kawpow": (KawPow(),),
}
JOB_FORMS.update({chain: dialects[0] for chain, dialects in _DIALECTS.items()})


def dialects_of(algorithm: Algorithm) -> tuple[Dialect, ...]:
    return for_chain(algorithm, _DIALECTS)


def dialect_of(algorithm: Algorithm) -> Dialect:
    """The chain's usual one. It reads the jobs and submits of all the others too."""
    return for_chain(algorithm, _DIALECTS)[0]
