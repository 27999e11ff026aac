"""Mistakes that the miner makes on purpose, so that a pool's answer to each can be seen.

Each is made where a real miner makes it: in the algorithm it runs, the work it believes it was
given, the header it builds or the submit it writes. None shares code with the diagnosis.
"""

import hashlib
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from msgspec.structs import replace as rewrite

from assay_kernels import ALGORITHMS, Algorithm, HashFunction
from assay_kernels.algorithms import blake256
from assay_kernels.epochs import EPOCH_PLACE, Epoch, EpochRule, epoch_header, epoch_in
from assay_kernels.layouts import DIGEST_SIZE, CoinbaseHash
from assay_stratum import Submit, dialect_of
from assay_stratum.dialects.long_nonce import LongNonce
from assay_stratum.job import USUAL_VERSION_MASK, Job, Work, swap_words

# Stands for a difficulty of zero, which every hash meets under any multiplier in use.
NO_DIFFICULTY = 2**-64
# Often enough to be seen within a minute, yet most shares still pass.
CORRUPT_ONE_IN = 8
# More than any pool lets a miner add to ntime, and what one that rolls it may well add.
FAR_AHEAD_SECONDS = 9000
ROLLED_SECONDS = 3
# Bytes that are missing from the end of a coinbase that is cut short.
CUT_BYTES = 20
RESTART_AFTER_SHARES = 8


class FaultError(ValueError):
    """There is no such fault, or it cannot be made with this algorithm."""


class JobHistory(NamedTuple):
    """What the pool has said: now, for the job before, and when the miner started."""

    now: Work
    before: Work
    first: Work


@dataclass(frozen=True, slots=True)
class Fault:
    """Every step that is not replaced is done right."""

    algorithm: Callable[[Algorithm], Algorithm] = lambda algorithm: algorithm
    work: Callable[[JobHistory], Work] = lambda told: told.now
    header: Callable[[bytes, Algorithm], bytes] = lambda header, _: header
    submit: Callable[[Submit, Work], Submit] = lambda submit, _: submit
    applies: Callable[[Algorithm], bool] = lambda _: True
    version_mask: int = 0
    """The version bits to ask the pool for."""
    copies: int = 1
    """How often each share is sent."""
    shares_until_restart: int = 0
    """If it is set, the search starts over after about so many."""


HONEST = Fault()


def _has_version(algorithm: Algorithm) -> bool:
    return algorithm.layout.version_size > 0


def _has_time(algorithm: Algorithm) -> bool:
    return algorithm.layout.time_size > 0


def _has_coinbase(algorithm: Algorithm) -> bool:
    return algorithm.layout.has_coinbase


def _has_epochs(algorithm: Algorithm) -> bool:
    return algorithm.epochs is not None


def _has_prefix(algorithm: Algorithm) -> bool:
    return isinstance(dialect_of(algorithm), LongNonce)


def _has_extranonces(algorithm: Algorithm) -> bool:
    return not _has_prefix(algorithm)


def _other_algorithm(other: Algorithm) -> Fault:
    def applies(own: Algorithm) -> bool:
        # A user's own algorithm may be this one under another name.
        is_same = (own.hash, own.coinbase_hash) == (other.hash, other.coinbase_hash)
        # A miner that expects another layout cannot read the job at all.
        return own.layout is other.layout and not is_same

    return Fault(algorithm=lambda _: other, applies=applies)


def _other_with_epochs(other: Algorithm) -> Fault:
    """It keeps to the pool's target, and finds its epoch from the seed by its own rule."""

    def applies(own: Algorithm) -> bool:
        return _has_epochs(own) and own.name != other.name

    return Fault(
        algorithm=lambda own: replace(other, multiplier=own.multiplier),
        header=_in_epoch(lambda epoch, rule: rule.of_seed(epoch.seed)),
        applies=applies,
    )


def _in_epoch(mistake: Callable[[Epoch, EpochRule], Epoch]) -> Callable[[bytes, Algorithm], bytes]:
    def misbuild(header: bytes, algorithm: Algorithm) -> bytes:
        assert algorithm.epochs
        epoch = mistake(epoch_in(header), algorithm.epochs)
        wrong = epoch_header(bytes(DIGEST_SIZE), epoch)[EPOCH_PLACE]
        return header[: EPOCH_PLACE.start] + wrong + header[EPOCH_PLACE.stop :]

    return misbuild


def _neighbour(epoch: Epoch, rule: EpochRule) -> Epoch:
    """The one before, as with a miner that has missed the change. The first has only a next."""
    if epoch.seed_number == 0:
        return rule.after(epoch)
    return rule.at_height((epoch.seed_number - 1) * rule.seed_blocks)


