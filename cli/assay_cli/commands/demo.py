"""`assay demo`: a built-in chain, the proxy and two miners, all on loopback."""

from typing import Annotated

import typer

from assay_cli.options import ALGORITHM_HELP, parse_algorithm


def command(
    algorithm: Annotated[
        str, typer.Option("--algorithm", "-a", metavar="NAME", help=ALGORITHM_HELP)
    ] = "blakecoin",
    seconds: Annotated[float, typer.Option(min=0, metavar="N", help="How long to mine.")] = 6,
) -> None:
    """Watch one honest miner find blocks, and a misconfigured one be told what is wrong."""
    import uvloop

    from assay_cli.demo import run_demo

    uvloop.run(run_demo(parse_algorithm(algorithm), seconds))
