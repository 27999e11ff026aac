"""Hypotheses about a miner that has some field's bytes in the wrong order."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from assay_kernels import Algorithm
from assay_stratum.job import swap_words
from assay_validator.diagnosis.finding import Cause
from assay_validator.diagnosis.hypothesis import Headers, Hypothesis, OtherHash, and_update


def reverse(data: bytes) -> bytes:
    return data[::-1]


def _reverse_words(data: bytes) -> bytes:
    return swap_words(data)[::-1]


def reordered(*names: str, by: Callable[[bytes], bytes] = reverse) -> Headers:
    return lambda share: [share.with_fields(**{n: by(share.field(n)) for n in names})]


def byte_order(what: str, headers: Headers, how: str = "reversed") -> OtherHash:
    return OtherHash(
        Cause.BYTE_ORDER,
        f"has the {what} in the wrong byte order ({how})",
        and_update(f"The order of the {what} is a bug in the miner, or in a proxy before it."),
        headers,
    )


def digest_order(own: Algorithm) -> OtherHash:
    return replace(
        byte_order("digest", lambda e: [e.header], "compared from the wrong end"),
        digest_order="big" if own.digest_order == "little" else "little",
    )


EXTRANONCE2_ORDER = byte_order(
    "extranonce2", lambda e: [e.with_extranonce(e.extranonce1 + e.extranonce2[::-1])]
)


def byte_orders(own: Algorithm) -> Iterator[Hypothesis]:
    """Those of a chain with a coinbase."""
    yield byte_order("nonce", reordered("nonce"))
    yield byte_order("ntime", reordered("time"))
    yield byte_order("version", reordered("version"))
    yield byte_order("nbits", reordered("bits"))
    yield byte_order("ntime and nonce", reordered("time", "nonce"))
    yield byte_order("version, ntime and nbits", reordered("version", "time", "bits"))
    yield byte_order(
        "version, ntime, nbits and nonce", reordered("version", "time", "bits", "nonce")
    )
    for what, name in (("prevhash", "previous"), ("merkle root", "root")):
        yield byte_order(what, reordered(name))
        yield byte_order(what, reordered(name, by=swap_words), "each 4-byte word reversed")
        yield byte_order(what, reordered(name, by=_reverse_words), "words in reverse order")
    yield byte_order("header", lambda e: [swap_words(e.header)], "each 4-byte word reversed")
    yield byte_order("merkle branches", lambda e: [e.with_branches(map(reverse, e.job.branches))])
    yield EXTRANONCE2_ORDER
    yield byte_order(
        "extranonce1", lambda e: [e.with_extranonce(e.extranonce1[::-1] + e.extranonce2)]
    )
    yield digest_order(own)
