"""The scale on which the ledger counts an algorithm's work."""

from assay_kernels import ALGORITHMS


def ledger_multiplier(algorithm: str) -> float:
    """A built-in algorithm's usual one, and 1 for any of the user's own.

    A definition may be changed, or be unknown where the ledger is read. Work that was counted on
    its scale could then be neither added up nor turned into a hashrate.
    """
    known = ALGORITHMS.get(algorithm)
    return known.multiplier if known else 1