def _rounds(rounds: int) -> Fault:
    function = blake256(rounds)
    return Fault(
        algorithm=lambda own: replace(own, hash=function),
        applies=lambda own: function in own.lookalikes and function != own.hash,
    )


def _lookalike(*labels: str) -> Fault:
    def chosen(own: Algorithm) -> list[HashFunction]:
        return [function for function in own.lookalikes if function.label in labels]

    return Fault(
        algorithm=lambda own: replace(own, hash=chosen(own)[0]),
        applies=lambda own: bool(chosen(own)),
    )


def _other_coinbase_hash(own: Algorithm) -> Algorithm:
    is_usual = own.coinbase_hash is CoinbaseHash.SHA256D
    return replace(own, coinbase_hash=CoinbaseHash.SHA256 if is_usual else CoinbaseHash.SHA256D)


def _multiplier(factor: float) -> Fault:
    return Fault(algorithm=lambda own: replace(own, multiplier=own.multiplier * factor))


def _hashed_as(field: str, reorder: Callable[[bytes], bytes] = lambda data: data[::-1]) -> Fault:
    def misbuild(header: bytes, algorithm: Algorithm) -> bytes:
        place = getattr(algorithm.layout, field)
        return header[: place.start] + reorder(header[place]) + header[place.stop :]

    return Fault(header=misbuild, applies=lambda own: getattr(own.layout, field).stop > 0)


def _nonce_sent_as(change: Callable[[bytes], bytes]) -> Fault:
    def miswrite(submit: Submit, _: Work) -> Submit:
        if submit.ntime:
            return rewrite(submit, nonce=change(bytes.fromhex(submit.nonce)).hex())
        # A share with no time has a long nonce, of which the miner chooses all but the prefix.
        prefix = submit.nonce.removesuffix(submit.extranonce2)
        suffix = change(bytes.fromhex(submit.extranonce2)).hex()
        return rewrite(submit, extranonce2=suffix, nonce=prefix + suffix)

    return Fault(submit=miswrite)


def _extranonce2_sent_as(change: Callable[[bytes], bytes]) -> Fault:
    def miswrite(submit: Submit, _: Work) -> Submit:
        return rewrite(submit, extranonce2=change(bytes.fromhex(submit.extranonce2)).hex())

    return Fault(submit=miswrite, applies=_has_extranonces)


def _first_extranonce(told: JobHistory) -> Work:
    # With no coinbase the two extranonces share a fixed room, so their sizes go together.
    sized = told.first if told.now.job.header else told.now
    return replace(
        told.now, extranonce1=told.first.extranonce1, extranonce2_size=sized.extranonce2_size
    )


def _other_prefix(told: JobHistory) -> Work:
    prefix = told.now.extranonce1
    return replace(told.now, extranonce1=(b"\0" if any(prefix) else b"\xff") * len(prefix))


def _wrong_mix(submit: Submit, _: Work) -> Submit:
    return rewrite(submit, proof=hashlib.sha256(submit.nonce.encode()).hexdigest())


def _earlier_job(told: JobHistory) -> Work:
    # The present time keeps the share from being refused for its ntime before it is hashed.
    now = told.now.job
    return replace(told.now, job=replace(told.before.job, id=now.id, ntime=now.ntime))


def _job_with(**changes: Callable[[Job], Any]) -> Callable[[JobHistory], Work]:
    def misread(told: JobHistory) -> Work:
        job = told.now.job
        return replace(told.now, job=replace(job, **{k: new(job) for k, new in changes.items()}))

    return misread


def _later_time(header: bytes, algorithm: Algorithm) -> bytes:
    layout = algorithm.layout
    time = int.from_bytes(header[layout.time], "little") + ROLLED_SECONDS
    later = time.to_bytes(layout.field_size, "little")
    return header[: layout.time.start] + later + header[layout.time.stop :]


def _free_bit(work: Work) -> int:
    """The lowest version bit that may be rolled and that the job has left clear."""
    free = (work.version_mask or USUAL_VERSION_MASK) & ~work.job.version
    return free & -free


def _version(hashed: Callable[[int, int], int], sent: Callable[[Work], int] | None) -> Fault:
    def misroll(told: JobHistory) -> Work:
        job, bits = told.now.job, (sent or _free_bit)(told.now)
        return replace(told.now, job=replace(job, version=hashed(job.version, bits)))

    def miswrite(submit: Submit, work: Work) -> Submit:
        return rewrite(submit, version_bits=f"{sent(work):08x}") if sent else submit

    return Fault(
        work=misroll, submit=miswrite, applies=_has_version, version_mask=USUAL_VERSION_MASK
    )


