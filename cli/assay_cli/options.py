"""What several commands share: their common options, and how they refuse."""

import sys
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from assay_kernels import ALGORITHMS, Algorithm, UnknownAlgorithmError, algorithm_named

UNUSABLE_INPUT = 2


ConfigOption = Annotated[
    Path | None,
    typer.Option(envvar="ASSAY_CONFIG", metavar="FILE", help="The daemon's TOML file."),
]


def daemon_setting(config: Path | None, key: str) -> Any:
    """What `assay serve --config` would have for this top-level key."""
    from assay_proxy.config import ConfigError, load_key

    try:
        return load_key(config, key)
    except ConfigError as error:
        fail(error)


def fail(message: object, status: int = UNUSABLE_INPUT) -> NoReturn:
    print(f"assay: {message}", file=sys.stderr)
    raise typer.Exit(status)


def parse_algorithm(name: str) -> Algorithm:
    try:
        return algorithm_named(name)
    except UnknownAlgorithmError as error:
        raise typer.BadParameter(str(error)) from None


def chosen_algorithms(given: list[Algorithm] | None) -> list[Algorithm]:
    """Those of an `AlgorithmsOption`, each once."""
    return [*dict.fromkeys(given or ALGORITHMS.values())]


ALGORITHM_HELP = f"One of {', '.join(ALGORITHMS)}."
DEVICE_HELP = "auto, cpu, gpu, opencl (any OpenCL device) or opencl:N."

AlgorithmOption = Annotated[
    Algorithm,
    typer.Option("--algorithm", "-a", parser=parse_algorithm, metavar="NAME", help=ALGORITHM_HELP),
]
AlgorithmsOption = Annotated[
    list[Algorithm] | None,
    typer.Option(
        "--algorithm",
        "-a",
        parser=parse_algorithm,
        metavar="NAME",
        help=f"{ALGORITHM_HELP} May be repeated. By default all.",
    ),
]
DeviceOption = Annotated[str, typer.Option("--device", metavar="DEVICE", help=DEVICE_HELP)]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
