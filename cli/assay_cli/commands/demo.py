"""`assay demo`: a built-in chain, the proxy and two miners, all on loopback."""

from typing import Annotated

import typer

from assay_cli.commands.mine import require_solver
from assay_cli.options import AlgorithmOption, DefinitionsOption, definitions, fail, parse_algorithm
from assay_kernels import DeviceError


def command(
    algorithm: AlgorithmOption = "blakecoin",
    config: DefinitionsOption = None,
    seconds: Annotated[float, typer.Option(min=0, metavar="N", help="How long to mine.")] = 6,
) -> None:
    """Watch one honest miner find blocks, and a misconfigured one be told what is wrong."""
    import uvloop

    from assay_cli.demo import run_demo
    from assay_proxy.config.algorithms import algorithms_of

    own = definitions(config)
    chosen = parse_algorithm(algorithm, algorithms_of(own))
    require_solver(chosen)
    try:
        uvloop.run(run_demo(chosen, own, seconds))
    except DeviceError as error:
        fail(error)
