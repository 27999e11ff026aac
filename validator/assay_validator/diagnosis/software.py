"""How each mining program spells the options that a fix calls for."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from assay_kernels import Algorithm


@dataclass(frozen=True, slots=True)
class Software:
    name: str
    """The command. Its first word is how the user agent begins."""
    algorithm_flag: str
    spellings: Mapping[str, str] = field(default_factory=dict)
    unable: tuple[str, ...] = ()
    """Algorithms that it lacks, gets wrong, or speaks in another dialect."""
    harder_flag: str = ""
    """Multiplies the difficulty that it works to."""
    easier_flag: str = ""


_DIFFICULTY_FLAGS = ("--diff-multiplier", "--diff-factor")
_KNOWN = (
    Software("cpuminer-multi", "-a", {}, ("animecoin", "whirlpoolx", "sia"), *_DIFFICULTY_FLAGS),
    Software(
        "cpuminer-opt",
        "-a",
        {"animecoin": "anime"},
        ("blake", "whirlpoolx", "sia"),
        *_DIFFICULTY_FLAGS,
    ),
    Software("ccminer", "-a", {}, ("animecoin", "whirlpoolx", "sia"), *_DIFFICULTY_FLAGS),
    Software(
        "sgminer",
        "--algorithm",
        {"blakecoin": "blake256r8", "blake": "blake256r14", "quark": "quarkcoin"},
        ("sha256d", "sia"),
    ),
    Software("assay mine", "--algorithm"),
)


def _software(agent: str) -> Software | None:
    return next(
        (known for known in _KNOWN if agent.lower().startswith(known.name.split()[0])), None
    )


def how_to_run(algorithm: Algorithm, agent: str) -> str:
    name, software = algorithm.name, _software(agent)
    if software is None:
        return f"Set the miner's algorithm to {name}."
    if name in software.unable:
        return f"{software.name} cannot mine {name} here; use a miner that can."
    return (
        f"Run {software.name} with {software.algorithm_flag} {software.spellings.get(name, name)}."
    )


def how_to_scale(factor: int, agent: str, *, harder: bool) -> str:
    software = _software(agent)
    flag = software and (software.harder_flag if harder else software.easier_flag)
    if software and flag:
        return (
            f"Remove any {software.harder_flag} (-m) or {software.easier_flag} (-f) from "
            f"{software.name}'s options; if there is none, add {flag} {factor}."
        )
    return (
        f"Make the miner {'multiply' if harder else 'divide'} the difficulty by {factor}, "
        f"or {'multiply' if harder else 'divide'} the pool's multiplier by {factor}."
    )
