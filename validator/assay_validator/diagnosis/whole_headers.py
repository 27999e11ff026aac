"""The hypotheses for chains whose pools send a header, and no coinbase."""

from collections.abc import Iterator
from itertools import product

from assay_kernels import ALGORITHMS, Algorithm
from assay_kernels.layouts import DECRED, ETHASH, KASPA, ZCASH, Layout
from assay_stratum.job import for_chain, swap_words
from assay_validator.diagnosis.byte_orders import (
    EXTRANONCE2_ORDER,
    byte_order,
    digest_order,
    reordered,
    reverse,
)
from assay_validator.diagnosis.easier_targets import easier_targets
from assay_validator.diagnosis.finding import Cause
from assay_validator.diagnosis.hypothesis import Hypothesis, OtherHash, Stage, and_update
from assay_validator.diagnosis.other_algorithms import UNLIKELY
from assay_validator.diagnosis.rejected_share import RejectedShare
from assay_validator.diagnosis.software import how_to_change_coin
from assay_validator.diagnosis.unsent_work import FIRST_UNSENT_NTIME, UNSENT_NTIME
from assay_validator.diagnosis.wrong_epochs import wrong_epochs
from assay_validator.diagnosis.wrong_jobs import wrong_jobs
from assay_validator.diagnosis.wrong_mix import WRONG_MIXES


def for_whole_header(own: Algorithm) -> Iterator[Hypothesis]:
    yield from _lookalikes(own)
    if own.epochs:
        yield from wrong_epochs(own, own.epochs)
    yield from for_chain(own, _OF_EACH_CHAIN)
    yield digest_order(own)
    yield from wrong_jobs(own)
    yield from easier_targets(own)


def _lookalikes(own: Algorithm) -> Iterator[OtherHash]:
    for function in own.lookalikes:
        yield OtherHash(
            Cause.ALGORITHM,
            f"is hashing {function.description}, not {own.name} ({own.hash.description})",
            lambda share: how_to_change_coin(own, share.history.agent),
            lambda share: [share.header],
            function=function,
            miner_algorithm=function.label,
            stage=Stage.LIKELY,
        )


def _in_old_orders(share: RejectedShare) -> Iterator[bytes]:
    """Miners from before Decred took up BLAKE3 treated any of these as Bitcoin's are treated."""
    reorderings = {"previous": swap_words, "time": reverse, "nonce": reverse}
    both_ways = [(share.field(name), by(share.field(name))) for name, by in reorderings.items()]
    for values in product(*both_ways):
        yield share.with_fields(**dict(zip(reorderings, values, strict=True)))


def _of_decreds_old_miners(own: Algorithm) -> Iterator[OtherHash]:
    what, how = "prevhash, ntime or nonce", "as Decred's miners had before BLAKE3"
    yield byte_order(what, _in_old_orders, how)
    for function in own.lookalikes:
        yield OtherHash(
            Cause.ALGORITHM,
            f"is hashing {function.description}, not {own.name} ({own.hash.description}), "
            "and has that era's byte orders too",
            lambda share: how_to_change_coin(own, share.history.agent),
            lambda share: set(_in_old_orders(share)) - {share.header},
            function=function,
            miner_algorithm=function.label,
            weight=UNLIKELY,
        )


def _wrong_prefixes(name: str) -> tuple[OtherHash, ...]:
    """These show only in the hash, where a share does not repeat what the pool gave."""

    def with_earlier(share: RejectedShare) -> Iterator[bytes]:
        for old in share.history.extranonces:
            if len(old) == len(share.extranonce1):
                yield share.with_extranonce(old + share.extranonce2)

    return (
        OtherHash(
            Cause.EXTRANONCE,
            f"still uses an earlier {name}",
            f"Restart the miner. It must take the new {name} after each reconnect and each "
            "mining.set_extranonce.",
            with_earlier,
        ),
        OtherHash(
            Cause.EXTRANONCE,
            f"hashes zeros in place of its {name}",
            and_update(f"The miner must use the {name} that the pool gives it."),
            lambda e: [e.with_extranonce(bytes(len(e.extranonce1)) + e.extranonce2)],
        ),
    )


_LONG_NONCE_ORDERS = (
    byte_order("nonce", lambda e: [e.with_long_nonce(e.long_nonce[::-1])]),
    byte_order(
        "nonce",
        lambda e: [e.with_long_nonce(e.extranonce1 + e.long_nonce[len(e.extranonce1) :][::-1])],
        "reversed after the pool's part",
    ),
)
_NTIME_ORDER = byte_order("ntime", reordered("time"))

_OF_EACH_CHAIN: dict[Layout | str, tuple[Hypothesis, ...]] = {
    KASPA: (*_LONG_NONCE_ORDERS, *_wrong_prefixes("nonce prefix")),
    ETHASH: (*_LONG_NONCE_ORDERS, *_wrong_prefixes("nonce prefix"), *WRONG_MIXES),
    # Its shares have the whole nonce, so a wrong prefix needs no search.
    "kawpow": (*_LONG_NONCE_ORDERS, *WRONG_MIXES),
    ZCASH: (*_LONG_NONCE_ORDERS, _NTIME_ORDER, *_wrong_prefixes("nonce1"), FIRST_UNSENT_NTIME),
    DECRED: (
        byte_order("nonce", reordered("nonce")),
        _NTIME_ORDER,
        byte_order("ntime and nonce", reordered("time", "nonce")),
        byte_order("prevhash", reordered("previous")),
        byte_order("prevhash", reordered("previous", by=swap_words), "each 4-byte word reversed"),
        EXTRANONCE2_ORDER,
        *_of_decreds_old_miners(ALGORITHMS["blake3-decred"]),
        *_wrong_prefixes("extranonce1"),
        OtherHash(
            Cause.EXTRANONCE,
            "hashes the extranonce2 that it sends in the place of extranonce1",
            and_update("The header must have extranonce1 and then extranonce2."),
            lambda e: [e.with_extranonce(e.extranonce2 + bytes(len(e.extranonce1)))],
        ),
        *UNSENT_NTIME,
    ),
}
