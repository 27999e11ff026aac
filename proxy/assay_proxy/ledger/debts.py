"""What a pool that pays by hand owes its miners for mature blocks, in whole satoshis."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Literal, NamedTuple

from assay_proxy.config.names import address_in
from assay_proxy.ledger.report import Division

Scheme = Literal["pplns", "proportional"]

# It is owed a block for which the ledger has no work, so that every satoshi is still listed.
NOBODY = "(nobody)"


class Debt(NamedTuple):
    chain: str
    address: str
    satoshis: int
    blocks: int


def apportion(satoshis: int, weights: Mapping[str, Fraction]) -> dict[str, int]:
    """Each part is rounded down, and what is left goes to those that lost the most by it."""
    whole = sum(weights.values())
    exact = {name: satoshis * weight / whole for name, weight in weights.items()}
    parts = {name: int(amount) for name, amount in exact.items()}
    by_loss = sorted(exact, key=lambda name: (parts[name] - exact[name], name))
    for name in by_loss[: satoshis - sum(parts.values())]:
        parts[name] += 1
    return parts


def debts(divisions: Iterable[Division], scheme: Scheme) -> list[Debt]:
    """Each block is divided by itself, so a block's amounts do not depend on the period."""
    amounts: Counter[tuple[str, str]] = Counter()
    blocks: Counter[tuple[str, str]] = Counter()
    for block, _, portions in divisions:
        weights: dict[str, Fraction] = defaultdict(Fraction)
        # A late share can win a block in a round that has no accepted work.
        column = scheme if any(it.proportional for it in portions) else "pplns"
        for portion in portions:
            if fraction := getattr(portion, column):
                weights[address_in(portion.worker)] += Fraction(fraction)
        for address, amount in apportion(block.owed, weights or {NOBODY: Fraction(1)}).items():
            amounts[block.chain, address] += amount
            blocks[block.chain, address] += 1
    return [Debt(*key, amounts[key], blocks[key]) for key in sorted(amounts)]
