"""Every hypothesis. Where two fit the same shares equally well, the earlier is named."""

from collections.abc import Callable, Iterator
from functools import lru_cache

from assay_kernels import Algorithm
from assay_validator.diagnosis.byte_orders import byte_orders
from assay_validator.diagnosis.easier_targets import easier_targets
from assay_validator.diagnosis.finding import Cause
from assay_validator.diagnosis.hypothesis import Headers, Hypothesis, OtherHash, Stage, and_update
from assay_validator.diagnosis.other_algorithms import other_algorithms
from assay_validator.diagnosis.unsent_bits import AnyVersion, likely_versions
from assay_validator.diagnosis.unsent_work import CUT_COINBASE, UNSENT_NTIME
from assay_validator.diagnosis.whole_headers import for_whole_header
from assay_validator.diagnosis.wrong_jobs import wrong_jobs


class Catalogue:
    """The hypotheses about a miner at a pool that runs one algorithm."""

    def __init__(self, algorithm: Algorithm, defined: tuple[Algorithm, ...]) -> None:
        self._hypotheses = tuple(
            _for_coinbase(algorithm, defined)
            if algorithm.layout.has_coinbase
            else for_whole_header(algorithm)
        )
        self.weight = sum(hypothesis.weight for hypothesis in self)
        order = _ORDER_FOR_COSTLY if algorithm.hash.costly else tuple(Stage)
        self.stages = {stage: [each for each in self if each.stage is stage] for stage in order}
        """In the order in which they are tried."""

    def __iter__(self) -> Iterator[Hypothesis]:
        return iter(self._hypotheses)

    def __len__(self) -> int:
        return len(self._hypotheses)


# Dozens of headers take longer under a costly hash than one takes under each of the others.
_ORDER_FOR_COSTLY = (
    *(Stage.TARGET, Stage.LIKELY, Stage.COMMON, Stage.RARE),
    *(Stage.HEADER, Stage.SEARCH, Stage.SLOW, Stage.EPOCH),
)


@lru_cache(maxsize=128)
def catalogue(algorithm: Algorithm, defined: tuple[Algorithm, ...] = ()) -> Catalogue:
    """`defined` are the user's own algorithms, which a miner may be running too."""
    return Catalogue(algorithm, defined)


def _for_coinbase(own: Algorithm, defined: tuple[Algorithm, ...]) -> Iterator[Hypothesis]:
    yield from other_algorithms(own, defined)
    yield from byte_orders(own)
    yield from _WRONG_EXTRANONCES
    yield from wrong_jobs(own)
    yield from _WRONG_VERSIONS
    yield from easier_targets(own)
    yield from UNSENT_NTIME
    yield from CUT_COINBASE


def _version(combine: Callable[[int, int], int]) -> Headers:
    return lambda e: [] if e.bits is None else e.with_versions([combine(e.job.version, e.bits)])


_UNSENT = (
    Cause.VERSION_ROLLING,
    "rolls the version but does not send the bits that it hashed",
    "Turn version rolling (AsicBoost) off in the miner, or have it and any proxy before it "
    "send version_bits as the submit's sixth parameter.",
)
_COMBINE_AS_BIP_310 = (
    "The miner must hash (version & ~mask) | version_bits, as BIP 310 says. "
    "Or keep the job's own version bits out of the mask, so that every way agrees."
)

_WRONG_EXTRANONCES = (
    OtherHash(
        Cause.EXTRANONCE,
        "still uses an earlier extranonce1",
        "Restart the miner. It must take the new extranonce1 after each reconnect and each "
        "mining.set_extranonce.",
        lambda e: [e.with_extranonce(old + e.extranonce2) for old in e.history.extranonces],
    ),
    OtherHash(
        Cause.EXTRANONCE,
        "leaves extranonce1 out of the coinbase",
        "The coinbase must be coinb1, extranonce1, extranonce2, coinb2. Correct the miner, or "
        "the proxy before it.",
        lambda e: [e.with_extranonce(e.extranonce2)],
    ),
    OtherHash(
        Cause.EXTRANONCE,
        "hashes zeros in place of extranonce1",
        and_update("The miner must take extranonce1 from the reply to mining.subscribe."),
        lambda e: [e.with_extranonce(bytes(len(e.extranonce1)) + e.extranonce2)],
    ),
)
_WRONG_VERSIONS = (
    OtherHash(
        Cause.VERSION_ROLLING,
        "combines version_bits with the job's version by OR",
        _COMBINE_AS_BIP_310,
        _version(int.__or__),
    ),
    OtherHash(
        Cause.VERSION_ROLLING,
        "combines version_bits with the job's version by XOR",
        _COMBINE_AS_BIP_310,
        _version(int.__xor__),
    ),
    OtherHash(
        Cause.VERSION_ROLLING,
        "sends version_bits that it did not hash",
        _COMBINE_AS_BIP_310,
        _version(lambda version, _: version),
    ),
    OtherHash(*_UNSENT, likely_versions),
    # After `likely_versions`, which may only use what this found in earlier shares.
    AnyVersion(*_UNSENT, stage=Stage.SEARCH),
)
