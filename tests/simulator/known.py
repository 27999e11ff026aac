"""Faults that the simulator finds and Assay still has. Delete a line when its fault is mended."""

from collections import namedtuple

Known = namedtuple("Known", "fault kinds features")
"""A breach of one of these kinds is put down to the fault if the seed has all the features."""

KNOWN = (
    Known("solo miners are owed shared blocks", ["debt to a solo miner"], ["second port"]),
    Known("a login that is no address is owed coins", ["debt to no address"], ["no address"]),
)


def known_fault(breach, features):
    fitting = (it for it in KNOWN if breach.kind in it.kinds and features >= set(it.features))
    return next((it.fault for it in fitting), None)
