"""Judges what a share brings besides its hash, by the witness that a kernel gives with it."""

from typing import NamedTuple

from assay_kernels import Algorithm
from assay_kernels.algorithms.headers import SOLUTION_FAULTS
from assay_kernels.layouts import DIGEST_SIZE
from assay_stratum.dialects.mix import NO_MIX
from assay_validator.shares import Reason, Rejection

_WRONG_MIX = Rejection(Reason.INVALID_PROOF, "invalid proof: the mix is not that of this nonce")


class Examined(NamedTuple):
    row: bytes
    value: bytes
    rejection: Rejection | None


def examine(algorithm: Algorithm, row: bytes, hashed: bytes, target: bytes) -> Examined:
    """`hashed` is a value and its witness."""
    value, witness = hashed[:DIGEST_SIZE], hashed[DIGEST_SIZE:]
    if algorithm.epochs:
        # A wrong mix says nothing new of a share that misses its target. The row takes the true
        # mix, which is what goes upstream.
        is_wrong = row[-DIGEST_SIZE:] not in (NO_MIX, witness) and value <= target
        return Examined(row[:-DIGEST_SIZE] + witness, value, _WRONG_MIX if is_wrong else None)
    if fault := SOLUTION_FAULTS[witness[0]]:
        # Any bytes have a hash, so without a solution the hash shows no work.
        return Examined(row, b"", Rejection(Reason.INVALID_PROOF, f"invalid solution: {fault}"))
    return Examined(row, value, None)
