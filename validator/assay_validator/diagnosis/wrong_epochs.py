"""Hypotheses about a miner whose dataset is not that of the job's epoch.

Each epoch that is tried follows from the pool's job alone, so a miner cannot choose what is built.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress

from assay_kernels import Algorithm, siblings_of
from assay_kernels.algorithms.ethash import KAWPOW
from assay_kernels.epochs import SEED_LIMIT, Epoch, EpochRule, epoch_in, height_in
from assay_validator.diagnosis.finding import Cause
from assay_validator.diagnosis.hypothesis import Headers, OtherHash, Stage, and_update
from assay_validator.diagnosis.rejected_share import RejectedShare
from assay_validator.diagnosis.software import how_to_run

# Blocks in an epoch, on other chains that descend from ProgPoW.
FORKS_EPOCH_LENGTHS = (12_000, 30_000, 1300)

Mistake = Callable[[Epoch, int], Epoch]
"""From the job's epoch and height to the epoch that the miner takes."""

_REBUILD = "Restart the miner, and delete any DAG files that it keeps, so that it builds them anew."
_FOLLOW_ECIP_1099 = (
    "An Etchash epoch has 60,000 blocks, and its seed is hashed twice for each (ECIP-1099). "
    "Remove any epoch setting from the miner."
)


def wrong_epochs(own: Algorithm, rule: EpochRule) -> Iterator[OtherHash]:
    """The likeliest come first, since none is built once an earlier one fits."""
    has_height = own.hash == KAWPOW
    for other in siblings_of(own):
        # KawPow's program follows from the height, which Ethash's jobs do not give.
        if other.epochs and (has_height or other.hash != KAWPOW):
            yield _other_algorithm(own, other, other.epochs)
    yield _wrong("is an epoch ahead", _REBUILD, lambda epoch, _: rule.after(epoch))
    yield _wrong(
        "is an epoch behind",
        _REBUILD,
        lambda epoch, _: rule.at_height((epoch.seed_number - 1) * rule.seed_blocks),
    )
    if rule.doubled_from < SEED_LIMIT:
        yield from _about_long_epochs()
    if has_height:
        yield from map(_other_length, FORKS_EPOCH_LENGTHS)


def _other_algorithm(own: Algorithm, other: Algorithm, rule: EpochRule) -> OtherHash:
    return OtherHash(
        Cause.ALGORITHM,
        f"is hashing {other.name}, not {own.name}",
        lambda share: how_to_run(own, share.history.agent),
        _in_epoch(lambda epoch, _: rule.of_seed(epoch.seed)),
        function=other.hash,
        miner_algorithm=other.name,
        stage=Stage.EPOCH,
    )


def _about_long_epochs() -> Iterator[OtherHash]:
    def wrong(what: str, mistake: Callable[[int], Epoch]) -> OtherHash:
        def if_long(epoch: Epoch, _: int) -> Epoch:
            return epoch if epoch.number == epoch.seed_number else mistake(epoch.number)

        return _wrong(what, _FOLLOW_ECIP_1099, if_long)

    yield wrong("hashes the seed once for each epoch, not twice", lambda e: Epoch(e, e))
    yield wrong("takes the seed from the middle of the epoch", lambda e: Epoch(e, 2 * e + 1))
    # It may derive the seed from its own number, or keep the pool's.
    yield wrong("halves the epoch twice", lambda e: Epoch(e // 2, e // 2 * 2))
    yield wrong("halves the epoch twice", lambda e: Epoch(e // 2, 2 * e))


def _other_length(blocks: int) -> OtherHash:
    return _wrong(
        f"counts {blocks:,} blocks to an epoch, as another coin does",
        "Set the miner's coin to the pool's, and remove any epoch setting.",
        lambda _, height: EpochRule(blocks).at_height(height),
    )


def _wrong(what: str, fix: str, mistake: Mistake) -> OtherHash:
    headers = _in_epoch(mistake)

    def claim(share: RejectedShare) -> str:
        return f"{what}, so its dataset is not that of epoch {epoch_in(share.header).number}"

    return OtherHash(Cause.EPOCH, claim, and_update(fix), headers, stage=Stage.EPOCH)


def _in_epoch(mistake: Mistake) -> Headers:
    def headers(share: RejectedShare) -> list[bytes]:
        with suppress(ValueError):  # There is no epoch before the first, or after the last.
            return [share.in_epoch(mistake(epoch_in(share.header), height_in(share.header)))]
        return []

    return headers
