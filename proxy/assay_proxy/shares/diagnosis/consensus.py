"""Notices when it is not the miners that are set to the wrong algorithm, but the port."""

from collections.abc import Iterable

from msgspec.structs import replace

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
    if not _can_be_served(name := names.pop(), defined):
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


def doubting_the_port(finding: Finding, algorithm: str, defined: Iterable[Algorithm]) -> Finding:
    """One miner's finding, on a port where no other has shown the algorithm to be right."""
    if _can_be_served(name := finding.miner_algorithm, defined):
        doubt = (
            f"Or, if the upstream runs {name}, the mistake is Assay's own setting: restart Assay "
            f"with --algorithm {name}."
        )
    elif finding.cause is Cause.UNKNOWN:
        doubt = f"Check too that the upstream runs {algorithm}, which is Assay's own --algorithm."
    else:
        return finding
    return replace(finding, fix=f"{finding.fix} {doubt}")


def _can_be_served(name: str | None, defined: Iterable[Algorithm]) -> bool:
    return name in ALGORITHMS or any(it.name == name for it in defined)
