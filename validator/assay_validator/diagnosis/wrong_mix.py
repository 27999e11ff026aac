"""Hypotheses about a miner that hashes rightly, and then sends another mix than it got."""

from dataclasses import dataclass

from assay_stratum.job import swap_words
from assay_validator.diagnosis.evidence import LUCKY_PROOF, WEAKEST_TEST, Fit, chance_of
from assay_validator.diagnosis.finding import Cause
from assay_validator.diagnosis.hypothesis import Hypothesis, Stage, and_update
from assay_validator.diagnosis.rejected_share import RejectedShare


@dataclass(frozen=True, eq=False)
class _ReorderedMix(Hypothesis):
    def test(self, share: RejectedShare) -> Fit | None:
        if not share.has_wrong_proof:
            return None
        fits = share.claimed_mix in (share.mix[::-1], swap_words(share.mix))
        return Fit(LUCKY_PROOF, share.value if fits else None)


@dataclass(frozen=True, eq=False)
class _AnyMix(Hypothesis):
    """The evidence is that the nonce meets the target."""

    def test(self, share: RejectedShare) -> Fit | None:
        chance = chance_of(share.target)
        if not share.has_wrong_proof or chance > WEAKEST_TEST:
            return None
        return Fit(chance, share.value if share.value <= share.target else None)


_FIX = and_update("This is a bug in the miner, or in a proxy before it.")

WRONG_MIXES = (
    _ReorderedMix(
        Cause.BYTE_ORDER, "has the mix in the wrong byte order", _FIX, stage=Stage.TARGET
    ),
    _AnyMix(
        Cause.MALFORMED,
        "finds good nonces, but sends a wrong mix with them",
        _FIX,
        stage=Stage.TARGET,
    ),
)
