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
from assay_kernels.layouts import CoinbaseHash, Layout
from assay_stratum import Submit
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
    header: Callable[[bytes, Layout], bytes] = lambda header, _: header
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


def _other_algorithm(other: Algorithm) -> Fault:
    def applies(own: Algorithm) -> bool:
        # A user's own algorithm may be this one under another name.
        is_same = (own.hash, own.coinbase_hash) == (other.hash, other.coinbase_hash)
        # A miner that expects another layout cannot read the job at all.
        return own.layout is other.layout and not is_same

    return Fault(algorithm=lambda _: other, applies=applies)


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
    def misbuild(header: bytes, layout: Layout) -> bytes:
        place = getattr(layout, field)
        return header[: place.start] + reorder(header[place]) + header[place.stop :]

    return Fault(header=misbuild)


def _sent_reversed(field: str) -> Fault:
    def miswrite(submit: Submit, _: Work) -> Submit:
        return rewrite(submit, **{field: bytes.fromhex(getattr(submit, field))[::-1].hex()})

    return Fault(submit=miswrite)


def _earlier_job(told: JobHistory) -> Work:
    # The present time keeps the share from being refused for its ntime before it is hashed.
    now = told.now.job
    return replace(told.now, job=replace(told.before.job, id=now.id, ntime=now.ntime))


def _job_with(**changes: Callable[[Job], Any]) -> Callable[[JobHistory], Work]:
    def misread(told: JobHistory) -> Work:
        job = told.now.job
        return replace(told.now, job=replace(job, **{k: new(job) for k, new in changes.items()}))

    return misread


def _later_time(header: bytes, layout: Layout) -> bytes:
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
    def miswrite(submit: Submit, _: Work) -> Submit:
        nonce = bytes.fromhex(submit.nonce)
        if zlib.crc32(nonce) % one_in:
            return submit
        return rewrite(submit, nonce=hashlib.shake_128(nonce).hexdigest(len(nonce)))

    return Fault(submit=miswrite)


FAULTS = {
    **{f"algorithm-{name}": _other_algorithm(other) for name, other in ALGORITHMS.items()},
    **{f"rounds-{rounds}": _rounds(rounds) for rounds in range(1, 17)},
    "coinbase-hash": Fault(
        algorithm=_other_coinbase_hash,
        applies=lambda own: own.coinbase_hash is not CoinbaseHash.SIA_LEAF,
    ),
    "sha3-padding": _lookalike("quark-sha3", "animecoin-sha3"),
    "no-fold": _lookalike("whirlpool"),
    "nonce-order": _sent_reversed("nonce"),
    "extranonce2-order": _sent_reversed("extranonce2"),
    "ntime-order": _hashed_as("time"),
    "version-order": replace(_hashed_as("version"), applies=_has_version),
    "prevhash-order": _hashed_as("previous", swap_words),
    "prevhash-reversed": _hashed_as("previous"),
    "root-order": _hashed_as("root", swap_words),
    "root-reversed": _hashed_as("root"),
    **{f"multiplier-{factor}": _multiplier(factor) for factor in (128, 256, 4096, 65536)},
    "too-hard": _multiplier(1 / 256),
    "old-difficulty": Fault(work=lambda told: replace(told.now, difficulty=told.first.difficulty)),
    "truncated-difficulty": Fault(
        work=lambda told: replace(told.now, difficulty=int(told.now.difficulty) or NO_DIFFICULTY)
    ),
    "old-extranonce": Fault(
        work=lambda told: replace(told.now, extranonce1=told.first.extranonce1)
    ),
    "no-extranonce": Fault(work=lambda told: replace(told.now, extranonce1=b"")),
    "wrong-job": Fault(work=_earlier_job),
    "version-unsent": _version(int.__or__, sent=None),
    "version-or": _version(int.__or__, _free_bit),
    "version-xor": _version(
        int.__xor__, lambda work: _free_bit(work) | work.job.version & work.version_mask
    ),
    "version-unagreed": replace(_version(int.__or__, _free_bit), version_mask=0),
    "ntime-ahead": Fault(work=_job_with(ntime=lambda job: job.ntime + FAR_AHEAD_SECONDS)),
    "ntime-unsent": Fault(header=_later_time),
    "coinbase-cut": Fault(work=_job_with(coinb2=lambda job: job.coinb2[:-CUT_BYTES])),
    "extranonce2-size": Fault(
        submit=lambda submit, _: rewrite(submit, extranonce2=submit.extranonce2 + "00")
    ),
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