def _corrupt(one_in: int) -> Fault:
    def corrupted(nonce: bytes) -> bytes:
        return nonce if zlib.crc32(nonce) % one_in else hashlib.shake_128(nonce).digest(len(nonce))

    return _nonce_sent_as(corrupted)


FAULTS = {
    **{
        f"algorithm-{name}": _other_algorithm(it)
        for name, it in ALGORITHMS.items()
        if _has_coinbase(it)
    },
    **{f"algorithm-{name}": _other_with_epochs(ALGORITHMS[name]) for name in ("ethash", "etchash")},
    **{f"rounds-{rounds}": _rounds(rounds) for rounds in range(1, 17)},
    "coinbase-hash": Fault(
        algorithm=_other_coinbase_hash,
        applies=lambda own: _has_coinbase(own) and own.coinbase_hash is not CoinbaseHash.SIA_LEAF,
    ),
    "sha3-padding": _lookalike("quark-sha3", "animecoin-sha3"),
    "no-fold": _lookalike("whirlpool"),
    "blake256": _lookalike("blake256-decred"),
    "wrong-epoch": Fault(header=_in_epoch(_neighbour), applies=_has_epochs),
    "wrong-mix": Fault(submit=_wrong_mix, applies=_has_epochs),
    "nonce-order": _nonce_sent_as(lambda nonce: nonce[::-1]),
    "extranonce2-order": _extranonce2_sent_as(lambda extranonce2: extranonce2[::-1]),
    "ntime-order": _hashed_as("time"),
    "version-order": _hashed_as("version"),
    "prevhash-order": _hashed_as("previous", swap_words),
    "prevhash-reversed": _hashed_as("previous"),
    "root-order": _hashed_as("root", swap_words),
    "root-reversed": _hashed_as("root"),
    **{f"multiplier-{n}": replace(_multiplier(n), applies=_has_coinbase) for n in (128, 4096)},
    **{f"multiplier-{n}": _multiplier(n) for n in (256, 65536)},
    "too-hard": _multiplier(1 / 256),
    "old-difficulty": Fault(work=lambda told: replace(told.now, difficulty=told.first.difficulty)),
    "truncated-difficulty": Fault(
        work=lambda told: replace(told.now, difficulty=int(told.now.difficulty) or NO_DIFFICULTY),
        applies=lambda own: not dialect_of(own).sets_target,
    ),
    "old-extranonce": Fault(work=_first_extranonce),
    "no-extranonce": Fault(
        work=lambda told: replace(told.now, extranonce1=b""), applies=_has_extranonces
    ),
    "nonce-prefix": Fault(work=_other_prefix, applies=_has_prefix),
    "wrong-job": Fault(work=_earlier_job),
    "version-unsent": _version(int.__or__, sent=None),
    "version-or": _version(int.__or__, _free_bit),
    "version-xor": _version(
        int.__xor__, lambda work: _free_bit(work) | work.job.version & work.version_mask
    ),
    "version-unagreed": replace(_version(int.__or__, _free_bit), version_mask=0),
    "ntime-ahead": Fault(
        work=_job_with(ntime=lambda job: job.ntime + FAR_AHEAD_SECONDS), applies=_has_time
    ),
    "ntime-unsent": Fault(header=_later_time, applies=_has_time),
    "coinbase-cut": Fault(
        work=_job_with(coinb2=lambda job: job.coinb2[:-CUT_BYTES]), applies=_has_coinbase
    ),
    "extranonce2-size": _extranonce2_sent_as(lambda extranonce2: extranonce2 + b"\0"),
    "job-id": Fault(work=_job_with(id=lambda job: "0" + job.id)),
    "ignore-clean": Fault(work=lambda told: told.first),
    "resend": Fault(copies=2),
    "restart": Fault(shares_until_restart=RESTART_AFTER_SHARES),
    "hardware": _corrupt(CORRUPT_ONE_IN),
    "garbage": _corrupt(1),
}


def fault_named(name: str, algorithm: Algorithm) -> Fault:
    possible = {key: fault for key, fault in FAULTS.items() if fault.applies(algorithm)}
    try:
        return possible[name.strip().lower()]
    except KeyError:
        raise FaultError(
            f"{algorithm.name} has no fault {name[:40]!r}; choose from {', '.join(possible)}"
        ) from None
