"""Notices when it is not the miners that are set to the wrong algorithm, but the port."""

from collections.abc import Iterable

from assay_kernels import ALGORITHMS, Algorithm
from assay_validator import Cause, Finding

# One miner that disagrees with the port is no likelier to be right than the port is.
FEWEST_MINERS = 2


def consensus(
    algorithm: str, defined: Iterable[Algorithm], findings: list[Finding], undecided: int
) -> Finding | None:
    """For a port with no good miner. `undecided` miners are left out, as long as they are fewer."""
    names = {finding.miner_algorithm for finding in findings}
    if len(names) != 1 or len(findings) < max(FEWEST_MINERS, undecided + 1):
        return None
    if (name := names.pop()) not in (*ALGORITHMS, *(it.name for it in defined)):
        return None
    return Finding(
        "",
        Cause.ALGORITHM,
        name,
        sum(finding.shares for finding in findings),
        f"All {len(findings)} miners are hashing {name}, so the likely fault is the proxy's own "
        f"setting, {algorithm}.",
        f"If the upstream runs {name}, restart Assay with --algorithm {name}.",
    )
