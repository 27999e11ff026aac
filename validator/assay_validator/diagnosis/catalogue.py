"""Every hypothesis. Where two fit the same shares equally well, the earlier is named."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

from assay_kernels import Algorithm
from assay_stratum.job import swap_words
from assay_validator.diagnosis.easier_targets import easier_targets
from assay_validator.diagnosis.finding import Cause
from assay_validator.diagnosis.hypothesis import Hypothesis, OtherHash, Stage, Words
from assay_validator.diagnosis.other_algorithms import other_algorithms
from assay_validator.diagnosis.rejected_share import RejectedShare
from assay_validator.diagnosis.software import software_of
from assay_validator.diagnosis.unsent_bits import AnyVersion, likely_versions
from assay_validator.diagnosis.unsent_work import UNSENT_WORK

Headers = Callable[[RejectedShare], Iterable[bytes]]


class Catalogue:
    """The hypotheses about a miner at a pool that runs one algorithm."""

    def __init__(self, algorithm: Algorithm, defined: tuple[Algorithm, ...]) -> None:
        self._hypotheses = (
            *other_algorithms(algorithm, defined),
            *_byte_orders(algorithm),
            *_OTHER_WORK,
            *easier_targets(algorithm.multiplier),
            *UNSENT_WORK,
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
    *(Stage.HEADER, Stage.SEARCH, Stage.SLOW),
)


@lru_cache(maxsize=128)
def catalogue(algorithm: Algorithm, defined: tuple[Algorithm, ...] = ()) -> Catalogue:
    """`defined` are the user's own algorithms, which a miner may be running too."""
    return Catalogue(algorithm, defined)


def _and_update(fix: str) -> Words:
    return lambda share: f"{fix} {software_of(share.history.agent).update}"


def _reverse(data: bytes) -> bytes:
    return data[::-1]


def _reverse_words(data: bytes) -> bytes:
    return swap_words(data)[::-1]


def _reordered(*names: str, by: Callable[[bytes], bytes] = _reverse) -> Headers:
    return lambda share: [share.with_fields(**{n: by(share.field(n)) for n in names})]


def _byte_order(what: str, headers: Headers, how: str = "reversed") -> OtherHash:
    return OtherHash(
        Cause.BYTE_ORDER,
        f"has the {what} in the wrong byte order ({how})",
        _and_update(f"The order of the {what} is a bug in the miner, or in a proxy before it."),
        headers,
    )


def _byte_orders(own: Algorithm) -> Iterator[Hypothesis]:
    yield _byte_order("nonce", _reordered("nonce"))
    yield _byte_order("ntime", _reordered("time"))
    yield _byte_order("version", _reordered("version"))
    yield _byte_order("nbits", _reordered("bits"))
    yield _byte_order("ntime and nonce", _reordered("time", "nonce"))
    yield _byte_order("version, ntime and nbits", _reordered("version", "time", "bits"))
    yield _byte_order(
        "version, ntime, nbits and nonce", _reordered("version", "time", "bits", "nonce")
    )
    for what, name in (("prevhash", "previous"), ("merkle root", "root")):
        yield _byte_order(what, _reordered(name))
        yield _byte_order(what, _reordered(name, by=swap_words), "each 4-byte word reversed")
        yield _byte_order(what, _reordered(name, by=_reverse_words), "words in reverse order")
    yield _byte_order("header", lambda e: [swap_words(e.header)], "each 4-byte word reversed")
    yield _byte_order("merkle branches", lambda e: [e.with_branches(map(_reverse, e.job.branches))])
    yield _byte_order(
        "extranonce2", lambda e: [e.with_extranonce(e.extranonce1 + e.extranonce2[::-1])]
    )
    yield _byte_order(
        "extranonce1", lambda e: [e.with_extranonce(e.extranonce1[::-1] + e.extranonce2)]
    )
    yield replace(
        _byte_order("digest", lambda e: [e.header], "compared from the wrong end"),
        digest_order="big" if own.digest_order == "little" else "little",
    )


def _version(combine: Callable[[int, int], int]) -> Headers:
    return lambda e: [] if e.bits is None else e.with_versions([combine(e.job.version, e.bits)])


def _other_jobs(share: RejectedShare) -> Iterator[bytes]:
    for job in share.history.jobs:
        if job != share.job:
            yield from share.on_job(job)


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

_OTHER_WORK = (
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
        _and_update("The miner must take extranonce1 from the reply to mining.subscribe."),
        lambda e: [e.with_extranonce(bytes(len(e.extranonce1)) + e.extranonce2)],
    ),
    OtherHash(
        Cause.WRONG_JOB,
        "works on one job and submits under another's id",
        _and_update("The miner, and any proxy before it, must keep each job's id with its work."),
        _other_jobs,
    ),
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
