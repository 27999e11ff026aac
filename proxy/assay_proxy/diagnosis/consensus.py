"""Notices when it is not the miners that are set to the wrong algorithm, but the port."""

from __future__ import annotations

from typing import TYPE_CHECKING

from assay_kernels import ALGORITHMS
from assay_validator import Cause, Finding

if TYPE_CHECKING:
    from assay_proxy.port import Port

# One miner that disagrees with the port is no likelier to be right than the port is.
FEWEST_MINERS = 2


def consensus(port: Port, departed: list[Finding]) -> Finding | None:
    """Miners about which nothing is known yet are left out, as long as they are the fewer."""
    findings = list(departed)
    undecided = 0
    for miner in port.miners:
        if miner.passed:
            return None
        if found := [each.finding for each in miner.suspects.values() if each.finding]:
            findings += found
        elif miner.terms:
            undecided += 1
    names = {finding.miner_algorithm for finding in findings}
    if len(names) != 1 or len(findings) < max(FEWEST_MINERS, undecided + 1):
        return None
    if (name := names.pop()) not in ALGORITHMS:
        return None
    return Finding(
        "",
        Cause.ALGORITHM,
        name,
        sum(finding.shares for finding in findings),
        f"All {len(findings)} miners are hashing {name}, so the likely fault is the proxy's own "
        f"setting, {port.algorithm.name}.",
        f"If the upstream runs {name}, restart Assay with --algorithm {name}.",
    )
