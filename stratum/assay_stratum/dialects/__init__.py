"""How each chain's miners and pools speak. A dialect has both roles, and no state."""

from assay_kernels import Algorithm
from assay_kernels.layouts import BITCOIN, DECRED, ETHASH, KASPA, SIA, ZCASH, Layout
from assay_stratum.dialects.bitcoin import Dialect
from assay_stratum.dialects.decred import Decred
from assay_stratum.dialects.ethash import EthashStratum, EthereumStratum, EthProxy
from assay_stratum.dialects.kaspa import Bitmain, BzMiner, IceRiver, Kaspa, KaspaMiner, KaspaRental
from assay_stratum.dialects.kawpow import KawPow
from assay_stratum.dialects.sia import Sia
from assay_stratum.dialects.zcash import NheqMiner, Zcash
from assay_stratum.job import JOB_FORMS, for_chain

__all__ = ["Dialect", "add_dialects", "dialect_of", "dialects_of", "pool_dialects"]

_DIALECTS: dict[Layout | str, tuple[Dialect, ...]] = {}


def add_dialects(chain: Layout | str, *dialects: Dialect) -> None:
    """A chain is a header's layout, or an algorithm's name. Its usual dialect comes first."""
    _DIALECTS[chain] = dialects
    JOB_FORMS[chain] = dialects[0]


add_dialects(BITCOIN, Dialect())
add_dialects(SIA, Sia())
add_dialects(KASPA, Kaspa(), KaspaMiner(), BzMiner(), IceRiver(), Bitmain(), KaspaRental())
add_dialects(ZCASH, Zcash(), NheqMiner())
add_dialects(DECRED, Decred())
add_dialects(ETHASH, EthereumStratum(), EthProxy(), EthashStratum())
add_dialects("kawpow", KawPow())


def dialects_of(algorithm: Algorithm) -> tuple[Dialect, ...]:
    return for_chain(algorithm, _DIALECTS)


def pool_dialects(algorithm: Algorithm) -> dict[str, Dialect]:
    """Those that Assay can speak to a pool, by name."""
    return {it.name: it for it in dialects_of(algorithm) if it.is_spoken_to_pools}


def dialect_of(algorithm: Algorithm) -> Dialect:
    """The chain's usual one. It reads the jobs and submits of all the others too."""
    return for_chain(algorithm, _DIALECTS)[0]
