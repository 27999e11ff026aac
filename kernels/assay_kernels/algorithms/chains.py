"""Hashes that are chains of primitives, each of which hashes the whole digest of the one before."""

from collections.abc import Iterable, Sequence

from assay_kernels.algorithms.primitives import PRIMITIVES
from assay_kernels.algorithms.record import MAX_STEPS, HashFunction, Step, sides_of

KERNEL = "chain"


def chain_hash(names: Iterable[str]) -> HashFunction:
    """The chain of the primitives with these names, in any case, as an algorithm's `hash`."""
    steps = [name.strip().lower() for name in names]
    if not 1 <= len(steps) <= MAX_STEPS:
        raise ValueError(f"a chain has from 1 to {MAX_STEPS} steps, not {len(steps)}")
    for name in steps:
        if name not in PRIMITIVES:
            raise ValueError(
                f"unknown primitive {name[:40]!r}; choose from {', '.join(PRIMITIVES)}"
            )
    return chain(f"the chain {', '.join(steps)}", steps)


def chain(description: str, steps: Sequence[Step], label: str = "") -> HashFunction:
    microseconds = sum(PRIMITIVES[sides_of(step)[0]].microseconds for step in steps)
    return HashFunction(
        KERNEL, description=description, steps=tuple(steps), microseconds=microseconds, label=label
    )


def shuffled_chain(description: str, choices: Sequence[tuple[str, ...]]) -> HashFunction:
    microseconds = sum(PRIMITIVES[name].microseconds for choice in choices for name in choice)
    return HashFunction(
        KERNEL, description=description, choices=tuple(choices), microseconds=microseconds
    )
